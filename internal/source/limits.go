package source

import (
	"io"
	"time"

	"example.com/piezo/internal/text/problem"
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
	errTooBig          = problem.Invalidf("the source is larger than 256 MiB, the limit for a fetched fleet; keep images and other large files elsewhere")
	errTooManyFiles    = problem.Invalidf("the source has more than 100,000 files, the limit for a fetched fleet; keep other files elsewhere")
	errTotalTooBig     = problem.Invalidf("the fleet and its includes are larger than 256 MiB, the limit for a fetched fleet; keep large files elsewhere")
	errTooManyIncludes = problem.Invalidf("the fleet exceeds the limit of 100 includes from URLs; merge some of their repositories")
	errListingTooBig   = problem.Invalidf("a list of refs or files is larger than the limit of 16 MiB; give the fleet a repository of its own")
	errTimeout         = problem.Failedf("the download did not finish within the limit of 10 minutes; use a faster server or a local mirror")
)

// A limitedReader fails with tooBig, rather than ending, once too much is read.
// It remembers why reading failed, since decoders reword or drop the cause.
type limitedReader struct {
	io.Reader
	left   int64
	tooBig error
	err    error // the first one
}

func (r *limitedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.left -= int64(n); r.left < 0 {
		n, err = 0, r.tooBig
	}
	if err != io.EOF && r.err == nil {
		r.err = err
	}
	return n, err
}

// cause returns the reader's error in place of a decoder's, if it had one.
func (r *limitedReader) cause(err error) error {
	if err != nil && r.err != nil {
		return r.err
	}
	return err
}
