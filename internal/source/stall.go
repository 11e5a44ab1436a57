package source

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"example.com/piezo/internal/text/problem"
)

// A server has stalled when it takes longer than the limit to send minProgress bytes.
const (
	minProgress = 16 << 10
	maxStall    = 20 * time.Second
)

func stallError(limit time.Duration) error {
	return problem.Failedf("the server stalled: it sent less than 16 KiB in %v; check the server and the network", limit)
}

// AbortOnStall wraps a transport, or the default one if next is nil. A request
// fails if the server takes longer than limit to answer, or to send any 16 KiB
// of the body. There is no limit on the whole download.
func AbortOnStall(next http.RoundTripper, limit time.Duration) http.RoundTripper {
	return stallTransport{cmp.Or(next, http.DefaultTransport), limit}
}

type stallTransport struct {
	next  http.RoundTripper
	limit time.Duration
}

func (t stallTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(r.Context())
	abort := func() { cancel(stallError(t.limit)) }
	timer := time.AfterFunc(t.limit, abort)
	response, err := t.next.RoundTrip(r.WithContext(ctx))
	timer.Stop()
	if err != nil {
		defer cancel(nil)
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	body := response.Body
	response.Body = readCloser{&stallReader{Reader: body, limit: t.limit, abort: abort}, func() error {
		defer cancel(nil)
		return body.Close()
	}}
	return response, nil
}

// A stallReader calls abort, which must end a pending Read, when the sender
// stalls. Only time spent waiting counts, so a slow consumer is not a stall.
type stallReader struct {
	io.Reader
	limit   time.Duration
	abort   func()
	waited  time.Duration
	got     int
	stalled atomic.Bool
}

func (r *stallReader) Read(p []byte) (int, error) {
	start := time.Now()
	timer := time.AfterFunc(r.limit-r.waited, func() {
		r.stalled.Store(true)
		r.abort()
	})
	n, err := r.Reader.Read(p)
	timer.Stop()
	if r.stalled.Load() {
		return 0, stallError(r.limit)
	}
	r.waited += time.Since(start)
	if r.got += n; r.got >= minProgress {
		r.got, r.waited = 0, 0
	}
	return n, err
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }
