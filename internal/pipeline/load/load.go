// Package load turns a fleet's source (a folder, a git URL or a tarball) into a
// [rules.Fleet]. Package source fetches the files and package rules reads them.
// Start with [New], then [Loader.Load].
package load

import (
	"context"
	"sync"

	"github.com/rs/zerolog"

	"example.com/piezo/internal/source"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// A Loader loads fleets. Their files last until it is closed.
type Loader struct {
	*source.Fetcher
	log zerolog.Logger

	mu   sync.Mutex
	last map[string]loaded // by source, as typed
}

// loaded is a fleet and the files that it was read from.
type loaded struct {
	fleet *rules.Fleet
	files *source.Set
}

// New reads the files that o names. Its errors are usage errors.
func New(o source.Options) (*Loader, error) {
	fetcher, err := source.New(o)
	if err != nil {
		return nil, err
	}
	return &Loader{Fetcher: fetcher, log: o.Log, last: map[string]loaded{}}, nil
}

// Load fetches a fleet and its includes. It never returns nil: errors are in
// the fleet's Problems. Call it again to poll. A fetched fleet that has not
// changed is not downloaded again, and comes back as the same pointer.
func (l *Loader) Load(ctx context.Context, from string) *rules.Fleet {
	return l.load(ctx, from).fleet
}

// LoadAt loads the fleet in the folder dir as it was at a revision of its git
// repository. If the folder did not exist then, the error is fs.ErrNotExist.
func (l *Loader) LoadAt(ctx context.Context, dir, revision string) (*rules.Fleet, error) {
	files, err := l.OpenAt(ctx, dir, revision)
	if err != nil {
		return nil, err
	}
	return read(ctx, files), nil
}

// Save loads a fleet and copies it, with its includes, into dir for
// [source.Options.Embedded]. Signatures are checked now; the copy has none.
func (l *Loader) Save(ctx context.Context, from, dir string) (*rules.Fleet, error) {
	result := l.load(ctx, from)
	if err := result.fleet.Problems.Err(); err != nil {
		return result.fleet, err
	}
	return result.fleet, result.files.Save(dir)
}

func (l *Loader) load(ctx context.Context, from string) loaded {
	l.mu.Lock()
	defer l.mu.Unlock()
	files, err := l.Open(ctx, from)
	if err != nil {
		return loaded{fleet: rules.Unreachable(source.Redact(from), err)}
	}
	if last, ok := l.last[from]; ok && files.Same(ctx, last.files) {
		return last
	}
	l.last[from] = loaded{read(ctx, files), files}
	if root := files.Root(); !source.IsFolder(from) {
		l.log.Info().Str("source", root.Source).Str("commit", root.Commit).Msg("fetched the fleet")
	}
	return l.last[from]
}

func read(ctx context.Context, files *source.Set) *rules.Fleet {
	fleet := rules.Load(rules.Checkout(files.Root()), func(include string) (rules.Checkout, error) {
		checkout, err := files.Include(ctx, include)
		return rules.Checkout(checkout), err
	})
	for _, text := range files.Warnings() {
		fleet.Problems.Add(problem.Advice, problem.Pos{}, "%s", text)
	}
	if fleet.Name != "" { // do not search a folder that is not a fleet
		fleet.Problems = append(fleet.Problems, files.CloneDifferences()...)
	}
	fleet.Problems = fleet.Problems.Sorted()
	return fleet
}
