package rules

import (
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/guard"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules/internal/inventory"
	"example.com/piezo/rules/internal/match"
)

// A rule with the key retire must name the machines that it erases. This file holds it to that.

func (s *retireSpec) validate(d *decoder) {
	if yamldoc.IsNull(s.node) {
		d.Fail(s.node, "retire has no value; write {} for its defaults, or remove the key")
	}
}

func (l *layer) retire() *retireSpec {
	if l.spec == nil {
		return nil
	}
	return l.spec.Retire
}

// erasedFacts are the facts of a disk that erasing changes.
var erasedFacts = []string{"content", "fs_type", "fs_label", "fs_uuid", "table", "table_uuid", "partitions", "stamp", "unbooted", "busy"}

func (l *loader) checkRetireRules() {
	isColumn := func(name string) bool {
		return l.inventory != nil && inventory.IsVar(name) && slices.Contains(l.inventory.Columns, name)
	}
	for _, rule := range l.rules {
		spec := rule.retire()
		if spec == nil {
			continue
		}
		l.retireRules = append(l.retireRules, rule)
		if rule.repository.deniedBy(mayRetire) != nil {
			l.Problems = append(l.Problems, notAllowed(rule, mayRetire, spec.pos, "retires machines"))
		}
		naming, ok := rule.spec.Match.Naming(isColumn)
		if rule.naming = naming; !ok && guard.On(guard.RetireNamesMachines) && !rule.matchIsBroken() && !l.machinesUnreadable {
			l.Problems.Add(problem.Invalid, spec.pos, "%s would retire machines that it does not name; its match must compare system.serial, system.uuid, "+
				"the mac of a port, or a column of machines.csv with a plain value, as in vars.state: retired", rule)
		}
		for _, use := range rule.spec.Match.Uses {
			if top, _, _ := strings.Cut(use.Name, "."); use.Of != match.Machine && slices.Contains(erasedFacts, top) {
				l.Problems.Add(problem.Invalid, use.Pos, "%s tests %s, which erasing changes, so the machine could be installed again afterwards; remove this condition", rule, use.Name)
			}
		}
	}
}

// names reports whether a retire rule names the machine by an id of its own or by a cell of its row.
func (f *Fleet) names(rule *layer, facts *inspect.Facts, row *inventory.Row) bool {
	return rule.naming.Holds(f.ownValues(facts, row))
}

// mayName is names for assumed facts, which may lack some of the ids that the rule tests.
func (f *Fleet) mayName(rule *layer, facts *inspect.Facts, row *inventory.Row) bool {
	own := f.ownValues(facts, row)
	known, _ := rule.naming.Answerable(facts.Source, match.Machine, own)
	return !rule.naming.Empty() && rule.naming.Holds(own) || !known.Empty() && known.Holds(own)
}

func (f *Fleet) ownValues(facts *inspect.Facts, row *inventory.Row) *match.Subject {
	return match.NewMachine(f.inventory.WithoutSharedIDs(facts)).WithVars(func(path string) []string {
		if row == nil {
			return nil
		}
		if cell, ok := row.Vars()[strings.TrimPrefix(path, "vars.")]; ok {
			return varTexts(cell)
		}
		return nil
	})
}

func anyRetires(rules []*layer) bool {
	return slices.ContainsFunc(rules, func(rule *layer) bool { return rule.Retires })
}

// retiresButForDisks returns a retire rule whose conditions hold, apart from those on disks, or nil.
func (f *Fleet) retiresButForDisks(machine *match.Subject) *layer {
	for _, rule := range f.retireRules {
		if !rule.naming.Empty() && rule.spec.Match.WithoutDisks().Holds(machine) {
			return rule
		}
	}
	return nil
}

// warnOfMissedRetirement is for a machine that no retire rule matches. It may only have lost a disk that the rule names.
func (f *Fleet) warnOfMissedRetirement(m *machine) (problems problem.List) {
	if rule := f.retiresButForDisks(m.subject); rule != nil && !m.facts.Assumed() {
		problems.Add(problem.Advice, rule.spec.Match.pos, "%s names this machine, but does NOT retire it: %s", rule, strings.Join(rule.spec.Match.Reasons(m.subject), "; "))
	}
	return problems
}

// RowsToRetire returns the rows of machines.csv that a retire rule names. It needs no
// facts, so it includes a machine that the rule's conditions on hardware would leave out.
func (f *Fleet) RowsToRetire() []Pos {
	if f.inventory == nil || len(f.retireRules) == 0 {
		return nil
	}
	var rows []Pos
	for _, row := range f.inventory.Rows {
		facts := f.Row(row.Pos()).Facts()
		if slices.ContainsFunc(f.retireRules, func(rule *layer) bool { return f.mayName(rule, facts, row) }) && f.Decide(facts).Retirement != nil {
			rows = append(rows, row.Pos())
		}
	}
	return rows
}
