package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/ident"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/table"
)

// idsOf takes the board's and chassis's serials only where the system has none:
// a blade's chassis serial may be another machine's own.
func idsOf(facts *inspect.Facts) ids {
	serials := keys(ident.SerialKey, facts.System.Serial)
	if serials == nil {
		serials = keys(ident.SerialKey, facts.System.BoardSerial, facts.System.ChassisSerial)
	}
	return ids{serials, keys(ident.UUIDKey, facts.System.UUID), keys(ident.MACKey, ownMACs(facts)...)}
}

// identify finds the machine's row, if it has one.
func (f *Fleet) identify(facts *inspect.Facts) (*row, problem.List) {
	m := f.machines
	if m == nil || m.table == nil {
		return nil, nil
	}
	have := idsOf(facts)
	var fits, shared []int
	var by []string
	for i, keys := range have {
		for _, key := range keys {
			switch found := m.lookup(table.IDs[i], key); {
			case len(found) > 1:
				shared = append(shared, int(found[0].row), int(found[1].row))
			case len(found) == 1 && !slices.Contains(fits, int(found[0].row)):
				fits, by = append(fits, int(found[0].row)), append(by, table.IDs[i])
			}
		}
	}
	var problems problem.List
	switch {
	case len(fits) > 1:
		problems.Add(problem.Unsafe, m.pos(fits[0]), "this machine fits two rows, this one by %s and %s by %s; correct or remove one", by[0], m.pos(fits[1]), by[1])
	case len(fits) == 1:
		r := m.row(fits[0])
		for i, keys := range r.ids {
			keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return m.common(table.IDs[i], key, facts) })
			if len(keys) > 0 && len(have[i]) > 0 && !overlap(keys, have[i]) {
				problems.Add(problem.Unsafe, r.pos, "this row has the machine's %s but another %s (the machine has %s); correct the row",
					by[0], table.IDs[i], shownIDs(facts)[i])
			}
		}
		if len(m.lookup("was", strings.ToLower(r.was))) > 1 || len(m.lookup("serial", ident.SerialKey(r.was))) > 1 {
			problems.Add(problem.Advice, r.pos, "several rows have %s, so as was it identifies nothing; give the old board's serial or UUID", quote(r.was))
			r.was = ""
		}
		return r, problems
	case !f.allowUnlisted:
		problems.Add(problem.Unknown, problem.Pos{File: m.file}, "no row names this machine (%s)%s; add one", describe(facts), m.nearMiss(facts, have))
	case slices.ContainsFunc(shared, func(i int) bool { return !m.distinct(m.row(i)) }):
		// One of these rows was meant for it, so going on without them would be a guess.
		problems.Add(problem.Unsafe, m.pos(shared[0]), "this machine fits the rows in lines %s, which have no id of their own; add a mac or uuid, or remove a row", brief(m.sharers(have)))
	}
	return nil, problems
}

// common reports whether a row's id is one that the machine has and others do
// too: its BMC's MAC, or a chassis's serial. Such an id contradicts nothing.
func (m *machines) common(column, key string, facts *inspect.Facts) bool {
	if column == "mac" {
		return slices.ContainsFunc(facts.NICs, func(nic inspect.NIC) bool { return nic.BMC && ident.MACKey(nic.MAC) == key })
	}
	return column == "serial" && key == ident.SerialKey(facts.System.ChassisSerial) && len(m.lookup(column, key)) > 1
}

func shownIDs(facts *inspect.Facts) [3]string {
	return [3]string{facts.Serial(), facts.System.UUID, brief(ownMACs(facts))}
}

func describe(facts *inspect.Facts) string {
	var parts []string
	for i, id := range shownIDs(facts) {
		if id != "" {
			parts = append(parts, table.IDs[i]+" "+id)
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "it reports no serial, UUID or MAC")
}

// nearMiss names a row that was probably meant. It is never taken.
func (m *machines) nearMiss(facts *inspect.Facts, have ids) string {
	if lines := m.sharers(have); lines != nil {
		return fmt.Sprintf(": lines %s share its id, and a shared value identifies nothing", brief(lines))
	}
	type guess struct{ serial, why string }
	guesses := []guess{
		{ident.SerialKey(facts.System.BoardSerial), "has its board's serial, which counts only where the system has none"},
		{ident.SerialKey(facts.System.ChassisSerial), "has its chassis's serial, which counts only where the system has none"},
	}
	const spreadsheetDigits = 15
	for _, serial := range have[0] {
		guesses = append(guesses, guess{strings.TrimLeft(serial, "0"), "has its serial without the leading zeros, as a spreadsheet leaves it"})
		if n := len(serial) - spreadsheetDigits; n > 0 {
			guesses = append(guesses, guess{serial[:spreadsheetDigits] + strings.Repeat("0", n), "has its serial cut to 15 digits, as a spreadsheet leaves it"})
		}
	}
	for _, g := range guesses {
		if found := m.lookup("serial", g.serial); len(found) > 0 {
			return fmt.Sprintf(": line %d %s", m.rows[found[0].row].Line, g.why)
		}
	}
	return ""
}
