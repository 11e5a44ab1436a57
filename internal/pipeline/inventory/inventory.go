// Package inventory lists the machines that a fleet knows, for the commands that
// work on all of them. A fleet's folder goes in, and each machine's facts come
// out. Start with [FactsFiles] and [ReadFacts].
package inventory

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
)

const factsFolder = "facts"

// FactsFiles lists the facts files of the fleet in dir, as paths relative to dir.
func FactsFiles(dir string) ([]string, problem.List) {
	var (
		files    []string
		problems problem.List
	)
	_ = fs.WalkDir(os.DirFS(dir), factsFolder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			problems.Add(problem.Invalid, problem.Pos{File: name}, "cannot list this folder: %v", problem.Cause(err))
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

// ReadFacts reads one of the files that FactsFiles lists.
func ReadFacts(dir, file string) (*inspect.Facts, problem.List) {
	facts, err := inspect.ReadFile(path.Join(dir, file))
	problems := problem.From(err)
	for i := range problems {
		problems[i].File = file
	}
	return facts, problems
}

// Name is the short name of a facts file in lists: facts/a4/node1.json is a4/node1.
func Name(file string) string {
	return strings.TrimSuffix(strings.TrimPrefix(file, factsFolder+"/"), path.Ext(file))
}
