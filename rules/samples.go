package rules

import (
	"example.com/piezo/inspect"
)

// A Row is what a row of machines.csv says about a machine. An empty cell leaves its field empty.
type Row struct {
	Pos                    Pos
	Hostname, Serial, UUID string
	MACs                   []string
	Vars                   map[string]string // by column name, in lower case
}

// Facts returns assumed facts that have only the row's ids. As in facts from a BMC, what is absent is unknown.
func (r Row) Facts() *inspect.Facts {
	facts := &inspect.Facts{Source: inspect.SourceBMC, System: inspect.System{Serial: r.Serial, UUID: r.UUID}}
	for _, mac := range r.MACs {
		facts.NICs = append(facts.NICs, inspect.NIC{Name: mac, MAC: mac})
	}
	return facts
}

// Row returns the row at a position from [Fleet.Rows] or [Decision.Row], or else the zero Row.
func (f *Fleet) Row(pos Pos) Row {
	row := f.inventory.At(pos)
	if row == nil {
		return Row{}
	}
	serial, uuid, macs := row.IDs()
	return Row{Pos: pos, Hostname: row.Hostname, Serial: serial, UUID: uuid, MACs: macs, Vars: row.Cells()}
}

// HasSamples reports whether fleet.yaml sets samples.
func (f *Fleet) HasSamples() bool { return f.samples != nil }

// SampleFile returns the facts file that stands in for the machine of a row. It is nil if
// the fleet has no samples or there are problems. The path can use the row's hostname
// and vars, and the vars of the fleet's defaults.
func (f *Fleet) SampleFile(pos Pos) (*Input, Problems) {
	row := f.inventory.At(pos)
	if row == nil || f.samples == nil {
		return nil, nil
	}
	m := newMachine(&inspect.Facts{})
	m.row, m.rowVars = row, row.Vars()
	r := newResolver(m, f.defaults[:1])
	file, ok := f.samples.get(r)
	if !ok {
		return nil, r.problems
	}
	return new(f.defaults[0].input(file, f.samples.pos)), nil
}

// FromSample returns assumed facts for the machine of a row, which must be one of [Fleet.Rows].
// They have the sample's hardware, the row's ids, and made-up values for all other ids.
func (f *Fleet) FromSample(pos Pos, sample *inspect.Facts) *inspect.Facts {
	return f.inventory.At(pos).FromSample(sample)
}
