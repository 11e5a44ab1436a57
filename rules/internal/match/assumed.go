package match

import (
	"slices"
	"strings"

	"example.com/piezo/inspect"
)

// Assumed facts have made-up values for these, or the values of another machine.
var (
	unitFactsOfDisks = []string{"serial", "wwn", "wwid", "path", "links"}
	unitFactsOfNICs  = []string{"mac", "addresses", "lldp"}
)

// Answerable returns the match without the conditions that assumed facts cannot answer
// for these subjects, and the names of the facts that those conditions need.
func (m Match) Answerable(source string, c *Catalog, subjects ...*Subject) (Match, []string) {
	var unknown []string
	m.conditions = slices.DeleteFunc(slices.Clone(m.conditions), func(one condition) bool {
		names := unknownFacts(one, source, c, subjects)
		unknown = append(unknown, names...)
		return len(names) > 0
	})
	slices.Sort(unknown)
	return m, slices.Compact(unknown)
}

func unknownFacts(one condition, source string, c *Catalog, subjects []*Subject) (names []string) {
	switch one := one.(type) {
	case factCondition:
		if isUnknown(one.fact, source, c, subjects) {
			names = append(names, one.fact.name)
		}
	case anyOf:
		for _, inner := range slices.Concat(one...) {
			names = append(names, unknownFacts(inner, source, c, subjects)...)
		}
	case countCondition:
		var items []*Subject
		for _, s := range subjects {
			items = append(items, s.read(one.list).items...)
		}
		if len(items) == 0 && source == inspect.SourceBMC {
			return []string{one.list.name}
		}
		for _, inner := range one.where {
			names = append(names, unknownFacts(inner, source, one.list.items, items)...)
		}
	}
	return names
}

func isUnknown(f *fact, source string, c *Catalog, subjects []*Subject) bool {
	top, _, _ := strings.Cut(f.name, ".")
	switch {
	case f.kind == kindVar:
		return false
	case source != inspect.SourceBMC:
		return c == Disk && slices.Contains(unitFactsOfDisks, top) || c == NIC && slices.Contains(unitFactsOfNICs, top)
	case c != Machine && (top == "name" || top == "path"):
		return true // a BMC does not know the names that Linux will use
	case f.name == "firmware.secure_boot":
		// In facts, false also stands for "not reported".
		return slices.ContainsFunc(subjects, func(s *Subject) bool { return !s.data.FieldByIndex(f.index).Bool() })
	}
	// A BMC reports only some facts, so an absent one may still exist.
	return slices.ContainsFunc(subjects, func(s *Subject) bool { return len(s.values(f)) == 0 })
}
