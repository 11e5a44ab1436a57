package match

import (
	"slices"
	"strings"
)

// Naming returns the part of a match that names machines: the conditions that compare
// an id, or a var that isColumn accepts, with plain values. It reports false if
// a machine can match without meeting such a condition.
func (m Match) Naming(isColumn func(name string) bool) (Match, bool) {
	conditions := m.conditions.naming(func(list, f *fact) bool {
		if list != nil {
			return list.name == "nics" && f.name == "mac"
		}
		column, isVar := strings.CutPrefix(f.name, "vars.")
		// The machines in one chassis share its serial, so that is not among these.
		return isVar && isColumn(column) || slices.Contains([]string{"system.serial", "system.board_serial", "system.uuid"}, f.name)
	}, nil)
	return Match{conditions: conditions}, conditions != nil
}

// WithoutDisks returns a match on machines without its conditions on their disks.
func (m Match) WithoutDisks() Match {
	return Match{conditions: slices.DeleteFunc(slices.Clone(m.conditions), func(c condition) bool {
		count, ok := c.(countCondition)
		return ok && count.list.name == "disks"
	})}
}

// WithoutVars returns a match on machines without the conditions that test a var.
func (m Match) WithoutVars() Match {
	return Match{conditions: slices.DeleteFunc(slices.Clone(m.conditions), testsVar)}
}

func testsVar(c condition) bool {
	switch c := c.(type) {
	case factCondition:
		return c.fact.kind == kindVar
	case anyOf:
		return slices.ContainsFunc(slices.Concat(c...), testsVar)
	}
	return false
}

// NamesDiskID reports whether a match on disks, or on a machine's disks, has this disk's serial or WWN as a plain value.
func (m Match) NamesDiskID(disk *Subject) bool {
	return m.conditions.naming(func(_, f *fact) bool { return f == Disk.facts["serial"] || f == Disk.facts["wwn"] }, nil).anyHolds(disk)
}

func (m allOf) naming(names func(list, f *fact) bool, list *fact) (kept allOf) {
	for _, c := range m {
		switch c := c.(type) {
		case factCondition:
			if names(list, c.fact) && plainKeys(c.want) != nil {
				kept = append(kept, c)
			}
		case countCondition:
			if where := c.where.naming(names, c.list); where != nil && list == nil && !c.count.has(0) {
				kept = append(kept, countCondition{c.list, where, atLeastOne})
			}
		case anyOf:
			alternatives := make(anyOf, len(c))
			for i, alternative := range c {
				alternatives[i] = alternative.naming(names, list)
			}
			if !slices.ContainsFunc(alternatives, func(m allOf) bool { return m == nil }) {
				kept = append(kept, alternatives)
			}
		}
	}
	return kept
}

// anyHolds tests the disk against each comparison of a fact, however they are combined.
func (m allOf) anyHolds(disk *Subject) bool {
	return slices.ContainsFunc(m, func(c condition) bool {
		switch c := c.(type) {
		case countCondition:
			return c.where.anyHolds(disk)
		case anyOf:
			return slices.ContainsFunc(c, func(m allOf) bool { return m.anyHolds(disk) })
		}
		return c.holds(disk)
	})
}
