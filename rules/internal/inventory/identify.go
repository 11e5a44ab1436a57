package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/ident"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/table"
	"example.com/piezo/rules/internal/scalar"
)

// idsOf uses the board and chassis serials only if the system has no serial,
// because the chassis serial of a blade may be another machine's system serial.
func idsOf(facts *inspect.Facts) ids {
	serials := normalize(serialKey, facts.System.Serial)
	if serials == nil {
		serials = normalize(serialKey, facts.System.BoardSerial, facts.System.ChassisSerial)
	}
	return ids{serials, normalize(ident.UUIDKey, facts.System.UUID), normalize(ident.MACKey, MachineIDs(facts).MACs...)}
}

// Identify finds the machine's row. Having no row is a problem unless allowUnlisted is set.
func (inv *Inventory) Identify(facts *inspect.Facts, allowUnlisted bool) (*Row, problem.List) {
	if row := inv.bySampleUUID[facts.System.UUID]; row != nil && facts.Source == inspect.SourceSample {
		return row, nil
	}
	have := idsOf(facts)
	var fits, shared []*Row
	var foundBy []string
	for kind, keys := range have {
		for _, key := range keys {
			switch rows := inv.byID[kind][key]; {
			case len(rows) > 1:
				shared = append(shared, rows[:2]...)
			case len(rows) == 1 && !slices.Contains(fits, rows[0]):
				fits, foundBy = append(fits, rows[0]), append(foundBy, table.IDs[kind])
			}
		}
	}
	var problems problem.List
	switch {
	case len(fits) > 1:
		problems.Add(problem.Unsafe, fits[0].Pos(), "this machine fits two rows, this one by %s and %s by %s; correct or remove one", foundBy[0], fits[1].Pos(), foundBy[1])
	case len(fits) == 1:
		return inv.confirm(*fits[0], foundBy[0], have, facts)
	case !allowUnlisted:
		hint, remedy := inv.likelyRow(facts, have), "add one"
		if hint != "" {
			remedy = "give the machine a row with one of its own ids"
		}
		problems.Add(problem.Unknown, problem.Pos{File: inv.File}, "no row names this machine (%s)%s; %s", Describe(facts), hint, remedy)
	case slices.ContainsFunc(shared, func(row *Row) bool { return !inv.hasUniqueID(row) }):
		// One of these rows was meant for this machine, so it must not be installed as an unlisted one.
		problems.Add(problem.Unsafe, shared[0].Pos(), "this machine fits the rows in lines %s, which have the same id; add a mac or uuid, or remove a row", inv.linesSharing(have))
	default:
		// Without its row the machine would lack the row's vars, which may name a protected disk.
		if row, why := inv.damagedRow(have); row != nil {
			problems.Add(problem.Unsafe, row.Pos(), "this row was probably meant for this machine (%s): it %s; correct the row", Describe(facts), why)
		} else if hint := inv.likelyRow(facts, ids{}); hint != "" && inv.linesSharing(have) == "" {
			problems.Add(problem.Advice, problem.Pos{File: inv.File}, "this machine is treated as unlisted%s", hint)
		}
	}
	return nil, problems
}

// confirm checks the rest of a row that one id has found. It works on a copy of the row.
func (inv *Inventory) confirm(row Row, foundBy string, have ids, facts *inspect.Facts) (*Row, problem.List) {
	var problems problem.List
	for kind, keys := range row.ids {
		keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return inv.isCommonID(kind, key, facts) })
		if len(keys) > 0 && len(have[kind]) > 0 && !overlap(keys, have[kind]) {
			problems.Add(problem.Unsafe, row.Pos(), "this row has the machine's %s but another %s (the machine has %s); correct the row",
				foundBy, table.IDs[kind], displayIDs(facts)[kind])
		}
	}
	if inv.byWas[strings.ToLower(row.Was)] > 1 || len(inv.byID[serialID][serialKey(row.Was)]) > 1 {
		problems.Add(problem.Advice, row.Pos(), "the was column is ignored, because several rows have the id %s; give the old board's serial or UUID", scalar.Quote(row.Was))
		row.Was = ""
	}
	return &row, problems
}

// isCommonID reports whether the machine has this id in common with others: the
// MAC address of its BMC, or a chassis serial. Such an id does not contradict a row.
func (inv *Inventory) isCommonID(kind int, key string, facts *inspect.Facts) bool {
	if kind == macID {
		return slices.ContainsFunc(facts.NICs, func(nic inspect.NIC) bool { return nic.BMC && ident.MACKey(nic.MAC) == key })
	}
	return kind == serialID && key == serialKey(facts.System.ChassisSerial) && len(inv.byID[kind][key]) > 1
}

// WithoutSharedIDs returns a copy of the facts without the ids that several rows have, and without
// the port to the BMC, whose address can be the same in every machine of a model. The inventory may be nil.
func (inv *Inventory) WithoutSharedIDs(facts *inspect.Facts) *inspect.Facts {
	shared := func(kind int, key string) bool { return inv != nil && len(inv.byID[kind][key]) > 1 }
	own := *facts
	for _, serial := range []*string{&own.System.Serial, &own.System.BoardSerial} {
		if shared(serialID, serialKey(*serial)) {
			*serial = ""
		}
	}
	if shared(uuidID, ident.UUIDKey(own.System.UUID)) {
		own.System.UUID = ""
	}
	own.NICs = slices.DeleteFunc(slices.Clone(own.NICs), func(nic inspect.NIC) bool { return nic.BMC || shared(macID, ident.MACKey(nic.MAC)) })
	return &own
}

// WithoutOtherPorts returns a copy of the facts with only the ports whose MAC address the row has.
func (r *Row) WithoutOtherPorts(facts *inspect.Facts) *inspect.Facts {
	own := *facts
	own.NICs = slices.DeleteFunc(slices.Clone(own.NICs), func(nic inspect.NIC) bool { return !slices.Contains(r.ids[macID], ident.MACKey(nic.MAC)) })
	return &own
}

// HasSerialOrUUIDOf reports whether the row, and no other, has the machine's serial or UUID. The row may be nil.
func (r *Row) HasSerialOrUUIDOf(facts *inspect.Facts) bool {
	have := idsOf(facts)
	return r != nil && slices.ContainsFunc([]int{serialID, uuidID}, func(kind int) bool {
		return slices.ContainsFunc(r.ids[kind], func(key string) bool {
			return slices.Contains(have[kind], key) && len(r.inventory.byID[kind][key]) == 1
		})
	})
}

func displayIDs(facts *inspect.Facts) [idKinds]string {
	return [...]string{facts.Serial(), facts.System.UUID, scalar.List(MachineIDs(facts).MACs)}
}

// Describe lists a machine's ids for a message.
func Describe(facts *inspect.Facts) string {
	var parts []string
	for kind, id := range displayIDs(facts) {
		if id != "" {
			parts = append(parts, table.IDs[kind]+" "+id)
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "it reports no serial, UUID or MAC")
}

// likelyRow describes a row that was probably meant for the machine. It is only a hint.
func (inv *Inventory) likelyRow(facts *inspect.Facts, have ids) string {
	if lines := inv.linesSharing(have); lines != "" {
		return fmt.Sprintf(": lines %s share its id, and a shared id cannot identify a machine", lines)
	}
	if row, why := inv.damagedRow(have); row != nil {
		return fmt.Sprintf(": line %d %s", row.line, why)
	}
	for _, other := range [][2]string{{"board", facts.System.BoardSerial}, {"chassis", facts.System.ChassisSerial}} {
		if rows := inv.byID[serialID][serialKey(other[1])]; len(rows) > 0 {
			return fmt.Sprintf(": line %d has its %s's serial, which is used only if the system has no serial", rows[0].line, other[0])
		}
	}
	return ""
}

// damagedRow finds a row that has the machine's serial as a spreadsheet leaves it.
func (inv *Inventory) damagedRow(have ids) (row *Row, why string) {
	for _, serial := range have[serialID] {
		number := strings.TrimLeft(serial, "0")
		for _, damage := range [][2]string{
			{number, "has its serial without the leading zeros, which spreadsheets remove"},
			{number + ".0", "has its serial as a decimal number"},
			{scalar.CutDigits(number), "has its serial cut to 15 digits, as spreadsheets do with numbers"},
		} {
			if rows := inv.byID[serialID][damage[0]]; len(rows) > 0 && damage[0] != serial {
				return rows[0], damage[1]
			}
		}
	}
	return nil, ""
}
