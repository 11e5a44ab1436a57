package draft

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// verify loads the draft as a fleet by itself, so that it never leaves a fleet
// broken, and reports each fault where it came from.
func (d *Draft) verify(table []byte, columns map[string]string) {
	dir, err := os.MkdirTemp("", "piezo-draft-")
	w := &writer{dir: dir, err: err}
	defer os.RemoveAll(dir) //nolint:errcheck // only a temporary folder
	for _, file := range d.Files {
		if strings.HasPrefix(file.Path, "rules/") || strings.HasPrefix(file.Path, "templates/") {
			w.create(file)
		}
	}
	w.create(File{Path: "fleet.yaml", Data: append([]byte("version: 1\nname: draft\nunlisted: allow\n"), YAML(fleetColumns{columns})...)})
	var assumed []Rule
	for _, name := range slices.Compact(slices.Sorted(slices.Values(d.ExistingRules))) {
		assumed = append(assumed, Rule{Name: name})
	}
	if assumed != nil {
		w.create(File{Path: "rules/assumed.yml", Data: YAML(assumed)})
	}
	if table != nil {
		w.create(File{Path: tableFile, Data: table})
	}
	if w.err != nil {
		d.Problems.Add(problem.Failed, problem.Pos{}, "cannot check the result: %v", w.err)
		return
	}

	fleet, renderer := rules.Load(rules.Checkout{Dir: dir, Source: dir}, nil), render.NewSealed()
	for _, p := range slices.Concat(fleet.Problems, renderer.Check(fleet)) {
		i := slices.IndexFunc(d.Files, func(file File) bool { return file.Path == p.File })
		switch {
		case p.Warning:
		case i >= 0 && d.Files[i].From.File != "":
			d.Problems.Add(problem.Invalid, d.Files[i].From, "the file that would be written for this is invalid: %s", p.Message)
		default:
			d.Problems.Add(problem.Invalid, p.Pos, "the fleet would be invalid: %s", p.Message)
		}
	}
	if d.Problems.Fatal() {
		return
	}
	for _, row := range d.Rows {
		if !row.Identified() {
			continue
		}
		decision := fleet.Decide(row.sampleFacts())
		for _, p := range decision.Problems {
			if p.Kind == problem.Invalid && !p.Warning {
				d.Problems.Add(problem.Invalid, row.Pos, "this machine's settings would be invalid: %s", p.Message)
			}
		}
		if decision.Complete && len(decision.Templates) > 0 {
			_, problems := renderer.Render(decision)
			for _, p := range problems {
				d.Problems.Add(problem.Advice, row.Pos, "this machine's template must be corrected: %v", p)
			}
		}
	}
}

// sampleFacts returns a machine that matches the row.
func (r Row) sampleFacts() *inspect.Facts {
	facts := &inspect.Facts{Version: inspect.Version, NICs: slices.Clone(r.Ports)}
	facts.System.Serial, facts.System.UUID = r.Cells["serial"], r.Cells["uuid"]
	facts.Disks = []inspect.Disk{{
		Name: cmp.Or(r.Disk.Name, "sda"), Path: cmp.Or(r.Disk.Path, "/dev/disk/by-id/probe"), Size: 1 << 40, Transport: "sata", Content: inspect.Empty,
	}}
	for i := range facts.NICs {
		facts.NICs[i].MAC = cmp.Or(facts.NICs[i].MAC, fmt.Sprintf("fe:ed:00:00:%02x:%02x", byte(i>>8), byte(i)))
	}
	if mac, _, _ := strings.Cut(r.Cells["mac"], " "); mac != "" && !slices.ContainsFunc(r.Ports, func(nic inspect.NIC) bool { return nic.MAC == mac }) {
		facts.NICs = append(facts.NICs, inspect.NIC{Name: "probe", MAC: mac})
	}
	return facts
}
