package source

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"example.com/piezo/internal/text/problem"
)

// CloneDifferences compares a local folder with what a machine gets when it
// fetches the same fleet. What is sure to fail there is an error, and the rest
// is a warning. Sources of other kinds have no differences.
func (s *Set) CloneDifferences() problem.List {
	if s.root.root != "" || s.root.Fetched {
		return nil
	}
	root, err := os.OpenRoot(s.root.Dir)
	if err != nil {
		return nil // reading the fleet reports it
	}
	defer func() { _ = root.Close() }()
	view, err := newGitView(s.root.Dir)
	if err != nil {
		return problem.List{problem.New(problem.Advice, problem.Pos{}, "cannot tell which files git ignores: %v", err)}
	}

	var problems problem.List
	var files []string
	var ignored []string // a folder ends in a slash
	// A walk follows no link, and os.Root would stat every file.
	_ = fs.WalkDir(os.DirFS(s.root.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		mode, tracked := view.tracked[path.Join(view.subdir, name)]
		switch {
		case err != nil: // if the fleet needs an unreadable folder, reading the fleet reports it
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir() && view.ignores(name, true):
			ignored = append(ignored, name+"/")
			return fs.SkipDir
		case !entry.IsDir() && view.ignores(name, false):
			ignored = append(ignored, name)
		case mode == filemode.Submodule && entry.IsDir():
			problems = append(problems, submoduleProblem(name))
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink && leavesRoot(root, name):
			kind := problem.Advice
			if tracked {
				kind = problem.Invalid
			}
			problems.Add(kind, problem.Pos{File: name}, "this link points outside the fleet or forms a loop, so a machine that fetches the fleet refuses all of it; replace the link with a copy of its target")
		case entry.Type().IsRegular():
			files = append(files, name)
		}
		return nil
	})
	if view.tracked == nil || len(ignored) == 0 {
		return problems
	}
	named := namedPaths(root.FS(), files)
	for _, name := range slices.DeleteFunc(ignored, func(name string) bool { return !named.mayRead(name) || holdsWatchState(root.FS(), name) }) {
		problems.Add(problem.Advice, problem.Pos{File: name}, `git ignores this, so it is present here but missing on a machine that fetches the fleet; commit it with "git add --force" (encrypt a secret first), or move it out of the fleet`)
	}
	return problems
}

// holdsWatchState reports whether an ignored file or folder is in, or contains, the folder
// where "piezo watch" keeps its token and reports. Those must never be committed.
func holdsWatchState(fleet fs.FS, name string) (found bool) {
	_ = fs.WalkDir(fleet, path.Clean(name), func(file string, _ fs.DirEntry, _ error) error {
		if dir := path.Dir(file); path.Base(dir) == "state" {
			if data, _ := fs.ReadFile(fleet, path.Join(dir, ".gitignore")); string(data) == "*\n" { // as watch writes it
				found = true
				return fs.SkipAll
			}
		}
		return nil
	})
	return found
}

// leavesRoot applies to one link the tests that unpacking applies.
func leavesRoot(root *os.Root, name string) bool {
	target, err := root.Readlink(name)
	if err != nil || !localTarget(name, target) {
		return true
	}
	_, err = root.Stat(name)
	return err != nil && !errors.Is(err, fs.ErrNotExist)
}

// localTarget reports whether a link's target, as written, stays inside the fleet.
func localTarget(name, target string) bool {
	return target != "" && len(target) <= maxPath && !path.IsAbs(target) && filepath.IsLocal(path.Join(path.Dir(name), target))
}

// submoduleProblem is an error under rules/, where a broader rule could match the machines of the missing ones.
func submoduleProblem(name string) problem.Problem {
	kind := problem.Advice
	if slices.Contains(strings.Split(name, "/"), "rules") {
		kind = problem.Invalid
	}
	return problem.New(kind, problem.Pos{}, "%s is a submodule, and piezo does not fetch submodules; if the fleet needs it, list its repository under include", printable(name))
}
