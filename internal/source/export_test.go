package source

import (
	"io"
	"net/url"
	"time"
)

// Most tests load whole fleets from real servers through package load, so they
// are outside this package. This file gives them what they need from inside.

const MaxFiles, MaxIncludes = maxFiles, maxIncludes

func (f *Fetcher) SetRetryDelay(d time.Duration)         { f.retryDelay = d }
func (f *Fetcher) SetStallLimit(d time.Duration)         { f.network.stall = d }
func (f *Fetcher) ProxyFor(u *url.URL) (*url.URL, error) { return f.network.proxy(u) }

func Untar(dir string, tarball io.Reader) (string, error) {
	return unpackInto(dir, func(u *unpacker) (string, error) {
		_, err := untar(tarball, u)
		return topFolder(u.root.FS()), err
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
