// Package draft adds new files and rows to a fleet's folder. It writes all of
// them or none, and never overwrites anything. Start with [Draft.Write].
package draft

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// A Draft is what is to be added to a fleet.
type Draft struct {
	Files         []File
	Rows          []Row
	ExistingRules []string // names of existing rules that the new files refer to
	Problems      problem.List
}

// A File is a new file.
type File struct {
	Path string // below the fleet's folder, with slashes
	Data []byte
	From problem.Pos // what it was made from, if anything
}

// FleetName names a new fleet after its folder.
func FleetName(dir string) string {
	abs, _ := filepath.Abs(dir) // Without a working folder, writing fails too.
	return cmp.Or(Name(filepath.Base(abs), "-"), "fleet")
}

// Find returns the entry of dir that has one of these names in any letter case, or "".
func Find(dir string, names ...string) string {
	entries, _ := os.ReadDir(dir) // It need not exist yet.
	for _, entry := range entries {
		if slices.Contains(names, strings.ToLower(entry.Name())) {
			return entry.Name()
		}
	}
	return ""
}

// FindFleet is [Find] for fleet.yaml.
func FindFleet(dir string) string { return Find(dir, "fleet.yaml", "fleet.yml") }

// Write checks the draft, writes it below dir, and returns the paths that
// changed. A file that is already as drafted is left alone. On a fatal problem,
// nothing is written.
func (d *Draft) Write(dir string) []string {
	if d.Problems.Fatal() {
		return nil
	}
	var newFiles []File
	for _, file := range d.Files {
		path := filepath.Join(dir, file.Path)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			newFiles = append(newFiles, file)
		} else if err != nil {
			d.Problems.Add(problem.Invalid, problem.Pos{File: path}, "%v", errors.Unwrap(err))
		} else if old, _ := os.ReadFile(path); !bytes.Equal(yamldoc.Text(old), yamldoc.Text(file.Data)) {
			d.Problems.Add(problem.Invalid, problem.Pos{File: path}, "this file already exists, and piezo does not overwrite files; move or delete it first")
		}
	}
	table := cmp.Or(Find(dir, tableFile), tableFile)
	columns := readColumns(dir)
	before, after := d.mergeRows(filepath.Join(dir, table), columns)
	if !d.Problems.Fatal() {
		d.verify(after, columns)
	}
	if d.Problems.Fatal() {
		return nil
	}

	w := &writer{dir: dir}
	for _, file := range newFiles {
		w.create(file)
	}
	if !bytes.Equal(before, after) {
		w.replace(File{Path: table, Data: after})
	}
	if w.err != nil {
		for _, path := range slices.Backward(w.created) {
			w.err = errors.Join(w.err, os.Remove(path))
		}
		d.Problems.Add(problem.Failed, problem.Pos{}, "cannot write the fleet: %v", w.err)
		return nil
	}
	slices.Sort(w.written)
	return w.written
}

// Grouped merges identical warnings into one, with a count.
func Grouped(problems problem.List) (out problem.List) {
	count := map[string]int{}
	for _, p := range problems {
		if count[p.Message]++; count[p.Message] == 1 || !p.Warning {
			out = append(out, p)
		}
	}
	for i, p := range out {
		if p.Warning && count[p.Message] > 1 {
			out[i].Message += fmt.Sprintf(" (%d places)", count[p.Message])
		}
	}
	return out
}
