// Package iso9660 replaces one file of a bootable ISO image in place. No other
// file moves or changes, so boot records and signatures stay valid. Start with
// [Open], then [Image.Replace].
package iso9660

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strings"
)

const (
	blockSize       = 2048
	firstDescriptor = 16 * blockSize
	maxDescriptors  = 32
	maxDirectory    = 1 << 20

	// Offsets in a volume descriptor.
	volumeSizeField = 80
	rootRecordField = 156
	// Offsets in a directory record.
	extentField, sizeField, nameLengthField = 2, 10, 32
)

// File is the storage of an image.
type File interface {
	io.ReaderAt
	io.WriterAt
}

// An Image is an ISO 9660 filesystem, which may also have an MBR and a GPT.
type Image struct {
	file File
	size int64
	// volumes are the offsets of the descriptors that have a directory tree:
	// the primary one, which Rock Ridge shares, and Joliet's.
	volumes []int64
}

// A record is a directory entry.
type record struct {
	at          int64 // of the entry itself
	start, size int64 // of the contents
}

// Open reads the volume descriptors of an image that has size bytes.
func Open(file File, size int64) (*Image, error) {
	img := &Image{file: file, size: size}
	for i := range int64(maxDescriptors) {
		at := firstDescriptor + i*blockSize
		header, err := img.read(at, 6)
		if err != nil || string(header[1:]) != "CD001" {
			break
		}
		const primary, supplementary, terminator = 1, 2, 255
		switch header[0] {
		case primary, supplementary:
			img.volumes = append(img.volumes, at)
		case terminator:
			if len(img.volumes) > 0 {
				return img, nil
			}
		}
	}
	return nil, errors.New("it has no ISO 9660 filesystem")
}

// Contents returns a reader for a file. Letter case in name does not matter.
func (img *Image) Contents(name string) (*io.SectionReader, error) {
	r, err := img.find(img.volumes[0], name)
	return io.NewSectionReader(img.file, r.start, r.size), err
}

// Replace gives a file new contents, followed by zeros. If
// they fit, the file stays where it is and keeps its size. Otherwise it moves to
// the end of the image, which grows. Either way, the old contents are erased.
func (img *Image) Replace(name string, contents *io.SectionReader) error {
	var records []record
	for _, volume := range img.volumes {
		r, err := img.find(volume, name)
		if err != nil {
			return err
		}
		records = append(records, r)
	}
	old := records[0]
	if err := img.zero(old.start, old.size); err != nil {
		return err
	}
	if contents.Size() <= old.size {
		_, err := io.Copy(io.NewOffsetWriter(img.file, old.start), contents)
		return err
	}

	start, size := roundUp(img.size, blockSize), roundUp(contents.Size(), blockSize)
	if size > math.MaxUint32 {
		return fmt.Errorf("%s would be larger than 4 GiB", name)
	}
	// Drives read ahead, so the volume must not end at the last block. isohybrid rounds to 1 MiB too.
	volumeEnd := start + size
	imageEnd := roundUp(volumeEnd+512<<10, 1<<20)
	if err := img.zero(imageEnd-1, 1); err != nil {
		return err
	}
	if _, err := io.Copy(io.NewOffsetWriter(img.file, start), contents); err != nil {
		return err
	}
	var err error
	for i, r := range records {
		err = errors.Join(err,
			img.writeNumber(r.at+extentField, start/blockSize),
			img.writeNumber(r.at+sizeField, size),
			img.writeNumber(img.volumes[i]+volumeSizeField, volumeEnd/blockSize))
	}
	err = errors.Join(err, img.growMBR(imageEnd), img.growGPT(volumeEnd, imageEnd))
	img.size = imageEnd
	return err
}

func (img *Image) find(volume int64, name string) (record, error) {
	root, err := img.read(volume+rootRecordField, nameLengthField)
	if err != nil {
		return record{}, err
	}
	found := parseRecord(volume+rootRecordField, root)
	for part := range strings.SplitSeq(name, "/") {
		if found, err = img.child(found, part); err != nil {
			return record{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	if found.start+found.size > img.size {
		return record{}, fmt.Errorf("%s: %w", name, io.ErrUnexpectedEOF)
	}
	return found, nil
}

func (img *Image) child(dir record, name string) (record, error) {
	entries, err := img.read(dir.start, min(dir.size, maxDirectory))
	if err != nil {
		return record{}, err
	}
	for at := int64(0); at < int64(len(entries)); {
		entry := entries[at:]
		length := int(entry[0])
		if length == 0 { // an entry never crosses into the next block
			at = roundUp(at+1, blockSize)
			continue
		}
		if length <= nameLengthField || length > len(entry) || nameLengthField+1+int(entry[nameLengthField]) > length {
			return record{}, errors.New("a directory is damaged")
		}
		// Without its zero bytes, a Joliet name is ASCII. A name may end in a dot and a version.
		found := strings.ReplaceAll(string(entry[nameLengthField+1:][:entry[nameLengthField]]), "\x00", "")
		if strings.EqualFold(strings.TrimSuffix(strings.TrimSuffix(found, ";1"), "."), name) {
			return parseRecord(dir.start+at, entry), nil
		}
		at += int64(length)
	}
	return record{}, fs.ErrNotExist
}

func parseRecord(at int64, entry []byte) record {
	return record{at, int64(le.Uint32(entry[extentField:])) * blockSize, int64(le.Uint32(entry[sizeField:]))}
}

var le = binary.LittleEndian

// writeNumber writes in both byte orders, as ISO 9660 requires.
func (img *Image) writeNumber(at, n int64) error {
	return img.write(at, binary.BigEndian.AppendUint32(le.AppendUint32(nil, uint32(n)), uint32(n)))
}

func (img *Image) read(at, size int64) ([]byte, error) {
	data := make([]byte, size)
	_, err := img.file.ReadAt(data, at)
	return data, err
}

func (img *Image) write(at int64, data []byte) error {
	_, err := img.file.WriteAt(data, at)
	return err
}

func (img *Image) zero(at, size int64) error {
	zeros := make([]byte, min(size, 1<<20))
	for end := at + size; at < end; at += int64(len(zeros)) {
		if err := img.write(at, zeros[:min(end-at, int64(len(zeros)))]); err != nil {
			return err
		}
	}
	return nil
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }
