package rules

import (
	"errors"
	"testing"

	"example.com/piezo/inspect"
)

// installedServer has an os disk that the fleet dc1 stamped at generation 2, and a data disk that the stamp lists.
func installedServer(t *testing.T, change func(*inspect.Facts, *inspect.Stamp)) *inspect.Facts {
	facts := server(disk("nvme0n1", 1, "nvme", 960*gb), disk("sda", 2, "sas", 8000*gb))
	stamp := mustInstall(t, stampedRule("2"), facts).Stamp()
	facts.Disks[0].Stamp, facts.Disks[0].Content, facts.Disks[1].Content = &stamp, inspect.CoreOS, inspect.Data
	if change != nil {
		change(facts, &stamp)
	}
	return facts
}

func stampedRule(generation string) string {
	return "name: a\nhostname: db1\ndisks: {os: {match: {transport: nvme}}, data: {erase: own}}\ninstall: {generation: " + generation + "}\n"
}

func TestStamps(t *testing.T) {
	same := installedServer(t, nil)
	newBoard := installedServer(t, func(f *inspect.Facts, _ *inspect.Stamp) {
		f.System.Serial, f.System.BoardSerial, f.System.UUID = "NEW1", "BRD2", "b1b2c3d4-e5f6-11eb-8000-020000aabb02"
	})
	other := installedServer(t, func(_ *inspect.Facts, s *inspect.Stamp) { s.Fleet = "old" })
	sibling := installedServer(t, func(_ *inspect.Facts, s *inspect.Stamp) {
		s.Machine.BoardSerial, s.Machine.UUID, s.Machine.MACs = "BRD2", "", []string{"02:00:00:00:00:01"}
	})
	const anything = "name: a\ndisks: {os: {pick: first, erase: any}}\n"
	runScenarios(t, []scenario{
		{"the same generation keeps", stampedRule("2"), same, "keep", ""},
		{"a lower one warns", stampedRule("1"), same, "keep", "warning: the fleet's generation 1 is below the installed 2"},
		{"a higher one reinstalls without erase", stampedRule("3"), same, "install data=sda os=nvme0n1", ""},
		{"a row raises it", stampedRule("2") + "-- machines.csv --\nserial,generation\n7XK2P93,3\n", same, "install data=sda os=nvme0n1", ""},
		{"a higher one needs the whole plan", stampedRule("3") + "require: {memory: '> 1TB'}", same, "keep", "warning: a requirement of rule"},
		{"a changed hostname", "name: a\nhostname: db2\ndisks: {os: {pick: first}}\ninstall: {generation: 2}", same, "keep", `installed as "db1", not "db2"`},
		{"a failed disk", stampedRule("2"), installedServer(t, func(f *inspect.Facts, _ *inspect.Stamp) { f.Disks = f.Disks[:1] }), "keep", "warning: the role data needs"},
		{"no rule any more", "name: a\nmatch: {cpu.arch: s390x}", same, "keep", "warning: no rule matches"},
		{"no row any more", stampedRule("3") + "-- machines.csv --\nserial\nOTHER1\n", same, "keep", "warning: no row names"},
		{"a broken rule", stampedRule("3") + "oops: 1", same, "keep", "warning: unknown key"},
		{"a broken fleet.yaml is known by its source", stampedRule("3") + "-- fleet.yaml --\nname: [\n", same, "keep", "fleet.yaml"},

		{"another fleet's, even under any", anything, other, "refuse 4", `an install of the fleet "old"`},
		{"another fleet's on another disk", "name: a\ndisks: {os: {match: {transport: sas}, erase: any}}", other, "refuse 4", `the fleet "old"`},
		{"take_over still needs erase", "name: a\ndisks: {os: {pick: first}}\ninstall: {take_over: old}", other, "refuse 4", "set erase: coreos"},
		{"take_over", "name: a\ndisks: {os: {pick: first, erase: coreos}}\ninstall: {take_over: old}", other, "install os=nvme0n1", ""},
		{"an unreadable stamp", anything, installedServer(t, func(_ *inspect.Facts, s *inspect.Stamp) { *s = inspect.Stamp{Unreadable: "torn"} }), "refuse 4", "cannot be read (torn)"},

		{"another machine's", anything, newBoard, "refuse 4", "another machine of this fleet (7XK2P93)"},
		{"was names the old serial", stampedRule("2") + "-- machines.csv --\nserial,was\nNEW1,7xk2p93\n", newBoard, "keep", ""},
		{"was names the old UUID", stampedRule("2") + "-- machines.csv --\nserial,was\nNEW1,D4C3B2A1-F6E5-EB11-8000-020000AABB01\n", newBoard, "keep", ""},
		{"a sibling sled is named by what differs", anything, sibling, "refuse 4", "another machine of this fleet (BRD2)"},
		{"was cannot be a serial that rows share", stampedRule("3") + "-- machines.csv --\nserial,mac,was\n7XK2P93,525400123456,7XK2P93\n7XK2P93,020000000001,\n",
			sibling, "refuse 4", "the was column is ignored"},
		{"was cannot be in several rows", stampedRule("3") + "-- machines.csv --\nserial,was\nNEW1,7XK2P93\nNEW2,7xk2p93\n", newBoard, "refuse 4", "the was column is ignored"},
		{"most ids agree", stampedRule("2"), installedServer(t, func(f *inspect.Facts, _ *inspect.Stamp) { f.NICs[0].MAC, f.NICs = "02:00:00:00:00:01", f.NICs[:1] }), "keep", ""},
		{"a tie is not most", anything, installedServer(t, func(_ *inspect.Facts, s *inspect.Stamp) {
			s.Machine.BoardSerial, s.Machine.MACs = "BRD2", []string{"02:00:00:00:00:01"}
		}), "refuse 4", "another machine"},
		{"the BMC's MAC does not count", anything, installedServer(t, func(_ *inspect.Facts, s *inspect.Stamp) {
			s.Machine = inspect.MachineIDs{MACs: []string{"be:3a:f2:b6:05:9f"}}
		}), "refuse 4", "another machine"},
	})
}

func TestUnreachableFleetKeepsItsMachines(t *testing.T) {
	for source, want := range map[string]string{
		"https://git.example.com/dc1.git#main": "keep", "https://git.example.com/dc1#v2": "keep", "https://git.example.com/dc2.git": "refuse 1",
	} {
		d := Unreachable(source, errors.New("no route")).Decide(installedServer(t, nil))
		expect(t, outcome(d), want)
		expect(t, len(d.Explain().Disks), "2")
	}
}

func TestEraseOwn(t *testing.T) {
	for name, c := range map[string]struct {
		change func(d *inspect.Disk, s *inspect.Stamp)
		want   bool
	}{
		"listed":                  {func(*inspect.Disk, *inspect.Stamp) {}, true},
		"moved to another bay":    {func(d *inspect.Disk, _ *inspect.Stamp) { d.Path = "/dev/disk/by-path/elsewhere" }, true},
		"another disk in its bay": {func(d *inspect.Disk, _ *inspect.Stamp) { d.Serial = "OTHER" }, false},
		"same serial, other WWN":  {func(d *inspect.Disk, _ *inspect.Stamp) { d.WWN = "0x6001" }, false},
		"listed in another role":  {func(_ *inspect.Disk, s *inspect.Stamp) { s.Disks["logs"], s.Disks["data"] = s.Disks["data"], nil }, false},
		"no ids and another path": {func(d *inspect.Disk, s *inspect.Stamp) { d.Serial, s.Disks["data"][0].Serial, d.Path = "", "", "/x" }, false},
	} {
		facts := installedServer(t, func(f *inspect.Facts, s *inspect.Stamp) { c.change(&f.Disks[1], s) })
		if err := mustInstall(t, stampedRule("3"), facts).MayWrite(facts.Disks[1]); (err == nil) != c.want {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
