package rules

import (
	"example.com/piezo/inspect"
	"example.com/piezo/internal/problem"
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
