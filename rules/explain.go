package rules

import (
	"slices"

	"example.com/piezo/inspect"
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
	Pos         Pos
	// MatchesAll is set on a rule with no conditions.
	MatchesAll bool
	// Retires is set on a rule that erases its machines.
	Retires bool
}

// A RuleVerdict has the facts that made a rule match, or those that made it fail.
type RuleVerdict struct {
	RuleInfo
	Matched bool
	Reasons []string
}

// A DiskVerdict says why a disk was taken for a role, or why it was skipped.
type DiskVerdict struct {
	Disk    inspect.Disk
	Role    string // empty if skipped
	Reasons []string
}

// A NICVerdict says why a port was taken for a role, or why it was skipped.
type NICVerdict struct {
	NIC     inspect.NIC
	Role    string
	Reasons []string
}

// Explain gives the reasons behind the decision. A decision does not keep them,
// so Explain evaluates the fleet's rules for the machine again.
func (d *Decision) Explain() Explanation { return d.Fleet.evaluate(d.Facts).explain() }

func (e *evaluation) explain() Explanation {
	var why Explanation
	r := e.resolver
	others := slices.DeleteFunc(slices.Clone(e.Fleet.rules), func(rule *layer) bool { return slices.Contains(e.layers, rule) })
	for i, rule := range slices.Concat(e.layers[len(e.layers)-len(e.Rules):], others) {
		why.Rules = append(why.Rules, RuleVerdict{rule.RuleInfo, i < len(e.Rules), rule.spec.Match.Reasons(r.subject)})
	}
	if r.layers == nil { // no role was tried, but the hardware is still worth showing
		r = newResolver(r.machine, nil)
		r.listDisks()
		r.listNICs()
	}
	for i, dev := range r.disks.devices {
		why.Disks = append(why.Disks, DiskVerdict{r.facts.Disks[i], dev.role, dev.reasons()})
	}
	for i, dev := range r.nics.devices {
		why.NICs = append(why.NICs, NICVerdict{r.facts.NICs[i], dev.role, dev.reasons()})
	}
	return why
}
