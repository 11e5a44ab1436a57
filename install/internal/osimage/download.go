package osimage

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
	"github.com/dustin/go-humanize"

	"example.com/piezo/internal/source"
	"example.com/piezo/internal/text/problem"
)

const downloadTries = 5

// These are variables so that tests need not wait.
var (
	stallTimeout = time.Minute
	retryDelay   = 2 * time.Second
)

func (c *checker) downloadImage(ctx context.Context, from *url.URL) error {
	file := c.host.Path(downloadedFile)
	if NeedsSignature(c.Image) {
		sig := *from
		sig.Path, sig.RawPath = from.Path+".sig", from.EscapedPath()+".sig"
		if err := c.download(ctx, &sig, file+".sig", maxSignature, func(int) {}); err != nil {
			return fmt.Errorf("fetching its signature: %w; publish its .sig file beside it, or set install.image.sha256", err)
		}
	}
	limit, err := freeSpace(c.host, c.host.Path(CacheDir))
	if err != nil {
		return err
	}
	return c.download(ctx, from, file, limit, func(percent int) { c.Progress("fetch", percent) })
}

// download saves at most limit bytes from a URL to a file. It retries after temporary errors.
func (c *checker) download(ctx context.Context, from *url.URL, file string, limit int64, progress func(percent int)) error {
	wait := backoff.NewExponentialBackOff()
	wait.InitialInterval, wait.Multiplier = retryDelay, 2
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, c.downloadOnce(ctx, from, file, limit, progress)
	}, backoff.WithBackOff(wait), backoff.WithMaxTries(downloadTries), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) {
			c.host.Log.Warn().Msgf("fetching %s: %v; trying again", redact(from), err)
		}))
	return err
}

func (c *checker) downloadOnce(ctx context.Context, from *url.URL, file string, limit int64, progress func(percent int)) (err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, from.String(), nil)
	if err != nil {
		return backoff.Permanent(err)
	}
	req.Header.Set("Accept-Encoding", "identity") // digests are of the file as published
	client := *c.Client
	client.Transport = source.AbortOnStall(client.Transport, stallTimeout)
	client.Timeout = 0 // an image may take an hour
	resp, err := client.Do(req)
	if err != nil {
		return errors.Unwrap(err) // without the URL, which may hold a token
	}
	defer func() { _ = resp.Body.Close() }()
	if code := resp.StatusCode; code != http.StatusOK {
		err := fmt.Errorf("the server answered %s", resp.Status)
		if code < 500 && code != http.StatusTooManyRequests && code != http.StatusRequestTimeout {
			return backoff.Permanent(err)
		}
		return err
	}
	tooLarge := backoff.Permanent(problem.Unsafef("%s is larger than the %s that this system has free for it; "+
		"compress it, add memory, or use the live system's own image", redact(from), humanize.IBytes(uint64(limit))))
	if resp.ContentLength > limit {
		return tooLarge
	}

	f, err := os.OpenFile(file, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return backoff.Permanent(err)
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	report := percentReporter(resp.ContentLength, progress)
	_, err = io.Copy(f, &countingReader{Reader: resp.Body, onRead: func(total int64) error {
		if total > limit {
			return tooLarge
		}
		report(total)
		return nil
	}})
	return err
}

// percentReporter turns byte counts into percentages of a total, and reports each one once.
func percentReporter(total int64, progress func(percent int)) func(done int64) {
	last := -1
	return func(done int64) {
		if percent := int(done * 100 / max(total, 1)); total > 0 && percent != last {
			last = percent
			progress(percent)
		}
	}
}

// redact is a URL without the parts that may hold a secret.
func redact(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
