package rules

import (
	"fmt"
	"slices"
	"strings"
)

// A condition is one entry of a match.
type condition interface {
	holds(s *subject) bool
	// explain says what was found, and if that is a miss, what was wanted.
	explain(s *subject) string
}

// A match holds if all its conditions do.
type match []condition

func (m match) holds(s *subject) bool {
	for _, c := range m {
		if !c.holds(s) {
			return false
		}
	}
	return true
}

// reasons has the conditions that missed or, if none did, all of them.
func (m match) reasons(s *subject) []string {
	held := m.holds(s)
	var reasons []string
	for _, c := range m {
		if c.holds(s) == held {
			reasons = append(reasons, c.explain(s))
		}
	}
	return reasons
}

func (m match) explain(s *subject) string { return strings.Join(m.reasons(s), ", ") }

type factCondition struct {
	fact *fact
	want matcher
}

func (c factCondition) holds(s *subject) bool { return c.want.holds(s.atoms(c.fact)) }

func (c factCondition) explain(s *subject) string {
	found := c.fact.name + " is " + c.fact.show(s.atoms(c.fact))
	if c.holds(s) {
		return found
	}
	return found + ", wanted " + c.want.String()
}

type anyCondition []match

func (a anyCondition) holds(s *subject) bool {
	return slices.ContainsFunc(a, func(m match) bool { return m.holds(s) })
}

func (a anyCondition) explain(s *subject) string {
	var misses []string
	for _, m := range a {
		if m.holds(s) {
			return m.explain(s)
		}
		misses = append(misses, m.explain(s))
	}
	return "no alternative fits: " + strings.Join(misses, "; ")
}

// A countCondition counts the disks, ports or devices that match.
type countCondition struct {
	list  *fact
	match match
	count count
}

// candidates leaves out what comes and goes with the way a machine is booted:
// the live medium, empty slots and the BMC's port, unless the match asks about them.
func (c countCondition) candidates(s *subject) []*subject {
	var items []*subject
	for _, item := range s.read(c.list).items {
		is := func(name, value string) bool {
			f := c.list.items.facts[name]
			return f != nil && slices.ContainsFunc(item.atoms(f), func(a atom) bool { return a.text == value })
		}
		transient := is("live", "true") && !c.match.mentions("live") || is("bmc", "true") && !c.match.mentions("bmc")
		if !transient && !is("size", "0") {
			items = append(items, item)
		}
	}
	return items
}

func (c countCondition) tally(s *subject) (hits int, misses []*subject) {
	for _, item := range c.candidates(s) {
		if c.match.holds(item) {
			hits++
		} else {
			misses = append(misses, item)
		}
	}
	return hits, misses
}

func (c countCondition) holds(s *subject) bool {
	hits, _ := c.tally(s)
	return c.count.has(float64(hits))
}

func (c countCondition) explain(s *subject) string {
	hits, misses := c.tally(s)
	found := fmt.Sprintf("%s: %d of %d match", c.list.name, hits, hits+len(misses))
	if c.holds(s) {
		return found
	}
	found += ", wanted " + c.count.typed
	if len(misses) == 0 || float64(hits) > c.count.high {
		return found
	}
	// The nearest miss is the one that the author most likely meant.
	nearest := slices.MinFunc(misses, func(a, b *subject) int { return len(c.match.reasons(a)) - len(c.match.reasons(b)) })
	return fmt.Sprintf("%s (%s: %s)", found, nearest.value.Field(0), c.match.reasons(nearest)[0])
}

func (m match) mentions(name string) bool {
	return slices.ContainsFunc(m, func(c condition) bool {
		switch c := c.(type) {
		case factCondition:
			return c.fact.name == name
		case anyCondition:
			return slices.ContainsFunc(c, func(m match) bool { return m.mentions(name) })
		}
		return false
	})
}
