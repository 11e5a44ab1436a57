package install

import (
	"slices"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/installtest"
	"example.com/piezo/rules"
)

func TestRetireRules(t *testing.T) {
	const byCell = "match: {vars.state: retired}\n"
	data := disk("sdb", "DATA", whole(xfs("data")))
	lun := disk("sdd", "LUN", whole(xfs("lun")), func(d *inspect.Disk) { d.Transport = "fc" })
	facts := machine(disk("sda", "OS", coreOS, stamped(data, lun)), data, disk("sdc", "SPARE"), lun)
	for name, c := range map[string]struct {
		rule, fleet, rows string
		erased, message   string
	}{
		"stamped":                {rule: byCell + "retire: {}", erased: "sda sdb", message: "NOT erased"},
		"all":                    {rule: byCell + "retire: {disks: all}", erased: "sda sdb sdc"},
		"by serial":              {rule: "match: {system.serial: [OTHER, 7XK2P93]}\nretire: {}", erased: "sda sdb"},
		"a named LUN":            {rule: "match: {vars.state: retired, disks: {match: {serial: LUN}}}\nretire: {}", erased: "sda sdb sdd"},
		"a LUN by its transport": {rule: byCell + "retire: {}\ndisks: {san: {match: {transport: fc}}}", erased: "sda sdb"},
		"protected":              {rule: byCell + "retire: {}", fleet: "defaults: {protect: [{fs_label: data}]}", erased: "sda", message: "NOT erased"},
		"no match":               {rule: "retire: {}", message: "does not name"},
		"a pattern":              {rule: "match: {system.serial: '7X*'}\nretire: {}", message: "does not name"},
		"one open alternative":   {rule: "match: {any: [{vars.state: retired}, {cpu.arch: x86_64}]}\nretire: {}", message: "does not name"},
		"a var without a column": {rule: "match: {vars.site: ber}\nretire: {}", fleet: "defaults: {vars: {site: ber}}", message: "does not name"},
		"a match on content":     {rule: "match: {vars.state: retired, disks: {match: {content: coreos}}}\nretire: {}", message: "which erasing changes"},
		"no value":               {rule: byCell + "retire:", message: "retire has no value"},
		"an unknown method":      {rule: byCell + "retire: {method: ful}", message: "full"},
		"another row is broken":  {rule: byCell + "retire: {}", rows: "OTHER,,not a hostname\n", message: "hostname"},
		"a missing include":      {rule: byCell + "retire: {}", fleet: "include: [{source: nowhere}]", message: "nowhere"},
		"from an include":        {fleet: "include: [{source: team}]", message: "allow"},
		"from an allowed one":    {fleet: "include: [{source: team, allow: [retire]}]", erased: "sda sdb"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			installtest.WriteFiles(t, dir, map[string]string{
				"fleet.yaml":        "version: 1\nname: dc1\n" + c.fleet + "\n",
				"machines.csv":      "serial,state,hostname\n7XK2P93,retired\n" + c.rows,
				"rules/all.yaml":    "name: all\n" + c.rule + "\n",
				"team/rules/r.yaml": "name: team\n" + byCell + "retire: {}\n",
			})
			p := planIn(t, dir, facts)
			erased := strings.Join(slices.Sorted(slices.Values(diskNames(p.Writes))), " ")
			if erased != c.erased || (p.Action == rules.Retire) != (erased != "") || !strings.Contains(p.Problems.Error(), c.message) {
				t.Errorf("%s erases %q: %v", p.Action, erased, p.Problems)
			}
		})
	}
}
