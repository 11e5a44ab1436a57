package blockdev

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/bootfs"
	"example.com/piezo/internal/host"
)

const (
	// tableSize covers the MBR and the first GPT, with sectors of 512 or 4096 bytes.
	tableSize = 24 << 10
	// syncEvery keeps the unwritten zeros from filling a live system's memory.
	syncEvery = 64 << 20
	// Up to samples pieces of each erased range are read back.
	samples, sampleSize = 1024, 64 << 10
)

var zeros = make([]byte, 1<<20)

// A span is a range of a disk's bytes, without end itself.
type span struct{ start, end int64 }

// An Eraser erases one disk in two steps. [Eraser.EraseContents] spares the partition
// table and the blocks that lead to the stamp, so that after a power cut piezo still
// knows whose disk it is. [Eraser.EraseTable] then erases those.
type Eraser struct {
	*Device
	contents, last []span
}

// NewEraser opens a disk, to erase either all of it or only its signatures. It writes nothing.
func NewEraser(h *host.Host, disk inspect.Disk, full bool) (*Eraser, error) {
	dev, size, err := openForWriting(h, disk)
	if err != nil {
		return nil, err
	}
	e := &Eraser{Device: dev, last: []span{{0, min(tableSize, size)}}}
	all := ends(0, size)
	for _, part := range locatedPartitions(disk, size) {
		all = append(all, ends(int64(part.Start), int64(part.Size))...)
		// Only the places that it reads matter here, and not what it finds.
		_, err := bootfs.Read(io.NewSectionReader(spareReads{e}, int64(part.Start), int64(part.Size)))
		if errors.Is(err, bootfs.ErrNotExt4) {
			e.last = e.last[:len(e.last)-1]
		}
	}
	if full {
		all = []span{{0, size}}
	}
	e.contents = without(all, e.last)
	return e, nil
}

// spareReads adds each range that is read to those that are erased last.
type spareReads struct{ *Eraser }

func (s spareReads) ReadAt(p []byte, at int64) (int, error) {
	n, err := s.Device.ReadAt(p, at)
	s.last = append(s.last, span{at, at + int64(n)})
	return n, err
}

// without returns the parts of spans that are outside all holes, in ascending order.
func without(spans, holes []span) []span {
	for _, hole := range holes {
		var rest []span
		for _, s := range spans {
			rest = append(rest, span{s.start, min(s.end, hole.start)}, span{max(s.start, hole.end), s.end})
		}
		spans = slices.DeleteFunc(rest, func(s span) bool { return s.start >= s.end })
	}
	return slices.SortedFunc(slices.Values(spans), func(a, b span) int { return cmp.Compare(a.start, b.start) })
}

// Size returns how many bytes [Eraser.EraseContents] writes.
func (e *Eraser) Size() (size int64) {
	for _, s := range e.contents {
		size += s.end - s.start
	}
	return size
}

// SkipAtBoot makes a BIOS go on to its next boot device, and not start a half-erased system.
func (e *Eraser) SkipAtBoot() error {
	_, err := e.WriteAt(NextBootDevice, 0)
	return errors.Join(err, e.Sync())
}

// EraseContents writes zeros, and reads samples back. It calls wrote with each amount that has reached the disk.
func (e *Eraser) EraseContents(wrote func(bytes int64)) error {
	for _, s := range e.contents {
		for at := s.start; at < s.end; at += syncEvery {
			piece := span{at, min(at+syncEvery, s.end)}
			if err := e.zero(piece); err != nil {
				return err
			}
			wrote(piece.end - piece.start)
		}
	}
	return e.verify(e.contents)
}

// EraseTable erases the rest. The table goes first, in one write: a table that led to
// a damaged stamp would look like the install of an unknown owner, which is never erased.
func (e *Eraser) EraseTable() error {
	if err := e.zero(e.last[0]); err != nil {
		return err
	}
	if err := e.zero(e.last[1:]...); err != nil {
		return err
	}
	return e.verify(e.last)
}

// zero overwrites the spans, and waits until the disk has them.
func (d *Device) zero(spans ...span) error {
	for _, s := range spans {
		for at := s.start; at < s.end; at += int64(len(zeros)) {
			if _, err := d.WriteAt(zeros[:min(int64(len(zeros)), s.end-at)], at); err != nil {
				return err
			}
		}
	}
	return d.Sync()
}

// verify reads evenly spread samples of each span, and its end, from the disk itself.
func (d *Device) verify(spans []span) error {
	if err := d.dropCache(); err != nil {
		return err
	}
	buffer := make([]byte, sampleSize)
	for _, s := range spans {
		sample := buffer[:min(sampleSize, s.end-s.start)]
		step, lastSample := max((s.end-s.start)/samples, int64(len(zeros))), s.end-int64(len(sample))
		for next := s.start; next < lastSample+step; next += step {
			at := min(next, lastSample)
			if _, err := d.ReadAt(sample, at); err != nil {
				return err
			}
			if !bytes.Equal(sample, zeros[:len(sample)]) {
				return fmt.Errorf("the disk still returns data near byte %d, although zeros were written there", at)
			}
		}
	}
	return nil
}
