package source

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/piezo/internal/text/problem"
)

// A Checkout is a folder that holds one version of a source.
type Checkout struct {
	Dir     string
	Source  string // as the user named it, without credentials
	Commit  string // empty if unknown
	Fetched bool   // it came from a server or from boot media
}

// A Set is one version of a fleet's source and of the sources that it includes.
// They share the limits on size, and each is fetched once.
type Set struct {
	fetcher  *Fetcher
	location location
	root     *snapshot
	size     int64
	fetched  map[string]include // by source, as typed
	used     map[string]include // those that Include has returned
}

type include struct {
	snap *snapshot
	err  error
}

// Open fetches a source. It downloads nothing if the source has not changed
// since the last call. The files last until the source has changed twice.
func (f *Fetcher) Open(ctx context.Context, source string) (*Set, error) {
	src, err := parseLocation(source)
	var root *snapshot
	if err == nil {
		root, err = f.checkout(ctx, src)
	}
	if err != nil {
		return nil, withSource(src.name, err)
	}
	return f.newSet(src, root), nil
}

func (f *Fetcher) newSet(src location, root *snapshot) *Set {
	return &Set{fetcher: f, location: src, root: root, size: root.size, fetched: map[string]include{}, used: map[string]include{}}
}

// Root returns the fleet's own files.
func (s *Set) Root() Checkout { return s.root.Checkout }

// Include fetches a source that the fleet includes. The error is fs.ErrNotExist
// if the server answers that it has no such source.
func (s *Set) Include(ctx context.Context, source string) (Checkout, error) {
	result := s.fetchOnce(ctx, source)
	s.used[source] = result
	if result.err != nil {
		return Checkout{}, result.err
	}
	return result.snap.Checkout, nil
}

// Same reports whether the fleet and all that it included in old are unchanged.
func (s *Set) Same(ctx context.Context, old *Set) bool {
	if s.root != old.root {
		return false
	}
	for _, source := range slices.Sorted(maps.Keys(old.used)) {
		if now, then := s.fetchOnce(ctx, source), old.used[source]; now.snap != then.snap || fmt.Sprint(now.err) != fmt.Sprint(then.err) {
			return false
		}
	}
	return true
}

// Warnings returns the warnings about the fleet and its includes, in no order.
func (s *Set) Warnings() (warnings []string) {
	for _, in := range s.all() {
		if in.snap == nil {
			continue
		}
		for _, text := range in.snap.warnings {
			warnings = append(warnings, in.snap.Source+": "+text)
		}
	}
	return warnings
}

// all returns the fleet and its includes, by source as typed.
func (s *Set) all() map[string]include {
	all := map[string]include{s.location.raw: {snap: s.root}}
	maps.Copy(all, s.used)
	return all
}

func (s *Set) fetchOnce(ctx context.Context, source string) include {
	result, ok := s.fetched[source]
	if !ok {
		if result.snap, result.err = s.fetch(ctx, source); result.err != nil {
			result = include{err: withSource(Redact(source), result.err)}
		}
		s.fetched[source] = result
	}
	return result
}

func (s *Set) fetch(ctx context.Context, source string) (*snapshot, error) {
	if len(s.fetched) >= maxIncludes {
		return nil, errTooManyIncludes
	} else if s.size > maxBytes {
		return nil, errTotalTooBig
	}
	src, err := parseLocation(source)
	if err != nil {
		return nil, err
	}
	if src.local() && !s.location.local() {
		return nil, problem.Invalidf("a fleet from a server may not include this machine's files; use the include's https or ssh URL")
	}
	src.included = true
	snap, err := s.fetcher.checkout(ctx, src)
	if err != nil {
		return nil, err
	}
	if s.size += snap.size; s.size > maxBytes {
		return nil, errTotalTooBig
	}
	return snap, nil
}
