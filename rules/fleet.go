package rules

import (
	"errors"
	"slices"

	"example.com/piezo/internal/text/problem"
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
	Problems problem.List

	own           *party
	defaults      []*layer // the fleet's own first
	rules         []*layer // by name
	groups        []group  // by name
	machines      *machines
	allowUnlisted bool
	mentions      mentions
}

// Unreachable stands for a fleet that could not be fetched. It still keeps the
// machines that were installed from that source.
func Unreachable(source string, err error) *Fleet {
	p := problem.New(problem.Failed, problem.Pos{}, "%v", err)
	errors.As(err, &p)
	return &Fleet{Checkout: Checkout{Source: source}, Problems: problem.List{p}}
}

// RuleList describes every rule, by name.
func (f *Fleet) RuleList() []RuleInfo {
	infos := make([]RuleInfo, len(f.rules))
	for i, rule := range f.rules {
		infos[i] = rule.RuleInfo
	}
	return infos
}

// Rows has the place of every row of machines.csv.
func (f *Fleet) Rows() []problem.Pos {
	if f.machines == nil {
		return nil
	}
	rows := make([]problem.Pos, len(f.machines.rows))
	for i := range rows {
		rows[i] = f.machines.pos(i)
	}
	return rows
}

// Columns has the names of machines.csv's columns, and its separator. There are none without that file.
func (f *Fleet) Columns() (names []string, separator rune) {
	if f.machines == nil || f.machines.table == nil {
		return nil, ','
	}
	return slices.Clone(f.machines.table.Columns), f.machines.table.Comma
}

// Inputs has every file that a layer names outright, not through a template action.
func (f *Fleet) Inputs() (templates, machineConfigs, bases, pools []Input) {
	for _, l := range slices.Concat(f.defaults, f.rules) {
		add := func(list *[]Input, v *value[fleetPath]) {
			if v != nil && v.ok {
				*list = append(*list, l.input(v.val, v.pos))
			}
		}
		for i := range l.Templates {
			add(&templates, &l.Templates[i])
		}
		for i := range l.MachineConfigs {
			add(&machineConfigs, &l.MachineConfigs[i])
		}
		add(&bases, l.Base)
		add(&pools, l.Pool)
	}
	return templates, machineConfigs, bases, pools
}
