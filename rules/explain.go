package rules

import (
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
)

// An Explanation gives the reasons behind a decision. Reasons are short plain phrases.
type Explanation struct {
	Rules []RuleVerdict // those that apply in layer order, then the others by name
	Disks []DiskVerdict // in physical order
	NICs  []NICVerdict  // in physical order
}

// RuleInfo describes a rule.
type RuleInfo struct {
	Name, Group string
	Pos         problem.Pos
	// MatchesAll is set on a rule with no conditions.
	MatchesAll bool
}

// A RuleVerdict has the facts that made a rule match, or those that made it miss.
type RuleVerdict struct {
	RuleInfo
	Matched bool
	Reasons []string
}

// A DiskVerdict says why a disk was taken for a role, or why it was passed over.
type DiskVerdict struct {
	Disk    inspect.Disk
	Role    string // empty if passed over
	Reasons []string
}

// A NICVerdict says the same of a port.
type NICVerdict struct {
	NIC     inspect.NIC
	Role    string
	Reasons []string
}

// Explain gives the reasons behind the decision.
func (d *Decision) Explain() Explanation {
	var e Explanation
	s := d.scope
	others := slices.DeleteFunc(slices.Clone(d.Fleet.rules), func(rule *layer) bool { return slices.Contains(d.layers, rule) })
	for i, rule := range slices.Concat(d.layers[len(d.layers)-len(d.Rules):], others) {
		e.Rules = append(e.Rules, RuleVerdict{rule.RuleInfo, i < len(d.Rules), rule.spec.Match.match.reasons(s.subject)})
	}
	if s.layers == nil { // no role was tried, but the hardware is still worth showing
		s = newScope(s.machine, nil)
		s.offerDisks()
		s.offerNICs()
	}
	for i, it := range s.disks.items {
		e.Disks = append(e.Disks, DiskVerdict{s.facts.Disks[i], it.role, it.reasons()})
	}
	for i, it := range s.nics.items {
		e.NICs = append(e.NICs, NICVerdict{s.facts.NICs[i], it.role, it.reasons()})
	}
	return e
}
