package diff

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"example.com/piezo/install"
	"example.com/piezo/rules"
)

// retiring completes the outcome for a machine that a retire rule matches after the change.
func (o outcome) retiring(old, next *install.Plan) outcome {
	if sameRetirement(old, next) {
		if o.stillRefused = next.RetireRefused; next.Action == rules.Retire && !next.Retired() {
			o.note = stillToRetire
		}
		return o
	}
	problems := next.Problems // its warnings name the disks that are not erased
	if next.Action == rules.Retire {
		o.effect, o.machine.Writes = Retire, writes(next, inUse)
		if len(next.Writes) == 0 && next.Decision.Installed == nil && next.Retire.Scope == rules.StampedDisks {
			o.machine.Writes = unknownDisks
		}
	} else {
		o.effect, problems = Refuse, withPrefix("retiring is refused: ", newErrors(&install.Plan{}, next))
	}
	o.exact = newDetails(o.machine.Writes, nil, problems, nil)
	o.generic = o.exact // no placeholders: a reviewer must see each disk
	return o
}

func sameRetirement(old, next *install.Plan) bool {
	a, b := old.Decision.Retirement, next.Decision.Retirement
	if a == nil || old.Action != next.Action {
		return false
	}
	disksKnown := next.Decision.Installed != nil && !next.Decision.Facts.Assumed()
	return a.Scope == b.Scope && a.Method == b.Method && maps.Equal(effectsByDisk(old), effectsByDisk(next)) && (disksKnown || a.SameTerms(b))
}

var unknownDisks = []Write{{
	Disk: "unknown", Kind: "there are no facts from after its install", Erases: true, Effects: []string{"record the machine to see its disks"},
	holds: "the disks that the retire rule covers", retires: true,
}}

// changedRetireRules names the retire rules whose files have changed. Such a rule can name a machine that the diff does not know.
func (c *comparison) changedRetireRules() (names []string) {
	for _, rule := range c.after.Fleet.RuleList() {
		read := func(fleet *rules.Fleet) []byte {
			data, _ := os.ReadFile(filepath.Join(fleet.Dir, rule.Pos.File)) // a new file differs from none
			return data
		}
		if rule.Retires && !bytes.Equal(read(c.before.Fleet), read(c.after.Fleet)) {
			names = append(names, fmt.Sprintf("%s (%s)", rule.Name, rule.Pos))
		}
	}
	return names
}

// retireRows reports the rows without facts that the fleet retires, and returns the others.
func (c *comparison) retireRows(rows []rules.Pos) []rules.Pos {
	retiring := c.after.Fleet.RowsToRetire()
	return slices.DeleteFunc(rows, func(pos rules.Pos) bool {
		if !slices.Contains(retiring, pos) {
			return false
		}
		row := c.after.Fleet.Row(pos)
		o := outcome{machine: Machine{Row: pos.String(), Hostname: cmp.Or(row.Hostname, row.Serial), Action: rules.Retire}, note: stillToRetire}
		if facts := row.Facts(); !sameRetirement(c.before.plan(facts), c.after.plan(facts)) {
			o.effect, o.note, o.machine.Writes = Retire, "", unknownDisks
			o.exact = newDetails(unknownDisks, nil, nil, nil)
			o.generic = o.exact
		}
		c.collect(o)
		return true
	})
}
