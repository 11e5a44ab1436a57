package osimage

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/internal/text/problem"
)

// bootCopy is a compressed image's boot filesystem, while it is being checked.
const bootCopy = CacheDir + "/boot"

// A layout has an image's partitions, and where its boot filesystem can be mounted from.
type layout struct {
	partitions []blockdev.Partition
	bootFile   string
	boot       blockdev.Partition
}

// readLayout finds the image's boot filesystem, and checks that the image fits. It reads
// a compressed image to its end, and copies its boot filesystem to the file copyTo.
func (c *checker) readLayout(ctx context.Context, f *os.File, name, copyTo string) (layout, error) {
	info, err := f.Stat()
	if err != nil {
		return layout{}, err
	}
	report := percentReporter(info.Size(), func(percent int) { c.Progress("check", min(percent, 99)) })
	source := bufio.NewReaderSize(&countingReader{Reader: f, onRead: func(n int64) error { report(n); return ctx.Err() }}, 1<<20)
	plain, stop, err := decompress(ctx, c.host, source)
	if err != nil {
		return layout{}, err
	}
	defer stop()
	head := make([]byte, blockdev.HeadSize)
	if _, err := io.ReadFull(plain, head); err != nil {
		return layout{}, fmt.Errorf("it is not a disk image: %w", err)
	}
	t, err := blockdev.ParseGPT(head)
	if err != nil {
		return layout{}, fmt.Errorf("%w; use a raw metal image, not an ISO or qcow2", err)
	}
	var end int64
	for _, e := range t.Partitions {
		end = e.End()
	}
	if err := c.checkFit(t.SectorSize, end); err != nil {
		return layout{}, err
	}

	var boots []blockdev.Partition
	total := info.Size()
	if plain == io.Reader(source) {
		boots, err = blockdev.BootFilesystems(f, t)
	} else {
		name = copyTo
		all := &countingReader{Reader: io.MultiReader(bytes.NewReader(head), plain), onRead: func(n int64) error { return c.checkFit(t.SectorSize, n) }}
		boots, err = c.copyBoot(all, t, c.host.Path(copyTo))
		total = all.n
	}
	switch {
	case errors.Is(err, io.EOF) || err == nil && total < end:
		return layout{}, errors.New("it ends before its last partition does; copy it again")
	case err != nil:
		return layout{}, err
	case len(boots) != 1:
		return layout{}, fmt.Errorf("it has %d ext4 filesystems labelled boot, and a CoreOS image has one", len(boots))
	}
	return layout{t.Partitions, name, boots[0]}, c.checkFit(t.SectorSize, total)
}

// blockSize is the unit in which holes are left in the copy of a boot filesystem.
const blockSize = 64 << 10

// copyBoot reads an image to its end, and keeps its boot filesystem in a sparse
// file, at the same offset.
func (c *checker) copyBoot(image io.Reader, t blockdev.Table, file string) (boots []blockdev.Partition, err error) {
	room, err := freeSpace(c.host, filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	out, err := os.OpenFile(file, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	in := bufio.NewReaderSize(image, 1<<20)
	block, zeros := make([]byte, blockSize), make([]byte, blockSize)
	var at int64
	for _, e := range t.Partitions {
		if _, err := in.Discard(int(e.Start - at)); err != nil {
			return nil, err
		}
		at = e.Start
		if start, err := in.Peek(blockdev.SuperblockEnd); err != nil {
			return nil, err
		} else if !blockdev.IsBootFilesystem(start) {
			continue
		}
		boots = append(boots, e)
		for at < e.End() {
			n, err := io.ReadFull(in, block[:min(blockSize, e.End()-at)])
			if err == nil && !slices.Equal(block[:n], zeros[:n]) {
				if room -= int64(n); room < 0 {
					return nil, problem.Unsafef("the live system has too little memory to unpack its boot filesystem; add memory, or use the live system's own image")
				}
				_, err = out.WriteAt(block[:n], at)
			}
			if err != nil {
				return nil, err
			}
			at += int64(n)
		}
		if err := out.Truncate(at); err != nil {
			return nil, err
		}
	}
	_, err = in.WriteTo(io.Discard)
	return boots, err
}

// A countingReader reports how much has been read. It stops if onRead returns an error.
type countingReader struct {
	io.Reader
	n      int64
	onRead func(total int64) error
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.n += int64(n)
	if stop := c.onRead(c.n); stop != nil {
		return 0, stop
	}
	return n, err
}
