package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/piezo/rules"
)

// ToRetire names every machine that the checked fleet may retire, whether or not it has facts.
func (r *Report) ToRetire(fleet *rules.Fleet) (names []string) {
	var rows []string
	for _, pos := range fleet.RowsToRetire() {
		row := fleet.Row(pos)
		rows, names = append(rows, pos.String()), append(names, fmt.Sprintf("%s (%s)", cmp.Or(row.Hostname, row.Serial, row.UUID, strings.Join(row.MACs, " ")), pos))
	}
	for _, m := range r.Machines {
		if m.Action == rules.Retire && !slices.Contains(rows, m.Row) {
			names = append(names, cmp.Or(m.Hostname, m.File))
		}
	}
	for _, rule := range fleet.RuleList() {
		if rule.Retires {
			names = append(names, fmt.Sprintf("any machine that matches the rule %q (%s)", rule.Name, rule.Pos))
		}
	}
	return names
}
