package rules

import (
	"fmt"
	"strings"
	"testing"

	"example.com/piezo/inspect"
)

func TestMayPreInstall(t *testing.T) {
	const rule, row = "name: a\n", "-- machines.csv --\nserial,keep\n7XK2P93,SDB\n"
	os, data := disk("sda", 1, "sata", 500*gb), disk("sdb", 2, "sas", 4000*gb)
	stamp := func(fleet string) inspect.Disk {
		return with(os, func(d *inspect.Disk) {
			d.Stamp = &inspect.Stamp{Version: 1, Fleet: fleet, Generation: 1, Machine: inspect.MachineIDs{Serial: "7XK2P93"}}
		})
	}
	for _, c := range []struct {
		name, fleet string
		disks       []inspect.Disk
		refusal     string
	}{
		{"a new machine", rule + row, []inspect.Disk{os}, ""},
		{"no disk yet", rule + row, []inspect.Disk{}, ""},
		{"no matching rule yet", rule + "match: {system.product: other}\n" + row, []inspect.Disk{os}, ""},
		{"a protected live medium", rule + "protect: [{serial: SDB}]\n" + row, []inspect.Disk{os, with(data, func(d *inspect.Disk) { d.Live = true })}, ""},
		{"no machines.csv", rule, []inspect.Disk{os}, "own row"},
		{"no row", rule + "-- machines.csv --\nserial\nOTHER\n", []inspect.Disk{os}, "own row"},
		{"a row that is partly right", rule + "-- machines.csv --\nserial,uuid\n7XK2P93,99999999-e5f6-11eb-8000-020000aabb99\n", []inspect.Disk{os}, "own row"},
		{"an invalid fleet", rule + "nonsense: 1\n" + row, []inspect.Disk{os}, "cannot be used"},
		{"an installed machine", rule + row, []inspect.Disk{stamp("dc1")}, "stamp"},
		{"a reinstall", rule + "install: {generation: 2}\n" + row, []inspect.Disk{stamp("dc1")}, "stamp"},
		{"a takeover", rule + "install: {take_over: [old]}\n" + row, []inspect.Disk{stamp("old")}, "stamp"},
		{"an unprobed disk", rule + row, []inspect.Disk{os, with(data, func(d *inspect.Disk) { d.Unprobed = true })}, "could not be probed"},
		{"a machine to retire", rule + "match: {vars.keep: SDB}\nretire: {}\n" + row, []inspect.Disk{os}, "to be retired"},
		{"a damaged value in a retire rule", rule + "match: {vars.keep: \"'SDB\"}\nretire: {}\n" + row, []inspect.Disk{os}, "retire rule"},
		{"a retire rule that needs a disk", rule + "match: {vars.keep: SDB, disks: {match: {serial: LUN}}}\nretire: {}\n" + row, []inspect.Disk{os}, "retire rule"},
		{"a retire rule for another model", rule + "match: {vars.keep: SDB, system.product: other}\nretire: {}\n" + row, []inspect.Disk{os}, ""},
		{"a protected disk", rule + "protect: [{serial: '{{ .vars.keep }}'}]\n" + row, []inspect.Disk{os, data}, "is protected"},
		{"a damaged serial in protect", rule + "protect: [{serial: \"'SDB\"}]\n" + row, []inspect.Disk{os, data}, "is protected"},
		{"a protected partition", rule + "protect: [{fs_type: zfs_member}]\n" + row, []inspect.Disk{os, with(data, func(d *inspect.Disk) {
			d.Partitions = []inspect.Partition{{Name: "sdb1", Volume: inspect.Volume{FSType: "zfs_member"}}}
		})}, "is protected"},
		{"protected by a rule that does not match", rule + "match: {system.product: other}\nprotect: [{serial: SDB}]\n" + row, []inspect.Disk{os, data}, "is protected"},
	} {
		err := load(t, c.fleet).Decide(server(c.disks...)).MayPreInstall()
		if (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.refusal)
		}
	}
}
