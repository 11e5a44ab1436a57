package watch

import (
	"bytes"
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/renameio/v2"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/internal/text/ident"
)

func idsOf(facts *inspect.Facts) ident.Keys {
	return ident.NewKeys(facts.Serial(), facts.System.UUID, facts.MACs())
}

// factsFiles keeps one file for each machine in the folder facts. That folder may
// be a fleet's, where people add, rename and remove files while watch runs.
type factsFiles struct {
	folder folder
	ids    map[string]ident.Keys // by file name below facts
}

// save writes data to the file that records the machine, or to a new one, and
// returns its name. last is the name that it returned before, if any.
func (f *factsFiles) save(id, last string, facts *inspect.Facts, data []byte) (string, error) {
	name := f.find(last, facts)
	if name == "" {
		name = f.newName(id, facts)
	}
	file := f.folder.facts(name)
	// Facts in YAML were written by a person, and may have comments.
	if old, _ := os.ReadFile(file); bytes.Equal(old, data) || !strings.EqualFold(path.Ext(name), ".json") {
		return name, nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return name, err
	}
	f.ids[name] = idsOf(facts)
	return name, renameio.WriteFile(file, data, 0o644, renameio.WithTempDir(filepath.Dir(file)))
}

// find returns the file that records the machine, or "".
func (f *factsFiles) find(last string, facts *inspect.Facts) string {
	read := func(name string) ident.Keys {
		recorded, err := inspect.ReadFile(f.folder.facts(name))
		if err != nil {
			return ident.Keys{}
		}
		return idsOf(recorded)
	}
	files, _ := inventory.FactsFiles(string(f.folder)) // "piezo check" reports what cannot be read.
	known, want, found := f.ids, idsOf(facts), ""
	f.ids = make(map[string]ident.Keys, len(files))
	for _, file := range files {
		name := strings.TrimPrefix(file, "facts/")
		ids, ok := known[name]
		// A file is read again before it is replaced, in case it has changed.
		if !ok || ids.SameMachine(want) {
			ids = read(name)
		}
		if f.ids[name] = ids; ids.SameMachine(want) && (found == "" || name == last) {
			found = name
		}
	}
	return found
}

var (
	notPlain    = regexp.MustCompile(`[^a-z0-9]+`)
	windowsName = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d)$`)
)

// newName names a file after the machine, in characters that are harmless in any
// shell and filesystem. It never returns the name of another machine's file.
func (f *factsFiles) newName(id string, facts *inspect.Facts) string {
	label := strings.ToLower(cmp.Or(append([]string{facts.Serial(), facts.System.UUID}, facts.MACs()...)...))
	label = strings.Trim(notPlain.ReplaceAllString(report.Truncate(label, 64), "-"), "-")
	if _, err := os.Lstat(f.folder.facts(label + ".json")); err == nil || label == "" || windowsName.MatchString(label) {
		label = cmp.Or(label, "machine") + "-" + id
	}
	return label + ".json"
}
