package install

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/ulikunitz/xz"
)

// bootCopy is a compressed image's boot filesystem, while it is being checked.
const bootCopy = imageDir + "/boot"

// A layout is where an image's boot filesystem can be mounted from.
type layout struct {
	bootFile string
	boot     extent
}

// scan reads an image through, which proves a compressed one whole, and asks
// fits of its sector size and of its size as that grows.
func (r *run) scan(ctx context.Context, f *os.File, name string, fits func(sector, bytes int64) error) (layout, error) {
	info, err := f.Stat()
	if err != nil {
		return layout{}, err
	}
	report := percents(info.Size(), func(percent int) { r.Progress("check", min(percent, 99)) })
	source := bufio.NewReaderSize(&counter{Reader: f, seen: func(n int64) error { report(n); return ctx.Err() }}, 1<<20)
	plain, stop, err := r.decompress(ctx, source)
	if err != nil {
		return layout{}, err
	}
	defer stop()
	head := make([]byte, headSize)
	if _, err := io.ReadFull(plain, head); err != nil {
		return layout{}, fmt.Errorf("it is no disk image: %w", err)
	}
	t, err := parseGPT(head)
	if err != nil {
		return layout{}, fmt.Errorf("%w; name a raw metal image, not an ISO or qcow2", err)
	}
	var end int64
	for _, e := range t.extents {
		end = e.end()
	}
	if err := fits(t.sector, end); err != nil {
		return layout{}, err
	}

	var boots []extent
	total := info.Size()
	if plain == io.Reader(source) {
		boots, err = bootExtents(f, t)
	} else {
		name = bootCopy
		all := &counter{Reader: io.MultiReader(bytes.NewReader(head), plain), seen: func(n int64) error { return fits(t.sector, n) }}
		boots, err = copyBoot(all, t, r.path(bootCopy))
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
	return layout{name, boots[0]}, fits(t.sector, total)
}

// copyBoot reads an image to its end, and keeps its boot filesystem in a sparse
// file, at the same offset.
func copyBoot(image io.Reader, t table, file string) (boots []extent, err error) {
	out, err := os.OpenFile(file, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	in := bufio.NewReaderSize(image, 1<<20)
	block, zeros := make([]byte, chunk), make([]byte, chunk)
	var at int64
	for _, e := range t.extents {
		if _, err := in.Discard(int(e.start - at)); err != nil {
			return nil, err
		}
		at = e.start
		if start, err := in.Peek(superblockEnd); err != nil {
			return nil, err
		} else if !isBoot(start) {
			continue
		}
		boots = append(boots, e)
		for at < e.end() {
			n, err := io.ReadFull(in, block[:min(chunk, e.end()-at)])
			if err == nil && !slices.Equal(block[:n], zeros[:n]) {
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

// decompress returns an image's plain bytes: source itself, for a raw one.
func (h *host) decompress(ctx context.Context, source *bufio.Reader) (plain io.Reader, stop func(), err error) {
	magic, _ := source.Peek(6)
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		plain, err = gzip.NewReader(source)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		return h.filter(ctx, source, "zstd")
	case bytes.HasPrefix(magic, []byte("\xfd7zXZ\x00")):
		// The host's is several times as fast, and keeps the dictionary out of piezo's memory.
		if _, err := h.program("xz"); err == nil {
			return h.filter(ctx, source, "xz")
		}
		plain, err = xz.NewReader(source)
	default:
		plain = source
	}
	return plain, func() {}, err
}

// filter decompresses with one of the host's programs, whose failure the reader returns.
func (h *host) filter(ctx context.Context, source io.Reader, program string) (plain io.Reader, stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	cmd, err := h.command(ctx, program, "--decompress", "--stdout")
	if err != nil {
		cancel()
		return nil, nil, err
	}
	var stderr bytes.Buffer
	out, in := io.Pipe()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = source, in, &stderr
	cmd.WaitDelay = 0 // a slow reader is no fault
	done := make(chan struct{})
	go func() {
		defer close(done)
		err := cmd.Run()
		if err != nil {
			err = fmt.Errorf("it does not decompress: %s (%w)", bytes.TrimSpace(stderr.Bytes()), err)
		}
		in.CloseWithError(err)
	}()
	return out, func() { cancel(); _ = out.Close(); <-done }, nil
}

// A counter tells seen how much has been read, and stops when that objects.
type counter struct {
	io.Reader
	n    int64
	seen func(total int64) error
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.n += int64(n)
	if objection := c.seen(c.n); objection != nil {
		return 0, objection
	}
	return n, err
}
