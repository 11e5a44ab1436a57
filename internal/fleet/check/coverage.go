package check

import (
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// addUntested warns about the rules that apply to no machine, and about the unchecked rows.
func (f *findings) addUntested(fleet *rules.Fleet, summaries []Summary, unchecked []problem.Pos) {
	if len(summaries) == 0 {
		f.addFleet(problem.New(problem.Advice, problem.Pos{},
			`no machine is recorded, so no rule was tested; save the output of "piezo inspect -o json" as facts/NAME.json`))
		return
	}
	matched := map[string]bool{}
	for _, s := range summaries {
		if !s.planned {
			return // the unreadable file could be for any rule or row
		}
		for _, name := range s.Rules {
			matched[name] = true
		}
	}
	for _, rule := range fleet.RuleList() {
		if !matched[rule.Name] {
			f.add(problem.New(problem.Advice, rule.Pos, `rule %q matches no recorded machine or sample; run "piezo plan --machine NAME" to see why`, rule.Name))
		}
	}
	for _, row := range unchecked {
		f.add(problem.New(problem.Advice, row, "no file in facts/ belongs to this row, so the row was not checked"))
	}
}
