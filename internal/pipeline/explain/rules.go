package explain

import (
	"fmt"
	"strings"

	"example.com/piezo/rules"
)

// manyRules is how many misses are shown one by one.
const manyRules = 30

func (p *Page) rules(verdicts []rules.RuleVerdict, all bool) {
	var applied, missed []entry
	for _, v := range verdicts {
		row := entry{v.Name, v.Reasons}
		if v.MatchesAll && len(row.Lines) == 0 {
			row.Lines = []string{"matches every machine"}
		}
		if v.Matched {
			applied = append(applied, row)
		} else {
			missed = append(missed, row)
		}
	}
	if len(missed) > 0 {
		p.Heading("Rules that miss")
		shown := missed
		if !all && len(missed) > manyRules {
			shown = byFact(missed)
		}
		p.entries(shown)
		if len(shown) < len(missed) {
			p.Line("  ", `("piezo plan --all" shows each of these by itself)`)
		}
	}
	if len(applied) > 0 {
		p.Heading("Rules that apply")
		p.entries(applied)
	}
}

// byFact folds rules that miss on the same fact, which a reason starts with, into one row.
func byFact(missed []entry) []entry {
	fact := func(row entry) string {
		name, _, _ := strings.Cut(join(" ", row.Lines...), " ")
		return strings.TrimSuffix(name, ":")
	}
	var rows []entry
	for _, group := range groupBy(missed, fact) {
		if len(group) <= 3 {
			rows = append(rows, group...)
			continue
		}
		names := make([]string, len(group))
		for i, row := range group {
			names[i] = row.Name
		}
		rows = append(rows, entry{Count(len(group), "rule"), []string{
			fmt.Sprintf("miss on %s: %s", fact(group[0]), Some(names, 3)),
			fmt.Sprintf("as %s does: %s", names[0], join("; ", group[0].Lines...)),
		}})
	}
	return rows
}

// groupBy keeps the order in which each key first appears.
func groupBy[T any](items []T, key func(T) string) [][]T {
	var groups [][]T
	index := map[string]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := index[k]; !seen {
			index[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}
