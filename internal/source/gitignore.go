package source

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// ignorePatterns returns the user's, the clone's and the checkout's patterns. The last match wins.
func (w *workTree) ignorePatterns() ([]gitignore.Pattern, error) {
	user, _ := gitignore.LoadGlobalPatterns(osfs.New("/")) // fails where there is no home
	if config, err := os.UserConfigDir(); user == nil && err == nil {
		user = readPatterns(filepath.Join(config, "git", "ignore"))
	}
	_, common := gitFolders(w.top)
	checkout, err := checkoutPatterns(w.top)
	return slices.Concat(user, readPatterns(filepath.Join(common, "info", "exclude")), checkout), err
}

// regularFiles hides named pipes and devices from go-git, because reading one can block forever.
type regularFiles struct{ billy.Filesystem }

func (r regularFiles) Open(name string) (billy.File, error) {
	if info, err := r.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, os.ErrNotExist
	}
	return r.Filesystem.Open(name)
}

// checkoutPatterns reads the .gitignore files in and below a folder.
func checkoutPatterns(dir string) ([]gitignore.Pattern, error) {
	return gitignore.ReadPatterns(onlyFolders{regularFiles{osfs.New(dir)}}, nil)
}

// onlyFolders lists no files, since go-git would stat each of a fleet's many thousands.
type onlyFolders struct{ billy.Filesystem }

func (r onlyFolders) ReadDir(name string) (folders []os.FileInfo, err error) {
	entries, err := os.ReadDir(filepath.Join(r.Root(), name))
	for _, entry := range slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() }) {
		if info, err := entry.Info(); err == nil {
			folders = append(folders, info)
		}
	}
	return folders, err
}

func readPatterns(file string) (patterns []gitignore.Pattern) {
	data, _ := os.ReadFile(file) // git also ignores a missing file
	for _, line := range settingLines(data) {
		patterns = append(patterns, gitignore.ParsePattern(line, nil))
	}
	return patterns
}

// A gitView knows which files of a local folder git would leave out of a
// commit. People keep keys and tokens in such files.
type gitView struct {
	subdir  string                       // the folder, within its repository
	tracked map[string]filemode.FileMode // the index and its folders; nil outside a repository
	matcher gitignore.Matcher
}

func newGitView(dir string) (*gitView, error) {
	if w, err := openWorkTree(dir); err == nil {
		index, err := w.Storer.Index()
		if err != nil {
			return nil, err
		}
		tracked := map[string]filemode.FileMode{}
		for _, entry := range index.Entries {
			tracked[entry.Name] = entry.Mode
			for name := path.Dir(entry.Name); name != "."; name = path.Dir(name) {
				tracked[name] = filemode.Dir
			}
		}
		patterns, err := w.ignorePatterns()
		// If the repository ignores the whole fleet, only the fleet's own patterns count.
		if view := (&gitView{w.subdir, tracked, gitignore.NewMatcher(patterns)}); !view.ignores(".", true) {
			return view, err
		}
	}
	patterns, err := checkoutPatterns(dir)
	return &gitView{subdir: ".", matcher: gitignore.NewMatcher(patterns)}, err
}

func (v *gitView) ignores(name string, isDir bool) bool {
	name = path.Join(v.subdir, name)
	_, tracked := v.tracked[name]
	return name != "." && !tracked && v.matcher.Match(strings.Split(name, "/"), isDir)
}
