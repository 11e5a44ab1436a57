package inspect

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// An ext4 reads small files straight from a device. Mounting instead, even
// read-only through a loop device, would show udev a second filesystem labelled
// boot, or a RAID member to assemble. Offsets are those of the kernel's
// Documentation/filesystems/ext4.
type ext4 struct {
	device    io.ReaderAt
	super     []byte
	blockSize int64
}

const (
	ext4RootInode = 2
	ext4MaxFile   = 1 << 20

	// Features in the superblock's incompatible set.
	ext4NeedsRecovery = 0x4
	ext4MetaGroups    = 0x10
	ext4Wide          = 0x80
)

var (
	errNoExt4  = errors.New("it is not ext4")
	errDamaged = errors.New("the filesystem is damaged")
)

func u16(b []byte, at int) int64 { return int64(binary.LittleEndian.Uint16(b[at:])) }
func u32(b []byte, at int) int64 { return int64(binary.LittleEndian.Uint32(b[at:])) }

func openExt4(device io.ReaderAt) (*ext4, error) {
	e := &ext4{device: device}
	var err error
	if e.super, err = e.read(1024, 1024); err != nil {
		return nil, err
	}
	magic, logBlockSize, inodesPerGroup := u16(e.super, 0x38), u32(e.super, 0x18), u32(e.super, 0x28)
	if magic != 0xef53 {
		return nil, errNoExt4
	}
	if logBlockSize > 6 || inodesPerGroup == 0 {
		return nil, errDamaged
	}
	e.blockSize = 1024 << logBlockSize
	return e, nil
}

func (e *ext4) has(feature int64) bool { return u32(e.super, 0x60)&feature != 0 }

// dirty reports whether the journal may hold changes that reading does not see.
func (e *ext4) dirty() bool { return e.has(ext4NeedsRecovery) }

func (e *ext4) read(offset, size int64) ([]byte, error) {
	buf := make([]byte, size)
	_, err := e.device.ReadAt(buf, offset)
	return buf, err
}

func (e *ext4) inode(number int64) ([]byte, error) {
	firstBlock, perGroup, inodeSize := u32(e.super, 0x14), u32(e.super, 0x28), max(u16(e.super, 0x58), 128)
	descriptorSize := int64(32)
	if e.has(ext4Wide) {
		descriptorSize = max(u16(e.super, 0xfe), 64)
	}
	at := (number - 1) / perGroup * descriptorSize
	if e.has(ext4MetaGroups) && at >= e.blockSize {
		return nil, errors.New("it uses meta_bg, which CoreOS does not")
	}
	descriptor, err := e.read((firstBlock+1)*e.blockSize+at, descriptorSize)
	if err != nil {
		return nil, err
	}
	table := u32(descriptor, 0x8)
	if e.has(ext4Wide) {
		table |= u32(descriptor, 0x28) << 32
	}
	return e.read(table*e.blockSize+(number-1)%perGroup*inodeSize, 128)
}

// Kinds of inode, as the top of its mode gives them.
const (
	ext4Directory = 0x4
	ext4Regular   = 0x8
)

func (e *ext4) contents(number, kind int64) ([]byte, error) {
	inode, err := e.inode(number)
	if err != nil {
		return nil, err
	}
	size := u32(inode, 0x4)
	if u16(inode, 0)>>12 != kind || kind == ext4Directory && size == 0 {
		return nil, errDamaged
	}
	if size > ext4MaxFile || u32(inode, 0x6c) != 0 {
		return nil, fmt.Errorf("a file is larger than the limit of %d MiB", ext4MaxFile>>20)
	}
	data, budget := make([]byte, size), 2*ext4MaxFile/1024
	return data, e.fill(data, inode[0x28:0x64], &budget)
}

// fill copies into data what a node of an extent tree points at. The budget ends a tree that loops.
func (e *ext4) fill(data, node []byte, budget *int) error {
	const entrySize, unwritten = 12, 1 << 15
	magic, entries, depth := u16(node, 0), int(u16(node, 2)), u16(node, 6)
	if *budget -= entries; magic != 0xf30a || (entries+1)*entrySize > len(node) || *budget < 0 {
		return errDamaged
	}
	for i := 1; i <= entries; i++ {
		entry := node[i*entrySize:]
		var err error
		if depth > 0 {
			var child []byte
			if child, err = e.read((u32(entry, 4)|u16(entry, 8)<<32)*e.blockSize, e.blockSize); err == nil {
				err = e.fill(data, child, budget)
			}
		} else if from, blocks := u32(entry, 0)*e.blockSize, u16(entry, 4); from < int64(len(data)) && blocks <= unwritten {
			to := min(from+blocks*e.blockSize, int64(len(data)))
			_, err = e.device.ReadAt(data[from:to], (u32(entry, 8)|u16(entry, 6)<<32)*e.blockSize)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lookup returns a file's inode number. Only a sound directory without the name gives [fs.ErrNotExist].
func (e *ext4) lookup(name string) (int64, error) {
	number := int64(ext4RootInode)
	for step := range strings.SplitSeq(name, "/") {
		entries, err := e.contents(number, ext4Directory)
		if err != nil {
			return 0, err
		}
		if number, err = findEntry(entries, step); err != nil {
			return 0, err
		}
	}
	return number, nil
}

// findEntry serves hashed directories too, whose index poses as unused entries.
func findEntry(entries []byte, name string) (int64, error) {
	const header = 8
	for len(entries) > 0 {
		if len(entries) < header {
			return 0, errDamaged
		}
		number, size, nameSize := u32(entries, 0), int(u16(entries, 4)), int(entries[6])
		if size < header+nameSize || size > len(entries) {
			return 0, errDamaged
		}
		if number != 0 && bytes.Equal(entries[header:header+nameSize], []byte(name)) {
			return number, nil
		}
		entries = entries[size:]
	}
	return 0, fs.ErrNotExist
}

func (e *ext4) readFile(name string) ([]byte, error) {
	number, err := e.lookup(name)
	if err != nil {
		return nil, err
	}
	return e.contents(number, ext4Regular)
}
