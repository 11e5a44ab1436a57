package source

import (
	"io"
	"time"
)

const (
	maxBytes    = 256 << 20 // of a fleet, both as sent and as unpacked
	maxFiles    = 100_000
	maxObjects  = 2 * maxFiles // in a git pack
	maxListing  = 16 << 20     // a server's list of refs, or one commit or tree
	maxIncludes = 100          // that are fetched
	maxDepth    = 64           // of folders
	maxPath     = 1024
	maxTime     = 10 * time.Minute
)

var (
	errTooBig       = invalid("larger than 256 MiB, the limit for a fetched fleet; keep images and other large files elsewhere")
	errTooMany      = invalid("more than 100,000 files, the limit for a fetched fleet; keep other files elsewhere")
	errBigTogether  = invalid("the fleet and its includes are larger than 256 MiB, the limit for a fetched fleet; keep large files elsewhere")
	errManyIncludes = invalid("more than the limit of 100 includes are URLs; merge some of their repositories")
	errBigListing   = invalid("a list of refs or files is larger than the limit of 16 MiB; give the fleet a repository of its own")
	errTooLong      = failed("not fetched within the limit of 10 minutes; use a nearer server")
)

// A capped reader fails with err, rather than ending, once too much is read.
type capped struct {
	io.Reader
	left int64
	err  error
}

func (c *capped) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if c.left -= int64(n); c.left < 0 {
		return 0, c.err
	}
	return n, err
}

// A witness remembers why reading failed, since decoders reword or drop the cause.
type witness struct {
	io.Reader
	err error
}

func (w *witness) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && err != io.EOF && w.err == nil {
		w.err = err
	}
	return n, err
}

// blame returns the reader's error in place of a decoder's, if it had one.
func (w *witness) blame(err error) error {
	if err != nil && w.err != nil {
		return w.err
	}
	return err
}
