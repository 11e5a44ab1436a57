package fetch

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// ignoredIn returns a test for those files of a local folder that git would
// leave out of a commit, which is where people keep keys and tokens.
func ignoredIn(dir string) (func(name string, isDir bool) bool, error) {
	files, subdir, tracked := osfs.New(dir), ".", map[string]bool{}
	if w, err := openWorkTree(dir); err == nil {
		tree, err := w.Worktree()
		if err != nil {
			return nil, err
		}
		index, err := w.Storer.Index()
		if err != nil {
			return nil, err
		}
		files, subdir = tree.Filesystem, filepath.ToSlash(w.subdir)
		for _, entry := range index.Entries {
			for name := entry.Name; name != "."; name = path.Dir(name) {
				tracked[name] = true
			}
		}
	}
	patterns, err := gitignore.ReadPatterns(osfs.New(files.Root()), nil)
	matcher := gitignore.NewMatcher(patterns)
	if subdir != "." && !tracked[subdir] && matcher.Match(strings.Split(subdir, "/"), true) {
		// The repository around the fleet disowns it, so only the fleet's own patterns count.
		patterns, err = gitignore.ReadPatterns(osfs.New(dir), nil)
		matcher, subdir, tracked = gitignore.NewMatcher(patterns), ".", nil
	}
	return func(name string, isDir bool) bool {
		full := path.Join(subdir, name)
		return name != "." && !tracked[full] && matcher.Match(strings.Split(full, "/"), isDir)
	}, err
}
