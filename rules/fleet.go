package rules

import (
	"errors"
	"slices"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules/internal/inventory"
	"example.com/piezo/rules/internal/match"
)

// A Checkout is a fleet's folder and where it came from.
type Checkout struct {
	Dir     string
	Source  string // as the user named it, without credentials
	Commit  string // empty if unknown
	Fetched bool   // it came from a server or boot media, so it may not name folders outside itself
}

// A Fleet is a loaded repository. It is safe for concurrent use.
type Fleet struct {
	Checkout
	Name     string
	Problems Problems

	own         *repository
	defaults    []*layer             // the fleet's own first
	rules       []*layer             // by name
	retireRules []*layer             // those of rules that have the key retire
	index       *match.Index         // of the rules' matches
	groups      map[string][]*layer  // a machine must match exactly one rule of each
	inventory   *inventory.Inventory // nil without a usable machines.csv
	// machinesUnreadable is set if machines.csv exists but has no usable header. Errors about missing vars would then mislead.
	machinesUnreadable bool
	allowUnlisted      bool
	samples            *value[fleetPath]
	slow               slowFacts
	skipped            Problems
}

// SkippedIncludes returns a warning for each optional include that does not exist.
// They are not among the Problems, because a machine has no reason to show them.
func (f *Fleet) SkippedIncludes() Problems { return slices.Clone(f.skipped) }

// Unreachable returns a stand-in for a fleet that could not be fetched. It still keeps the
// machines that were installed from that source.
func Unreachable(source string, err error) *Fleet {
	p := problem.New(problem.Failed, problem.Pos{}, "%v", err)
	errors.As(err, &p)
	return &Fleet{Checkout: Checkout{Source: source}, Problems: Problems{p}}
}

// RuleList describes every rule, by name.
func (f *Fleet) RuleList() []RuleInfo {
	infos := make([]RuleInfo, len(f.rules))
	for i, rule := range f.rules {
		infos[i] = rule.RuleInfo
	}
	return infos
}

// Rows returns the position of every row of machines.csv.
func (f *Fleet) Rows() []Pos {
	if f.inventory == nil {
		return nil
	}
	rows := make([]Pos, len(f.inventory.Rows))
	for i, row := range f.inventory.Rows {
		rows[i] = row.Pos()
	}
	return rows
}

// Columns returns the names of machines.csv's columns, and its separator. There are none without that file.
func (f *Fleet) Columns() (names []string, separator rune) {
	if f.inventory == nil {
		return nil, ','
	}
	return slices.Clone(f.inventory.Columns), f.inventory.Separator
}
