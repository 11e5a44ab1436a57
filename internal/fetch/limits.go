package fetch

import (
	"io"
	"sync/atomic"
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

	// A server has stalled when minProgress bytes take longer than maxStall.
	minProgress = 16 << 10
	maxStall    = 20 * time.Second
)

var (
	errTooBig       = invalid("larger than 256 MiB, the limit for a fetched fleet; keep images and other large files elsewhere")
	errTooMany      = invalid("more than 100,000 files, the limit for a fetched fleet; keep other files elsewhere")
	errBigTogether  = invalid("the fleet and its includes are larger than 256 MiB, the limit for a fetched fleet; keep large files elsewhere")
	errManyIncludes = invalid("more than the limit of 100 includes are URLs; merge some of their repositories")
	errBigListing   = invalid("a list of refs or files is larger than the limit of 16 MiB; give the fleet a repository of its own")
	errTooLong      = failed("not fetched within the limit of 10 minutes; use a nearer server")
	errStalled      = failed("the server stalled: the limit is 20 seconds for each 16 KiB; check the server and the network")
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

// A paced reader calls abort, which must end a pending Read, if the sender
// stalls or drips. Only time spent waiting counts, so a slow consumer is no stall.
type paced struct {
	io.Reader
	limit   time.Duration
	abort   func()
	waited  time.Duration
	got     int
	stalled atomic.Bool
}

func (r *paced) Read(p []byte) (int, error) {
	start := time.Now()
	timer := time.AfterFunc(r.limit-r.waited, func() {
		r.stalled.Store(true)
		r.abort()
	})
	n, err := r.Reader.Read(p)
	timer.Stop()
	if r.stalled.Load() {
		return 0, errStalled
	}
	r.waited += time.Since(start)
	if r.got += n; r.got >= minProgress {
		r.got, r.waited = 0, 0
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
