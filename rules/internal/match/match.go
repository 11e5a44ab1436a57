// Package match tests a machine, a disk or a port against the conditions in a
// rule, and explains the result. Start with [Compile] and [NewMachine].
package match

import (
	"fmt"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
)

// A Match is a compiled set of conditions. The zero value matches everything.
type Match struct {
	conditions allOf
	excludes   bool // a value that fits can make it fail: it has a "not", or a count with an upper limit
	Uses       []Use
	IDs        []ID // those that are not under "not"
	Broken     bool // an invalid condition was left out, so it may match too much
}

// A Use is a place where a match tests a fact or a var.
type Use struct {
	Of   *Catalog
	Name string
	Pos  problem.Pos
}

// Holds reports whether the subject meets every condition.
func (m Match) Holds(s *Subject) bool { return m.conditions.holds(s) }

// Reasons explains the conditions that failed or, if none did, all of them.
func (m Match) Reasons(s *Subject) []string { return m.conditions.reasons(s) }

// Explain returns the reasons as one phrase.
func (m Match) Explain(s *Subject) string { return m.conditions.explain(s) }

// Empty reports whether the match has no conditions.
func (m Match) Empty() bool { return len(m.conditions) == 0 }

// A condition is one key of a match.
type condition interface {
	holds(s *Subject) bool
	// explain says what was found and, if the condition fails, what was wanted.
	explain(s *Subject) string
}

// allOf holds if all its conditions do.
type allOf []condition

func (m allOf) holds(s *Subject) bool {
	for _, c := range m {
		if !c.holds(s) {
			return false
		}
	}
	return true
}

func (m allOf) reasons(s *Subject) []string {
	held := m.holds(s)
	var reasons []string
	for _, c := range m {
		if c.holds(s) == held {
			reasons = append(reasons, c.explain(s))
		}
	}
	return reasons
}

func (m allOf) explain(s *Subject) string { return strings.Join(m.reasons(s), ", ") }

type factCondition struct {
	fact *fact
	want matcher
}

func (c factCondition) holds(s *Subject) bool { return c.want.holds(s.values(c.fact)) }

func (c factCondition) explain(s *Subject) string {
	found := c.fact.name + " is " + c.fact.format(s.values(c.fact))
	if c.holds(s) {
		return found
	}
	return found + ", wanted " + c.want.String()
}

type anyOf []allOf

func (a anyOf) holds(s *Subject) bool {
	return slices.ContainsFunc(a, func(m allOf) bool { return m.holds(s) })
}

func (a anyOf) explain(s *Subject) string {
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
	where allOf
	count Count
}

// skips leaves out the devices that depend on how the machine was booted: empty
// slots, and also the live medium and the BMC's port unless the match tests for them.
func (c countCondition) skips(item *Subject) bool {
	switch device := item.data.Addr().Interface().(type) {
	case *inspect.Disk:
		return device.Size == 0 || device.Live && !c.where.tests("live")
	case *inspect.NIC:
		return device.BMC && !c.where.tests("bmc")
	}
	return false
}

func (c countCondition) countMatches(s *Subject) (hits int, misses []*Subject) {
	for _, item := range s.read(c.list).items {
		switch {
		case c.skips(item):
		// A count that allows none is a limit, and must also see a signature that is on a partition.
		case c.where.holds(item) || c.count.has(0) && c.where.find(item) != nil:
			hits++
		default:
			misses = append(misses, item)
		}
	}
	return hits, misses
}

func (c countCondition) holds(s *Subject) bool {
	hits, _ := c.countMatches(s)
	return c.count.has(float64(hits))
}

func (c countCondition) explain(s *Subject) string {
	hits, misses := c.countMatches(s)
	found := fmt.Sprintf("%s: %d of %d match", c.list.name, hits, hits+len(misses))
	if c.holds(s) {
		return found
	}
	found += ", wanted " + c.count.Text
	if len(misses) == 0 || float64(hits) > c.count.Max {
		return found
	}
	// The nearest miss is the one that the author most likely meant.
	nearest := slices.MinFunc(misses, func(a, b *Subject) int { return len(c.where.reasons(a)) - len(c.where.reasons(b)) })
	return fmt.Sprintf("%s (%s: %s)", found, nearest.data.Field(0), c.where.reasons(nearest)[0])
}

func (m allOf) tests(name string) bool {
	return slices.ContainsFunc(m, func(c condition) bool {
		switch c := c.(type) {
		case factCondition:
			return c.fact.name == name
		case anyOf:
			return slices.ContainsFunc(c, func(m allOf) bool { return m.tests(name) })
		}
		return false
	})
}

// An ID is a serial, WWN, path or other plain value by which a match names one disk.
type ID struct {
	Text string // for messages: serial "ABC"
	Pos  problem.Pos
	test condition
}

// Fits reports whether the disk or one of its partitions has this id.
func (id ID) Fits(disk *Subject) bool {
	return allOf{id.test}.find(disk) != nil
}
