package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/inventory"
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

// retiringIDs finds the ids by which a machine is retired, by removing each in turn.
func retiringIDs(d *rules.Decision) []inventory.ID {
	if d.Retirement == nil {
		return nil
	}
	return slices.DeleteFunc(inventory.HardwareIDs(d.Facts), func(id inventory.ID) bool {
		facts := *d.Facts
		switch id.Kind {
		case "serial":
			facts.System.Serial = ""
		case "board serial":
			facts.System.BoardSerial = ""
		case "UUID":
			facts.System.UUID = ""
		default:
			facts.NICs = slices.DeleteFunc(slices.Clone(facts.NICs), func(nic inspect.NIC) bool { return nic.MAC == id.Value })
		}
		changed := d.Fleet.Decide(&facts)
		return changed.Retirement != nil || changed.Row != d.Row
	})
}
