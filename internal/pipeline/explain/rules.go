package explain

import (
	"fmt"
	"strings"

	"example.com/piezo/rules"
)

// maxListedRules is the number of non-matching rules above which they are summarized.
const maxListedRules = 30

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
		p.Heading("Rules that do not match")
		shown := missed
		if !all && len(missed) > maxListedRules {
			shown = summarizeByFact(missed)
		}
		p.entries(shown)
		if len(shown) < len(missed) {
			p.Line("  ", `(run "piezo plan --all" to see each of these rules)`)
		}
	}
	if len(applied) > 0 {
		p.Heading("Rules that apply")
		p.entries(applied)
	}
}

// summarizeByFact merges rules that fail on the same fact into one row. A reason starts with the name of its fact.
func summarizeByFact(missed []entry) []entry {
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
			fmt.Sprintf("do not match on %s: %s", fact(group[0]), List(names, 3)),
			fmt.Sprintf("for example %s: %s", names[0], join("; ", group[0].Lines...)),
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
