package check

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/ident"
	"example.com/piezo/internal/text/problem"
)

const factsFolder = "facts"

// Recorded lists the facts files of the fleet in dir, by their names in it.
func Recorded(dir string) ([]string, problem.List) {
	var (
		files    []string
		problems problem.List
	)
	_ = fs.WalkDir(os.DirFS(dir), factsFolder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			problems.Add(problem.Invalid, problem.Pos{File: name}, "cannot be listed: %v", err)
		case strings.HasPrefix(entry.Name(), "."): // editors' and file managers' leavings
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(path.Ext(name))):
			files = append(files, name)
		}
		return nil
	})
	return files, problems
}

// ReadFacts reads one of the files that Recorded lists.
func ReadFacts(dir, file string) (*inspect.Facts, problem.List) {
	facts, err := inspect.ReadFile(path.Join(dir, file))
	problems := problem.From(err)
	for i := range problems {
		problems[i].File = file
	}
	return facts, problems
}

// Each maps items to results, in order, on all processors.
func Each[T, R any](ctx context.Context, items []T, f func(T) R) ([]R, error) {
	results := make([]R, len(items))
	next := make(chan int, len(items))
	for i := range items {
		next <- i
	}
	close(next)
	// A few long-lived workers keep the stacks that rendering has grown.
	var workers errgroup.Group
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() error {
			for i := range next {
				if err := ctx.Err(); err != nil {
					return err
				}
				results[i] = f(items[i])
			}
			return nil
		})
	}
	return results, workers.Wait()
}

// Identity is equal for two recordings of one machine, and empty if the
// machine has no id at all.
func Identity(facts *inspect.Facts) string {
	var parts []string
	for _, id := range ids(facts) {
		parts = append(parts, id.kind+" "+id.value)
	}
	slices.Sort(parts)
	return strings.Join(parts, "\n")
}

// A claim is something that should belong to one machine alone.
type claim struct{ kind, value string }

func ids(facts *inspect.Facts) []claim {
	all := []claim{
		{"serial", strings.ToUpper(facts.System.Serial)},
		{"board serial", strings.ToUpper(facts.System.BoardSerial)},
		{"UUID", ident.UUIDKey(facts.System.UUID)},
	}
	for _, mac := range facts.MACs() {
		all = append(all, claim{"MAC", mac})
	}
	return slices.DeleteFunc(all, func(id claim) bool { return id.value == "" })
}
