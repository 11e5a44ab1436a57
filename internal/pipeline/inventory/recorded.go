package inventory

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"example.com/piezo/internal/text/problem"
)

const factsFolder = "facts"

// FactsFiles lists the facts files of the fleet in dir, as paths relative to dir.
func FactsFiles(dir string) ([]string, problem.List) {
	if dir == "" { // the fleet could not be fetched
		return nil, nil
	}
	var (
		files    []string
		problems problem.List
	)
	_ = fs.WalkDir(os.DirFS(dir), factsFolder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			problems.Add(problem.Invalid, problem.Pos{File: name}, "cannot list this folder: %v", problem.Cause(err))
		case name == factsFolder && !entry.IsDir():
			problems.Add(problem.Invalid, problem.Pos{File: name}, "this is not a folder; put each machine's facts in a file in a folder with this name")
		case strings.HasPrefix(entry.Name(), "."): // left by an editor or a file manager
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

// Name is the short name of a facts file in lists: facts/a4/node1.json is a4/node1.
func Name(file string) string {
	return strings.TrimSuffix(strings.TrimPrefix(file, factsFolder+"/"), path.Ext(file))
}
