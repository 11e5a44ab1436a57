package source

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// ignorePatterns returns the user's, the clone's and the checkout's patterns. The last match wins.
func (w *workTree) ignorePatterns() ([]gitignore.Pattern, error) {
	user, _ := gitignore.LoadGlobalPatterns(osfs.New("/")) // fails where there is no home
	if config, err := os.UserConfigDir(); user == nil && err == nil {
		user = readPatterns(filepath.Join(config, "git", "ignore"))
	}
	_, common := gitFolders(w.top)
	checkout, err := gitignore.ReadPatterns(osfs.New(w.top), nil)
	return slices.Concat(user, readPatterns(filepath.Join(common, "info", "exclude")), checkout), err
}

func readPatterns(file string) (patterns []gitignore.Pattern) {
	data, _ := os.ReadFile(file) // git also ignores a missing file
	for _, line := range settingLines(data) {
		patterns = append(patterns, gitignore.ParsePattern(line, nil))
	}
	return patterns
}

// ignoredIn returns a test for those files of a local folder that git would
// leave out of a commit, which is where people keep keys and tokens.
func ignoredIn(dir string) (func(name string, isDir bool) bool, error) {
	if w, err := openWorkTree(dir); err == nil {
		index, err := w.Storer.Index()
		if err != nil {
			return nil, err
		}
		tracked := map[string]bool{}
		for _, entry := range index.Entries {
			for name := entry.Name; name != "."; name = path.Dir(name) {
				tracked[name] = true
			}
		}
		patterns, err := w.ignorePatterns()
		ignored := matchUntracked(patterns, tracked)
		// If the repository ignores the whole fleet, only the fleet's own patterns count.
		if !ignored(w.subdir, true) {
			return func(name string, isDir bool) bool { return ignored(path.Join(w.subdir, name), isDir) }, err
		}
	}
	patterns, err := gitignore.ReadPatterns(osfs.New(dir), nil)
	return matchUntracked(patterns, nil), err
}

func matchUntracked(patterns []gitignore.Pattern, tracked map[string]bool) func(name string, isDir bool) bool {
	matcher := gitignore.NewMatcher(patterns)
	return func(name string, isDir bool) bool {
		return name != "." && !tracked[name] && matcher.Match(strings.Split(name, "/"), isDir)
	}
}
