package install

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
)

// headSize is the start of a disk or image, which holds its partition table.
const headSize = 1 << 20

// espType is the GUID of an EFI system partition, in GPT's byte order.
var espType = [16]byte{0x28, 0x73, 0x2a, 0xc1, 0x1f, 0xf8, 0xd2, 0x11, 0xba, 0x4b, 0x00, 0xa0, 0xc9, 0x3e, 0xc9, 0x3b}

// A table is a GPT. It is read from the bytes, not asked of udev, because an
// image is only a stream, and a disk just written is being probed anew.
type table struct {
	sector  int64
	extents []extent // by start, without overlaps
}

// An extent is a partition, in bytes.
type extent struct {
	number      uint32
	start, size int64
	kind, guid  [16]byte
}

func (e extent) end() int64 { return e.start + e.size }

func parseGPT(head []byte) (table, error) {
	var header struct {
		Magic                          [8]byte
		_                              [64]byte
		EntriesAt                      uint64
		Entries, EntrySize, EntriesCRC uint32
	}
	var t table
	for _, sector := range []int64{512, 4096} {
		if int64(len(head)) < 2*sector {
			break
		}
		if _, err := binary.Decode(head[sector:], binary.LittleEndian, &header); err == nil && string(header.Magic[:]) == "EFI PART" {
			t.sector = sector
			break
		}
	}
	if t.sector == 0 {
		return table{}, errors.New("it has no GPT partition table")
	}
	damaged := errors.New("its partition table is damaged")
	at, length := min(header.EntriesAt, headSize)*uint64(t.sector), uint64(header.Entries)*uint64(header.EntrySize)
	if header.EntrySize < 128 || length > headSize || at+length > uint64(len(head)) ||
		crc32.ChecksumIEEE(head[at:at+length]) != header.EntriesCRC {
		return table{}, damaged
	}
	for i := range header.Entries {
		raw := head[at+uint64(i*header.EntrySize):]
		e := extent{number: i + 1, kind: [16]byte(raw), guid: [16]byte(raw[16:])}
		if e.kind == [16]byte{} {
			continue
		}
		first, last := binary.LittleEndian.Uint64(raw[32:]), binary.LittleEndian.Uint64(raw[40:])
		if first > last || last >= 1<<48 {
			return table{}, damaged
		}
		e.start, e.size = int64(first)*t.sector, int64(last-first+1)*t.sector
		t.extents = append(t.extents, e)
	}
	slices.SortFunc(t.extents, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	for i := 1; i < len(t.extents); i++ {
		if t.extents[i].start < t.extents[i-1].end() {
			return table{}, damaged
		}
	}
	return t, nil
}

// superblockEnd is how much of a partition isBoot needs.
const superblockEnd = 2048

// isBoot reports whether a partition starts as an ext4 filesystem labelled boot.
func isBoot(start []byte) bool {
	return len(start) >= superblockEnd && bytes.HasPrefix(start[1024+56:], []byte{0x53, 0xef}) &&
		bytes.HasPrefix(start[1024+120:], []byte("boot\x00"))
}

// bootExtents finds the filesystems labelled boot on a disk or raw image.
func bootExtents(r io.ReaderAt, t table) ([]extent, error) {
	var found []extent
	start := make([]byte, superblockEnd)
	for _, e := range t.extents {
		if _, err := r.ReadAt(start, e.start); err != nil && err != io.EOF {
			return nil, err
		} else if err == nil && isBoot(start) {
			found = append(found, e)
		}
	}
	return found, nil
}
