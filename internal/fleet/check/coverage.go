package check

import (
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// addUntested warns about rules and rows that apply to no recorded machine.
func (f *findings) addUntested(fleet *rules.Fleet, results []result) {
	if len(results) == 0 {
		f.addFleet(problem.New(problem.Advice, problem.Pos{},
			`no machine is recorded, so no rule was tested; save the output of "piezo inspect -o json" as facts/NAME.json`))
		return
	}
	matched, hasFacts := map[string]bool{}, map[problem.Pos]bool{}
	for _, res := range results {
		if !res.readable {
			return // the unreadable file could be for any rule or row
		}
		hasFacts[res.row] = true
		for _, name := range res.Rules {
			matched[name] = true
		}
	}
	for _, rule := range fleet.RuleList() {
		if !matched[rule.Name] {
			f.add(problem.New(problem.Advice, rule.Pos, `rule %q matches no recorded machine; run "piezo plan --facts FILE" to see why`, rule.Name))
		}
	}
	for _, row := range fleet.Rows() {
		if !hasFacts[row] {
			f.add(problem.New(problem.Advice, row, "no file in facts/ belongs to this row, so the row was not checked"))
		}
	}
}
