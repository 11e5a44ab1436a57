package watch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/piezo/internal/pipeline/report"
)

// A folder is watch's --dir.
type folder string

func (f folder) state(name string) string       { return filepath.Join(string(f), "state", name) }
func (f folder) facts(name string) string       { return filepath.Join(string(f), "facts", name) }
func (f folder) reportedFacts(id string) string { return f.state(id + ".facts.json") }

// A record is a machine's file in the folder state.
type record struct {
	Machine
	Plan  string        `json:"plan,omitempty"`
	Table *report.Table `json:"table,omitempty"`
	// Row is made from Table for each request. Only the first release saved it.
	Row *row `json:"row,omitempty"`
}

// ReadFolder returns the machines in watch's folder, in the states that the page shows.
// It writes nothing, and is safe while watch runs. Like watch, it skips a damaged record.
func ReadFolder(dir string) ([]Machine, error) {
	machines, err := folder(dir).machines(func(error) {})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf(`%s is not a folder of "piezo watch": it has no subfolder named state; give the folder of watch's --dir`, dir)
	}
	for i, m := range machines {
		machines[i] = m.at(time.Now())
	}
	return machines, err
}

// machines reads every record, and calls skipped for each one that it cannot read.
func (f folder) machines(skipped func(error)) (machines []Machine, err error) {
	files, err := os.ReadDir(f.state(""))
	for _, file := range files {
		if id, ok := strings.CutSuffix(file.Name(), ".json"); ok && report.ValidID(id) {
			if r, err := f.read(id); err != nil {
				skipped(err)
			} else {
				machines = append(machines, r.Machine)
			}
		}
	}
	return machines, err
}

func (f folder) read(id string) (r record, err error) {
	file := f.state(id + ".json")
	data, err := os.ReadFile(file)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("%s: %w", file, err)
	}
	r.ID, r.folder = id, f
	return r, nil
}

// writeJSON replaces a file in one step, so that a reader never sees half of it.
// It does not wait for the disk, because a rack sends hundreds of reports a second.
func writeJSON(file string, value any) error {
	data, err := marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(file+".new", data, 0o644); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

func marshal(value any) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return data.Bytes(), err
}
