package osimage

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"

	"example.com/piezo/internal/host"
)

// decompress returns an image's plain bytes: source itself, for a raw one.
func decompress(ctx context.Context, h *host.Host, source *bufio.Reader) (plain io.Reader, stop func(), err error) {
	magic, _ := source.Peek(6)
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		plain, err = gzip.NewReader(source)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		return decompressWith(ctx, h, source, "zstd")
	case bytes.HasPrefix(magic, []byte("\xfd7zXZ\x00")):
		// The host's xz is several times as fast as a Go library.
		return decompressWith(ctx, h, source, "xz")
	default:
		plain = source
	}
	return plain, func() {}, err
}

// decompressWith runs one of the host's programs. If that fails, the reader returns the error.
func decompressWith(ctx context.Context, h *host.Host, source io.Reader, program string) (plain io.Reader, stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	cmd, err := h.Command(ctx, program, "--decompress", "--stdout")
	if err != nil {
		cancel()
		return nil, nil, err
	}
	var stderr bytes.Buffer
	out, in := io.Pipe()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = source, in, &stderr
	cmd.WaitDelay = 0 // a slow reader is not an error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err := cmd.Run()
		if err != nil {
			err = fmt.Errorf("it cannot be decompressed: %s (%w)", bytes.TrimSpace(stderr.Bytes()), err)
		}
		in.CloseWithError(err)
	}()
	return out, func() { cancel(); _ = out.Close(); <-done }, nil
}
