// Package source fetches a fleet's files from a folder, a git repository or a
// tarball, and checks their signatures. Start with [New], then [Fetcher.Open].
// Whatever a server sends, time and size are limited, nothing is written outside
// a temporary folder, and no result or error contains a credential.
package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"example.com/piezo/internal/text/problem"
)

// Options say how to reach a source and which keys to trust. All values except
// the proxy settings are file names.
type Options struct {
	Credentials string   // in git's credential-store format
	SSHKey      string   // default: the SSH agent and ~/.ssh/id_*
	KnownHosts  string   // default: the user's and the system's known_hosts
	CA          string   // PEM, trusted in addition to the system's CAs
	Proxy       string   // a URL; default: HTTPS_PROXY and HTTP_PROXY
	NoProxy     string   // hosts to reach directly; default: NO_PROXY
	TrustKeys   []string // if any, commits must be signed by one of these
	Embedded    string   // a folder written by Set.Save; its copies replace the sources
	Log         zerolog.Logger
}

// A Fetcher keeps what it has downloaded until it is closed.
type Fetcher struct {
	log         zerolog.Logger
	network     *network
	credentials credentials
	ssh         sshAccess
	keyring     *keyring             // nil without --trust-key
	embedded    map[string]*snapshot // by name
	retryDelay  time.Duration

	mu    sync.Mutex
	temp  string
	cache map[cacheKey]*snapshot
}

// A cacheKey keeps includes apart, because a pinned one needs no signature.
type cacheKey struct {
	source   string // as typed
	included bool
}

// A snapshot is one version of a source, unpacked or refused.
type snapshot struct {
	Checkout
	version  string // the commit hash or HTTP validator
	digest   string // of a tarball
	root     string // the temporary folder that holds Dir
	previous string // the root of the version before, which a caller may still be reading
	size     int64
	warnings []string
	refusal  error // remembered, so that polling does not download it again
}

// New reads the files that o names. Its errors are usage errors.
func New(o Options) (*Fetcher, error) {
	f := &Fetcher{log: o.Log, retryDelay: 500 * time.Millisecond, cache: map[cacheKey]*snapshot{}}
	var errs [5]error
	f.network, errs[0] = newNetwork(o.CA, o.Proxy, o.NoProxy)
	f.credentials, errs[1] = readCredentials(o.Credentials)
	f.ssh, errs[2] = newSSHAccess(o.SSHKey, o.KnownHosts)
	f.keyring, errs[3] = readKeyring(o.TrustKeys)
	f.embedded, errs[4] = readEmbedded(o.Embedded)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, problem.Invalidf("%v", err)
	}
	return f, nil
}

// Client returns an HTTP client with the CA and the proxy. It gives up on a
// server that stalls, and sends no credentials.
func (f *Fetcher) Client() *http.Client { return f.network.client(nil) }

// Close removes the downloads. Fleets loaded from them can no longer be rendered.
func (f *Fetcher) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.network.transport.CloseIdleConnections()
	_ = os.RemoveAll(f.temp)
	f.temp = ""
	clear(f.cache)
}

// checkout returns the source's current version. An unchanged source gives the
// same snapshot as before.
func (f *Fetcher) checkout(ctx context.Context, src location) (*snapshot, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if snap := f.embedded[src.name]; snap != nil {
		return snap, snap.refusal
	}
	if src.kind == folder {
		return f.folder(src)
	}
	return f.updateCache(src, func(old *snapshot) (*snapshot, error) {
		return f.retry(ctx, src, func(ctx context.Context) (*snapshot, error) {
			if src.kind == tarball {
				return f.tarball(ctx, src, old)
			}
			return f.git(ctx, src, old)
		})
	})
}

// updateCache replaces the source's snapshot with the one that update returns.
func (f *Fetcher) updateCache(src location, update func(old *snapshot) (*snapshot, error)) (*snapshot, error) {
	key := cacheKey{src.raw, src.included}
	old := f.cache[key]
	snap, err := update(old)
	if err != nil {
		return nil, err
	}
	if snap != old {
		if old != nil {
			_ = os.RemoveAll(old.previous)
			snap.previous = old.root
		}
		f.cache[key] = snap
	}
	return snap, snap.refusal
}

// unpack makes a snapshot of what fill writes. fill returns the fleet's folder
// within that. An error that a second download would repeat becomes the
// snapshot's refusal.
func (f *Fetcher) unpack(src location, version string, fill func(*snapshot, *unpacker) (string, error)) (*snapshot, error) {
	root, err := f.tempDir()
	if err != nil {
		return nil, err
	}
	snap := &snapshot{Checkout: Checkout{Source: src.name, Fetched: true}, version: version, root: root}
	snap.Dir, err = unpackInto(root, func(u *unpacker) (string, error) {
		defer func() { snap.size = u.usage.bytes }()
		return fill(snap, u)
	})
	if err == nil {
		return snap, nil
	}
	_ = os.RemoveAll(root)
	if !badContent(err) {
		return nil, err
	}
	return &snapshot{version: version, refusal: err}, nil
}

func (f *Fetcher) tempDir() (_ string, err error) {
	if f.temp == "" {
		if f.temp, err = os.MkdirTemp("", "piezo-"); err != nil {
			// Not wrapped: a missing /tmp must not look like a missing optional include.
			return "", fmt.Errorf("cannot create a temporary folder: %v; set TMPDIR to a writable folder", err)
		}
	}
	return os.MkdirTemp(f.temp, "")
}
