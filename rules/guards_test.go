package rules

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"example.com/piezo/inspect"
)

const eraseAny = "name: a\ndisks: {os: {pick: first, erase: any}}\n"

func dataDisk(serial string, partitions ...inspect.Partition) inspect.Disk {
	d := withContent(disk("sda", 1, "sata", 480*gb), inspect.Data)
	d.Serial, d.Partitions = serial, partitions
	return d
}

func TestUnlistedNeedsMachinesCSV(t *testing.T) {
	const refuse = "name: a\n-- fleet.yaml --\nname: dc1\nunlisted: refuse\n"
	runScenarios(t, []scenario{
		{"absent", refuse, nil, "refuse 2", "fleet.yaml:2:11: unlisted is refuse, but there is no machines.csv"},
		{"saved as text", refuse + "-- machines.csv.txt --\nserial\n7XK2P93\n", nil, "refuse 2", "save machines.csv.txt as machines.csv"},
		{"in another folder", refuse + "-- rules/machines.csv --\nserial\n7XK2P93\n", nil, "refuse 2", "save rules/machines.csv as"},
		{"misnamed, with the default", "name: a\n-- Machines (1).csv --\nserial\nX1\n", nil, installs, "Machines (1).csv: warning: this file is not read"},
		{"under another name", "name: a\n-- hosts.csv --\nserial\nX1\n", nil, installs, "hosts.csv: warning: this file is not read"},
		{"a guard under vars", "name: a\nvars:\n  protect: [{serial: X}]\n", nil, installs, "warning: protect is indented under vars"},
		{"columns without the file", "name: a\n-- fleet.yaml --\nname: dc1\ncolumns: {serial: Tag}\n", nil, installs, "warning: columns is set"},
		{"in an included repository", including("", "", "") + "-- team/fleet.yaml --\nunlisted: refuse\n", nil, installs, "no effect in an included"},
		{"an installed machine still boots", stampedRule("3") + "-- fleet.yaml --\nname: dc1\nunlisted: refuse\n", installedServer(t, nil), "keep", "no machines.csv"},
	})
}

func TestProtectSeesPartitions(t *testing.T) {
	pool := dataDisk("TANK", inspect.Partition{Name: "sda1"}, inspect.Partition{Name: "sda2", Volume: inspect.Volume{FSType: "zfs_member", FSLabel: "tank", FSUUID: "1234"}})
	two := server(pool, disk("sdb", 2, "sata", 480*gb))
	runScenarios(t, []scenario{
		{"type", eraseAny + "protect: {fs_type: zfs_member}", two, "install os=sdb", ""},
		{"label, with a fact of the disk", eraseAny + "protect: {fs_label: tank, transport: sata}", two, "install os=sdb", ""},
		{"UUID", eraseAny + "protect: {fs_uuid: 1234}", two, "install os=sdb", ""},
		{"UUID under partitions", eraseAny + "protect: {partitions: {match: {fs_uuid: 1234}}}", two, "install os=sdb", ""},
		{"another type", eraseAny + "protect: {fs_type: xfs}", two, "install os=sda", ""},
		{"a short name for the type", eraseAny + "protect: {fs_type: zfs}", two, "install os=sda", `did you mean "zfs_member"`},
		{"a requirement that there is none", eraseAny + "require: {disks: {match: {fs_type: zfs_member}, count: 0}}", two, "refuse 4", "1 of 2 match"},
		{"a role that wants no signature", "name: a\ndisks: {os: {match: {fs_type: {exists: false}}, pick: first, erase: any}}", two, "install os=sda", "match content: empty"},
	})
}

func TestDamagedIDsRefuse(t *testing.T) {
	for typed, serial := range map[string]string{
		"731": "00731", "00731": "731", "731.0": "00731", "'S6PE1": "S6PE1", "S6\u200bPE1": "S6PE1", "\ufeffS6PE1": "S6PE1", "S6PE1\u00ad": "S6PE1",
		"“S6PE1”": "S6PE1", "‘S6PE1’": "S6PE1", `="00731"`: "00731", "'731": "00731", "WD\u2011123": "WD-123", "'S6*": "S6PE1",
		"7120330455821940000": "7120330455821946173", "OTHER1, S6PE1": "S6PE1",
	} {
		facts, quoted := server(dataDisk(serial)), strconv.Quote(typed)
		cell := `"` + strings.ReplaceAll(typed, `"`, `""`) + `"`
		scenarios := []scenario{
			{typed + " in protect", eraseAny + "protect: {serial: " + quoted + "}", facts, "refuse 4", "protect almost matches sda"},
			{typed + " under not", "name: a\ndisks: {os: {erase: any, match: {serial: {not: " + quoted + "}}}}", facts, "refuse 4", "almost excludes sda"},
			{typed + " in require", eraseAny + "require: {disks: {count: 0, match: {serial: " + quoted + "}}}", facts, "refuse 4", "almost excludes this machine"},
			{typed + " in a rule's not", eraseAny + "match: {disks: {match: {serial: {not: " + quoted + "}}}}", facts, "refuse 4", "almost excludes this machine"},
			{typed + " in a rule that protects", eraseAny + "---\nname: b\nprotect: {size: 480GB}\nmatch: {disks: {match: {serial: " + quoted + "}}}", facts, "refuse 4", "almost matches this machine"},
		}
		if !strings.ContainsAny(typed, "*=\ufeff") {
			scenarios = append(scenarios, scenario{typed + " in a cell", eraseAny + "protect: {serial: '{{ .vars.keep }}'}\n-- machines.csv --\nserial,keep\n7XK2P93," + cell + "\n", facts, "refuse 4", "protect almost matches sda"})
		}
		runScenarios(t, scenarios)
	}
}

func TestGuardsThatGuardNothing(t *testing.T) {
	one := server(dataDisk("S6PE1"))
	labelled := func(label string) *inspect.Facts {
		return server(dataDisk("S6PE1", inspect.Partition{Name: "sda1", Label: label}))
	}
	const rows = "\n-- machines.csv --\nserial,keep\n7XK2P93,\n"
	runScenarios(t, []scenario{
		{"a similar serial is only a warning", eraseAny + "protect: {serial: S6PE2}", one, "install os=sda", `a.yaml:3:19: warning: protect names serial "S6PE2"`},
		{"one id of several", eraseAny + "protect: {serial: [S6PE1, GONE]}", server(dataDisk("S6PE1"), disk("sdb", 2, "sata", gb)), "install os=sdb", `protect names serial "GONE",`},
		{"a rounded serial", eraseAny + "protect: {serial: 7.12033E+18}", one, "refuse 2", "its digits are lost"},
		{"the path of a partition", eraseAny + "protect: {path: /dev/disk/by-id/x-SDA-part1}", one, "refuse 4", "almost matches"},
		{"not, on a disk without a serial", eraseAny + "protect: {serial: {not: BOOT1}}", server(dataDisk("")), "refuse 4", "cannot tell whether it is meant"},
		{"not, on an empty disk without a serial", eraseAny + "protect: {serial: {not: BOOT1}}", server(withContent(dataDisk(""), inspect.Empty)), "install os=sda", ""},
		{"exists, on a disk without a WWN", eraseAny + "protect: {wwn: {exists: true}}", one, "install os=sda", ""},
		{"protect without entries", eraseAny + "protect:\n#- serial: S6PE1", one, "install os=sda", "protect has no entries"},
		{"a misspelt var with a default", eraseAny + `protect: {serial: '{{ .vars.kep | default "none" }}'}` + rows, one, "install os=sda", `did you mean "vars.keep"`},
		{"an empty cell with a default", eraseAny + `protect: {serial: '{{ .vars.Keep | default "none" }}'}` + rows, one, "install os=sda", ""},
		{"a misspelt var in require", eraseAny + "require: {vars.kep: {exists: false}}" + rows, one, "install os=sda", "always absent"},
		{"a misspelt value under not", "name: a\ndisks: {os: {erase: any, match: {content: {not: dta}}}}", one, "install os=sda", `did you mean "data"`},
		{"a misspelt value from a var", eraseAny + "vars: {t: stata}\nprotect: {transport: '{{ .vars.t }}'}", one, "install os=sda", `did you mean "sata"`},
		{"a misnamed rule file", eraseAny + "-- rules/keep.ymal --\nname: b\n", one, "install os=sda", "keep.ymal: warning: this file is not read"},
		{"a rule in JSON", eraseAny + "-- rules/keep.json --\n{}\n", one, "install os=sda", "keep.json: warning: this file is not read"},
		{"a rule beside fleet.yaml", eraseAny + "-- keep.yaml --\nname: b\nprotect: {}\n", one, "install os=sda", "keep.yaml: warning: this file looks like a rule"},
		{"a rule in a misspelt folder", eraseAny + "-- rule/keep.yml --\nname: b\nprotect: {}\n", one, "install os=sda", "rule/keep.yml: warning: this file looks like a rule"},
		{"two entries with one dash", eraseAny + "protect:\n- serial: S6PE1\n  fs_type: zfs_member", one, "install os=sda", "names sda (S6PE1) but does not protect it"},
		{"a serial with a thousands separator", eraseAny + "protect: {serial: '123,456'}", server(dataDisk("00123456")), "refuse 4", "almost matches"},
		{"a README among the rules", eraseAny + "-- rules/rule.schema.json --\n{}\n-- other.yaml --\nname: b\n-- rules/README --\nhello\n-- rules/notes.md --\nhello\n", one, "install os=sda", ""},
		{"save_partitions saves nothing", eraseAny + "install: {save_partitions: dta}", labelled("data"), "install os=sda", "saves nothing on sda"},
		{"save_partitions in curly quotes", eraseAny + "install: {save_partitions: “data”}", labelled("data"), "refuse 4", "would not be saved"},
		{"save_partitions on a new disk", eraseAny + "install: {save_partitions: data}", nil, installs, ""},
	})
}

func TestDataDisksAfterTheOSDiskWasReplaced(t *testing.T) {
	facts := installedServer(t, func(f *inspect.Facts, _ *inspect.Stamp) { f.Disks[0] = disk("nvme1n1", 1, "nvme", 960*gb) })
	err := mustInstall(t, stampedRule("2"), facts).MayWrite(facts.Disks[1])
	if text := fmt.Sprint(err); !strings.Contains(text, "after the os disk was replaced") || !strings.Contains(text, "wipe_filesystem") {
		t.Errorf("got %v", err)
	}
}
