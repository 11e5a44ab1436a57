package starter

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/draft"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// A machine is a recorded machine and the row proposed for it.
type machine struct {
	*inspect.Facts
	name string
	row  draft.Row
}

// readMachines copies each file to facts/ and gives its machine a row.
func readMachines(d *draft.Draft, paths []string) (machines []*machine) {
	names, stems := map[string]bool{"localhost": true}, map[string]bool{}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		pos := problem.Pos{File: path}
		// The file is read only once, so that it can be a pipe.
		data, facts, err := readFacts(path)
		if err != nil {
			d.Problems = append(d.Problems, problem.From(err)...)
			continue
		}
		name := cmp.Or(draft.Name(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), "-"), "node")
		name = draft.Unique(name, "-", func(name string) bool { return names[name] })
		names[name] = true

		// Copy JSON unchanged, so that a file which is already in facts/ is not a conflict.
		if !json.Valid(data) {
			data, _ = json.MarshalIndent(facts, "", "  ") // Facts hold nothing that cannot be marshalled.
			data = append(data, '\n')
		}
		stem := strings.TrimSuffix(filepath.Base(path), ".json")
		if stem == filepath.Base(path) || strings.HasPrefix(filepath.Base(path), ".") || stems[stem] {
			stem = name
		}
		stems[stem] = true
		d.Files = append(d.Files, draft.File{Path: "facts/" + stem + ".json", Data: data})
		machines = append(machines, &machine{facts, name, draft.Row{Pos: pos, Cells: map[string]string{"hostname": name}}})
	}

	identify(d, machines)
	return machines
}

func readFacts(path string) ([]byte, *inspect.Facts, error) {
	data, err := yamldoc.ReadStream(path)
	if err != nil {
		return nil, nil, problem.New(problem.Invalid, problem.Pos{File: path}, "cannot read these facts: %v", problem.Cause(err))
	}
	facts, err := inspect.Parse(path, data)
	return data, facts, err
}

// identify puts in each machine's row the first of its ids that no other machine has.
func identify(d *draft.Draft, machines []*machine) {
	owners := map[string]int{}
	for _, m := range machines {
		own := []string{m.System.Serial, m.System.BoardSerial, m.System.ChassisSerial, m.System.UUID}
		for _, nic := range m.NICs {
			own = append(own, nic.MAC)
		}
		for i := range own {
			own[i] = strings.ToLower(own[i])
		}
		slices.Sort(own)
		for _, id := range slices.Compact(own) {
			owners[id]++
		}
	}
	for _, m := range machines {
		try := func(column, id string) {
			if !m.row.Identified() && owners[strings.ToLower(id)] == 1 && draft.FitsCell(id) && !numberLike.MatchString(id) {
				m.row.Cells[column] = id
			}
		}
		try("serial", m.Serial())
		try("uuid", m.System.UUID)
		for _, mac := range m.MACs() {
			try("mac", mac)
		}
		if !m.row.Identified() {
			d.Problems.Add(problem.Invalid, m.row.Pos, "this machine has no unique serial, UUID or MAC; if it is recorded twice, pass only one of its files")
		}
	}
}

// numberLike matches an id that a spreadsheet would change on saving.
var numberLike = regexp.MustCompile(`^(0\d+|\d{12,}|[\d.,]+[eE]\+?\d+)$`)
