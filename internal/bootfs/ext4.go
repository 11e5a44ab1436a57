package bootfs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// An ext4 is a filesystem from which small files can be read. Offsets are from the kernel's Documentation/filesystems/ext4.
type ext4 struct {
	device     io.ReaderAt
	superblock []byte
	blockSize  int64
}

const (
	rootInode   = 2
	maxFileSize = 1 << 20

	// Features in the superblock's incompatible set.
	featureNeedsRecovery = 0x4
	featureMetaGroups    = 0x10
	feature64Bit         = 0x80
)

// ErrNotExt4 means that the device has no ext4 superblock.
var ErrNotExt4 = errors.New("it is not ext4")

var errDamaged = errors.New("the filesystem is damaged")

func u16(b []byte, at int) int64 { return int64(binary.LittleEndian.Uint16(b[at:])) }
func u32(b []byte, at int) int64 { return int64(binary.LittleEndian.Uint32(b[at:])) }

// openExt4 reads the superblock.
func openExt4(device io.ReaderAt) (*ext4, error) {
	e := &ext4{device: device}
	var err error
	if e.superblock, err = e.read(1024, 1024); err != nil {
		return nil, err
	}
	magic, logBlockSize, inodesPerGroup := u16(e.superblock, 0x38), u32(e.superblock, 0x18), u32(e.superblock, 0x28)
	if magic != 0xef53 {
		return nil, ErrNotExt4
	}
	if logBlockSize > 6 || inodesPerGroup == 0 {
		return nil, errDamaged
	}
	e.blockSize = 1024 << logBlockSize
	return e, nil
}

func (e *ext4) has(feature int64) bool { return u32(e.superblock, 0x60)&feature != 0 }

func (e *ext4) read(offset, size int64) ([]byte, error) {
	buf := make([]byte, size)
	_, err := e.device.ReadAt(buf, offset)
	return buf, err
}

func (e *ext4) inode(number int64) ([]byte, error) {
	firstBlock, perGroup, inodeSize := u32(e.superblock, 0x14), u32(e.superblock, 0x28), max(u16(e.superblock, 0x58), 128)
	descriptorSize := int64(32)
	if e.has(feature64Bit) {
		descriptorSize = max(u16(e.superblock, 0xfe), 64)
	}
	at := (number - 1) / perGroup * descriptorSize
	if e.has(featureMetaGroups) && at >= e.blockSize {
		return nil, errors.New("it uses meta_bg, a feature that CoreOS does not use")
	}
	descriptor, err := e.read((firstBlock+1)*e.blockSize+at, descriptorSize)
	if err != nil {
		return nil, err
	}
	table := u32(descriptor, 0x8)
	if e.has(feature64Bit) {
		table |= u32(descriptor, 0x28) << 32
	}
	return e.read(table*e.blockSize+(number-1)%perGroup*inodeSize, 128)
}

// Kinds of inode, as the top of its mode gives them.
const (
	modeDirectory = 0x4
	modeRegular   = 0x8
)

func (e *ext4) contents(number, kind int64) ([]byte, error) {
	inode, err := e.inode(number)
	if err != nil {
		return nil, err
	}
	size := u32(inode, 0x4)
	if u16(inode, 0)>>12 != kind || kind == modeDirectory && size == 0 {
		return nil, errDamaged
	}
	if size > maxFileSize || u32(inode, 0x6c) != 0 {
		return nil, fmt.Errorf("a file is larger than the limit of %d MiB", maxFileSize>>20)
	}
	data, budget := make([]byte, size), 2*maxFileSize/1024
	return data, e.readExtents(data, inode[0x28:0x64], &budget)
}

// readExtents copies the blocks below a node of an extent tree into data. The budget stops a tree that loops.
func (e *ext4) readExtents(data, node []byte, budget *int) error {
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
				err = e.readExtents(data, child, budget)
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

// lookup returns a file's inode number. It returns [fs.ErrNotExist] only if the directory is undamaged.
func (e *ext4) lookup(name string) (int64, error) {
	number := int64(rootInode)
	for step := range strings.SplitSeq(name, "/") {
		entries, err := e.contents(number, modeDirectory)
		if err != nil {
			return 0, err
		}
		if number, err = findEntry(entries, step); err != nil {
			return 0, err
		}
	}
	return number, nil
}

// findEntry also works on hashed directories, whose index looks like unused entries.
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

// readFile returns a regular file of at most 1 MiB.
func (e *ext4) readFile(name string) ([]byte, error) {
	number, err := e.lookup(name)
	if err != nil {
		return nil, err
	}
	return e.contents(number, modeRegular)
}
