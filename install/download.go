package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sys/unix"
)

const (
	// A server has stalled when it sends less than chunk in stallTimeout.
	chunk         = 64 << 10
	downloadTries = 5
	// headroom is left free beside a staged image, since that space is memory.
	headroom = 64 << 20
)

// Variables, so that tests need not wait.
var (
	stallTimeout = time.Minute
	retryDelay   = 2 * time.Second
)

var errStalled = errors.New("the server has stalled")

// download saves at most limit bytes from a URL to a file, and retries what may pass.
func (r *run) download(ctx context.Context, from *url.URL, file string, limit int64, progress func(percent int)) error {
	wait := backoff.NewExponentialBackOff()
	wait.InitialInterval, wait.Multiplier = retryDelay, 2
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, r.downloadOnce(ctx, from, file, limit, progress)
	}, backoff.WithBackOff(wait), backoff.WithMaxTries(downloadTries), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) {
			r.log.Warn().Msgf("fetching %s: %v; trying again", redact(from), err)
		}))
	return err
}

func (r *run) downloadOnce(ctx context.Context, from *url.URL, file string, limit int64, progress func(percent int)) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer watchdog.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, from.String(), nil)
	if err != nil {
		return backoff.Permanent(err)
	}
	req.Header.Set("Accept-Encoding", "identity") // digests are of the file as published
	client := *r.Client
	client.Timeout = 0 // an image may take an hour
	resp, err := client.Do(req)
	if err != nil {
		return errors.Unwrap(err) // without the URL, which may hold a token
	}
	defer func() { _ = resp.Body.Close() }()
	if code := resp.StatusCode; code != http.StatusOK {
		err := fmt.Errorf("the server answers %s", resp.Status)
		if code < 500 && code != http.StatusTooManyRequests && code != http.StatusRequestTimeout {
			return backoff.Permanent(err)
		}
		return err
	}
	tooLarge := backoff.Permanent(unsafe("%s is larger than the %s that this system has to stage it in; "+
		"compress it, add memory, or use the live system's own image", redact(from), size(uint64(limit))))
	if resp.ContentLength > limit {
		return tooLarge
	}

	f, err := os.OpenFile(file, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return backoff.Permanent(err)
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	report, buf := percents(resp.ContentLength, progress), make([]byte, chunk)
	for total := int64(0); ; {
		n, err := io.CopyBuffer(struct{ io.Writer }{f}, io.LimitReader(resp.Body, chunk), buf)
		if total += n; total > limit {
			return tooLarge
		}
		report(total)
		if err != nil || n < chunk {
			return err
		}
		watchdog.Reset(stallTimeout)
	}
}

// percents turns counts of bytes into each new percentage of a total.
func percents(total int64, progress func(percent int)) func(done int64) {
	last := -1
	return func(done int64) {
		if percent := int(done * 100 / max(total, 1)); total > 0 && percent != last {
			last = percent
			progress(percent)
		}
	}
}

// room is how many bytes may be staged in a folder.
func room(dir string) (int64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return 0, os.NewSyscallError("statfs", err)
	}
	return max(int64(stat.Bavail)*int64(stat.Bsize)-headroom, 0), nil
}

// redact is a URL without the parts that may hold a secret.
func redact(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
