package importer

import (
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// files replaces each folder by its files. It sorts them, so the order of arguments does not matter.
func (im *importer) files(names []string) (files []string) {
	for _, name := range names {
		if info, err := os.Stat(name); err != nil || !info.IsDir() {
			files = append(files, filepath.Clean(name))
			continue
		}
		var found []string
		for _, pattern := range []string{"groups/*.json", "profiles/*.json", "*.json", "*.yaml", "*.yml"} {
			matches, _ := fs.Glob(os.DirFS(name), pattern) // The patterns are valid.
			found = append(found, matches...)
		}
		if len(found) == 0 {
			im.Problems.Add(problem.Invalid, problem.Pos{File: name}, "this folder holds no YAML, JSON or Matchbox groups; name the files to import")
		}
		for _, file := range found {
			files = append(files, filepath.Join(name, file))
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// readFile reads stdin for "-". Unlike [yamldoc.ReadFile], it also accepts a named pipe.
func readFile(name string, stdin io.Reader) ([]byte, error) {
	if name == "-" {
		return yamldoc.Read(stdin)
	}
	return yamldoc.ReadStream(name)
}

var jsonOnly = regexp.MustCompile(`(?i)\t|\\\\|\\ud[89ab]..\\ud[c-f]..`)

// jsonToYAML rewrites the tabs and surrogate pairs that JSON allows and the YAML library rejects.
func jsonToYAML(data []byte) []byte {
	return jsonOnly.ReplaceAllFunc(data, func(match []byte) []byte {
		var text string
		if len(match) == 1 {
			return []byte(" ")
		} else if len(match) == 2 || json.Unmarshal([]byte(`"`+string(match)+`"`), &text) != nil {
			return match
		}
		return []byte(text)
	})
}
