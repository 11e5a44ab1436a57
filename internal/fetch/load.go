package fetch

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// A load is a fleet and the snapshots that it was read from.
type load struct {
	fleet    *rules.Fleet
	root     *snapshot
	includes map[string]included // by source, as typed
}

// Load fetches a fleet and its includes. It never returns nil: see the fleet's
// Problems. Call it again to poll. A fetched fleet that has not changed is not
// downloaded again and comes back as the same pointer; an older fleet's files
// last until its source has changed twice.
func (f *Fetcher) Load(ctx context.Context, source string) *rules.Fleet {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.load(ctx, source).fleet
}

func (f *Fetcher) load(ctx context.Context, raw string) *load {
	src, err := parseSource(raw)
	var root *snapshot
	if err == nil {
		root, err = f.checkout(ctx, src)
	}
	if err != nil {
		return &load{fleet: rules.Unreachable(src.name, described(src.name, err))}
	}

	includes := f.includer(ctx, src, root.size)
	last := f.loads[raw]
	if last != nil && last.root == root && includes.unchanged(last.includes) {
		return last
	}
	l := includes.read(root)
	if src.kind != folder {
		f.log.Info().Str("source", root.Source).Str("commit", root.Commit).Msg("fetched the fleet")
	}
	f.loads[raw] = l
	return l
}

// An includer fetches each include once for one load.
type includer struct {
	get     func(raw string) (*snapshot, error)
	results map[string]included
}

type included struct {
	snap *snapshot
	err  error
}

func (f *Fetcher) includer(ctx context.Context, parent source, size int64) *includer {
	in := &includer{results: map[string]included{}}
	in.get = func(raw string) (*snapshot, error) {
		if len(in.results) >= maxIncludes {
			return nil, errManyIncludes
		} else if size > maxBytes {
			return nil, errBigTogether
		}
		src, err := parseSource(raw)
		if err != nil {
			return nil, err
		}
		if src.local() && !parent.local() {
			return nil, invalid("a fleet from a server may not include this machine's files; give the include's https or ssh URL")
		}
		src.included = true
		snap, err := f.checkout(ctx, src)
		if err != nil {
			return nil, err
		}
		if size += snap.size; size > maxBytes {
			return nil, errBigTogether
		}
		return snap, nil
	}
	return in
}

func (in *includer) fetch(raw string) included {
	result, ok := in.results[raw]
	if !ok {
		if result.snap, result.err = in.get(raw); result.err != nil {
			result = included{err: described(Redact(raw), result.err)}
		}
		in.results[raw] = result
	}
	return result
}

func (in *includer) unchanged(before map[string]included) bool {
	for _, raw := range slices.Sorted(maps.Keys(before)) {
		if now, then := in.fetch(raw), before[raw]; now.snap != then.snap || fmt.Sprint(now.err) != fmt.Sprint(then.err) {
			return false
		}
	}
	return true
}

func (in *includer) read(root *snapshot) *load {
	l := &load{root: root, includes: map[string]included{}}
	l.fleet = rules.Load(root.Checkout, func(raw string) (rules.Checkout, error) {
		result := in.fetch(raw)
		l.includes[raw] = result
		if result.err != nil {
			return rules.Checkout{}, result.err
		}
		return result.snap.Checkout, nil
	})
	warn := func(snap *snapshot) {
		for _, text := range snap.warnings {
			l.fleet.Problems.Add(problem.Advice, problem.Pos{}, "%s: %s", snap.Source, text)
		}
	}
	warn(root)
	for _, include := range l.includes {
		if include.snap != nil {
			warn(include.snap)
		}
	}
	l.fleet.Problems = l.fleet.Problems.Sorted()
	return l
}
