// Package inventory lists the machines that a fleet knows, for the commands that
// work at a desk. A fleet goes in. Each machine comes out with its facts, from a
// file in facts/ or from the sample for its row. Start with [List] or [Find].
package inventory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"path"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/ident"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules"
)

// A Machine is a file in facts/, or a row of machines.csv that has no such file.
type Machine struct {
	File     string         // the facts file or the sample; empty if the row has neither
	Sample   bool           // the row has no facts file, and the fleet has samples
	Facts    *inspect.Facts // nil if there are none, or if Problems says why they cannot be used
	Problems problem.List
	Row      rules.Row // zero for a machine without a row
	Hostname string

	sum [sha256.Size]byte // of the facts file
}

// Recorded reports whether the machine has a file in facts/.
func (m Machine) Recorded() bool { return m.File != "" && !m.Sample }

// Where is the machine's facts file, or the position of its row if it has none.
func (m Machine) Where() string {
	if m.Recorded() {
		return m.File
	}
	return m.Row.Pos.String()
}

// Read returns the machine in one of the files that FactsFiles lists, and applies [AtNextBoot].
// It does not set Row and Hostname, which [Identify] finds.
func Read(fleet *rules.Fleet, file string) Machine {
	// Unlike --facts, this accepts only a regular file: opening a named pipe would block forever.
	data, err := yamldoc.ReadFile(path.Join(fleet.Dir, file))
	if err != nil {
		return Machine{File: file, Problems: problem.List{problem.New(problem.Invalid, problem.Pos{File: file}, "cannot read these facts: %v", problem.Cause(err))}}
	}
	facts, err := inspect.Parse(file, data)
	if err != nil {
		return Machine{File: file, Problems: problem.From(err)}
	}
	return Machine{File: file, Facts: AtNextBoot(facts), sum: sha256.Sum256(data)}
}

// SameIn reports whether a file of another fleet has the same bytes as the machine's. It is quicker than [Read].
func (m Machine) SameIn(fleet *rules.Fleet, file string) bool {
	data, err := yamldoc.ReadFile(path.Join(fleet.Dir, file))
	return err == nil && sha256.Sum256(data) == m.sum
}

// List returns the recorded machines, and then the rows that have no facts file.
func List(ctx context.Context, fleet *rules.Fleet) ([]Machine, error) {
	files, problems := FactsFiles(fleet.Dir)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	machines, err := Map(ctx, files, func(file string) Machine { return Identify(fleet, Read(fleet, file)) })
	if err != nil {
		return nil, err
	}
	recorded, samples := map[rules.Pos]bool{}, NewSamples(fleet)
	for _, m := range machines {
		recorded[m.Row.Pos] = true
	}
	others, err := Map(ctx, RowsExcept(fleet, recorded), func(row rules.Pos) Machine { return Identify(fleet, samples.Machine(row)) })
	return append(machines, others...), err
}

// Identify fills in the row and the hostname that the fleet has for a machine's facts.
func Identify(fleet *rules.Fleet, m Machine) Machine {
	if m.Facts != nil {
		d := fleet.Decide(m.Facts)
		if m.Recorded() {
			m.Row = fleet.Row(d.Row)
		}
		m.Hostname = cmp.Or(d.Hostname, m.Row.Hostname)
		if m.Hostname == "" && d.Installed != nil {
			m.Hostname = d.Installed.Stamp.Hostname
		}
	}
	return m
}

// RowsExcept returns the fleet's rows that are not in a set.
func RowsExcept(fleet *rules.Fleet, set map[rules.Pos]bool) []rules.Pos {
	return slices.DeleteFunc(fleet.Rows(), func(row rules.Pos) bool { return set[row] })
}

// Find returns the one machine of the fleet with this hostname, serial, UUID or MAC address.
func Find(ctx context.Context, fleet *rules.Fleet, name string) (Machine, error) {
	machines, err := List(ctx, fleet)
	if err != nil {
		return Machine{}, err
	}
	m, err := Select(machines, name)
	if err != nil && fleet.Problems.Fatal() {
		return m, fleet.Problems.Errors() // probably the reason why it was not found
	}
	return m, err
}

// Select is [Find] for machines that are already listed.
func Select(machines []Machine, name string) (Machine, error) {
	var found []Machine
	var hostnames, places []string
	var problems problem.List
	for _, m := range machines {
		switch {
		case m.isCalled(strings.TrimSpace(name)):
			found, places = append(found, m), append(places, m.Where())
		case m.Hostname != "":
			hostnames = append(hostnames, m.Hostname)
		}
		if m.Recorded() {
			problems = append(problems, m.Problems...)
		}
	}
	switch {
	case len(found) > 1:
		return Machine{}, problem.Unsafef("%q names %d machines (%s); use an id that only one of them has",
			name, len(found), strings.Join(places[:min(len(places), 5)], ", "))
	case problems.Fatal() && (len(found) == 0 || !found[0].Recorded()):
		return Machine{}, problems // the unreadable file could be this machine's
	case len(found) == 0:
		return Machine{}, problem.New(problem.Unknown, problem.Pos{}, "no machine in facts/ or machines.csv has the hostname or id %q; %s", name, problem.Suggest(name, hostnames))
	}
	return found[0], nil
}

func (m Machine) isCalled(name string) bool {
	among := func(key func(string) string, values ...string) bool {
		wanted := key(name)
		return wanted != "" && slices.ContainsFunc(values, func(value string) bool { return key(value) == wanted })
	}
	facts := cmp.Or(m.Facts, &inspect.Facts{})
	return among(strings.ToLower, m.Hostname) ||
		among(ident.SerialKey, m.Row.Serial, facts.Serial()) ||
		among(ident.UUIDKey, m.Row.UUID, facts.System.UUID) ||
		among(ident.MACKey, slices.Concat(m.Row.MACs, facts.MACs())...)
}
