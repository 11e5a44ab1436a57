package blockdev

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
)

// HeadSize is the start of a disk or image, which holds its partition table.
const HeadSize = 1 << 20

// ESPType is the GUID of an EFI system partition, in GPT's byte order.
var ESPType = [16]byte{0x28, 0x73, 0x2a, 0xc1, 0x1f, 0xf8, 0xd2, 0x11, 0xba, 0x4b, 0x00, 0xa0, 0xc9, 0x3e, 0xc9, 0x3b}

// A Table is a GPT partition table. piezo parses it itself, because udev knows
// nothing about an image, and is still probing a disk that was just written.
type Table struct {
	SectorSize int64
	Partitions []Partition // by start, without overlaps
}

// A Partition is one entry of a [Table].
type Partition struct {
	Number      uint32
	Start, Size int64 // in bytes
	Type, GUID  [16]byte
}

// End returns the offset of the first byte after the partition.
func (e Partition) End() int64 { return e.Start + e.Size }

// ParseGPT parses the first [HeadSize] bytes of a disk or image.
func ParseGPT(head []byte) (Table, error) {
	var header struct {
		Magic                          [8]byte
		_                              [64]byte
		EntriesAt                      uint64
		Entries, EntrySize, EntriesCRC uint32
	}
	var t Table
	for _, sector := range []int64{512, 4096} {
		if int64(len(head)) < 2*sector {
			break
		}
		if _, err := binary.Decode(head[sector:], binary.LittleEndian, &header); err == nil && string(header.Magic[:]) == "EFI PART" {
			t.SectorSize = sector
			break
		}
	}
	if t.SectorSize == 0 {
		return Table{}, errors.New("it has no GPT partition table")
	}
	damaged := errors.New("its partition table is damaged")
	at, length := min(header.EntriesAt, HeadSize)*uint64(t.SectorSize), uint64(header.Entries)*uint64(header.EntrySize)
	if header.EntrySize < 128 || length > HeadSize || at+length > uint64(len(head)) ||
		crc32.ChecksumIEEE(head[at:at+length]) != header.EntriesCRC {
		return Table{}, damaged
	}
	for i := range header.Entries {
		raw := head[at+uint64(i*header.EntrySize):]
		e := Partition{Number: i + 1, Type: [16]byte(raw), GUID: [16]byte(raw[16:])}
		if e.Type == [16]byte{} {
			continue
		}
		first, last := binary.LittleEndian.Uint64(raw[32:]), binary.LittleEndian.Uint64(raw[40:])
		if first > last || last >= 1<<48 {
			return Table{}, damaged
		}
		e.Start, e.Size = int64(first)*t.SectorSize, int64(last-first+1)*t.SectorSize
		t.Partitions = append(t.Partitions, e)
	}
	slices.SortFunc(t.Partitions, func(a, b Partition) int { return cmp.Compare(a.Start, b.Start) })
	for i := 1; i < len(t.Partitions); i++ {
		if t.Partitions[i].Start < t.Partitions[i-1].End() {
			return Table{}, damaged
		}
	}
	return t, nil
}

// SuperblockEnd is how much of a partition IsBootFilesystem needs.
const SuperblockEnd = 2048

// IsBootFilesystem reports whether a partition starts as an ext4 filesystem labelled boot.
func IsBootFilesystem(start []byte) bool {
	return len(start) >= SuperblockEnd && bytes.HasPrefix(start[1024+56:], []byte{0x53, 0xef}) &&
		bytes.HasPrefix(start[1024+120:], []byte("boot\x00"))
}

// BootFilesystems finds the filesystems labelled boot on a disk or raw image.
func BootFilesystems(r io.ReaderAt, t Table) ([]Partition, error) {
	var found []Partition
	start := make([]byte, SuperblockEnd)
	for _, e := range t.Partitions {
		if _, err := r.ReadAt(start, e.Start); err != nil && err != io.EOF {
			return nil, err
		} else if err == nil && IsBootFilesystem(start) {
			found = append(found, e)
		}
	}
	return found, nil
}
