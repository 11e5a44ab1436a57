package rules

import (
	"testing"

	"example.com/piezo/inspect"
)

func TestDiskRoles(t *testing.T) {
	small, big := disk("sda", 1, "sata", 480*gb), disk("sdb", 2, "sata", 960*gb)
	twin := disk("sdc", 0, "sata", 480*gb)
	stick, lun := disk("sdu", 8, "usb", 64*gb), withContent(disk("sdf", 9, "fc", 100*gb), inspect.Data)
	os := func(role string) string { return "name: a\ndisks: {os: " + role + "}\n" }
	runScenarios(t, []scenario{
		{"os left out takes the only disk", "name: a", server(small), "install os=sda", ""},
		{"two equal disks are ambiguous", "name: a", server(small, twin), "refuse 4", "2 match: sdc (SDC), sda (SDA)"},
		{"a tie goes by location", os("{pick: smallest}"), server(small, twin, big), "install os=sdc", ""},
		{"largest", os("{pick: largest}"), server(small, big), "install os=sdb", ""},
		{"a mirror", os("{count: 2, pick: smallest}"), server(big, small, twin), "install os=sdc,sda", ""},
		{"half a mirror", os("{count: 2}"), server(small), "refuse 4", "needs 2 disks and finds only 1"},
		{"os cannot be empty", os(`{count: ">= 0", match: {transport: nvme}}`), server(small), "refuse 4", "needs a disk"},
		{"os chooses first, then by name", "name: a\ndisks: {data: {count: '>= 1'}, cache: {pick: first}, os: {pick: largest}}",
			server(small, big, twin), "install cache=sdc data=sda os=sdb", ""},
		{"no disk has two roles", "name: a\ndisks: {data: {}}", server(small), "refuse 4", "sda (SDA) has the role os"},
		{"a range takes no more than its top", "name: a\ndisks: {os: {pick: largest}, data: {count: 0..1}}", server(small, big, twin), "refuse 4", "2 match"},
		{"SSD fits two", os("{match: {rotational: false}}"), server(small, withContent(disk("nvme0n1", 3, "nvme", 2000*gb), inspect.Data)), "refuse 4", "sda (SDA), nvme0n1"},
		{"a shared serial is ambiguous", os("{match: {serial: SDA}}"), server(small, with(big, func(d *inspect.Disk) { d.Serial = "SDA" })), "refuse 4", "2 match"},

		{"the live stick, even by name", os("{match: {transport: usb}, erase: any}"), server(with(stick, func(d *inspect.Disk) { d.Live = true })), "refuse 4", "the live medium"},
		{"an empty slot", os("{pick: smallest}"), server(disk("sdz", 0, "sata", 0), small), "install os=sda", ""},
		{"read-only", "name: a", server(with(twin, func(d *inspect.Disk) { d.ReadOnly = true }), small), "install os=sda", ""},
		{"optical and virtual", "name: a", server(disk("sr0", 0, "sata", gb), disk("zram0", 0, "", gb), small), "install os=sda", ""},
		{"hot-swap bays are candidates", "name: a", server(with(small, func(d *inspect.Disk) { d.Removable = true })), "install os=sda", ""},
		{"protected", os("{pick: smallest}") + "protect: [{size: 480GB}]", server(small, big), "install os=sdb", ""},
		{"a forgotten LUN", os("{pick: smallest, erase: any}"), server(lun, big, stick), "install os=sdb", ""},
		{"a LUN by transport", os("{match: {transport: fc}, erase: any}"), server(lun, big), "install os=sdf", ""},
		{"a stick by serial", os("{match: {serial: 'SDU*'}}"), server(stick, big), "install os=sdu", ""},
		{"not does not name a disk", os("{match: {transport: {not: nvme}}}"), server(stick), "refuse 4", "a disk on usb needs a match that names"},
		{"a star does not name a disk", os("{match: {serial: '*', path: '/dev/disk/by-id/*'}}"), server(stick), "refuse 4", "a disk on usb"},
		{"a pattern for any serial does not name a disk", os("{match: {serial: ['???*', {regex: '^[A-Z0-9]+$'}]}}"), server(stick), "refuse 4", "a disk on usb"},
		{"a lower-case pattern for any serial does not name a disk", os("{match: {serial: {regex: '^[a-z0-9]+$'}}}"), server(with(stick, func(d *inspect.Disk) { d.Serial = "a1b2" })), "refuse 4", "a disk on usb"},
		{"a pattern for any path does not name a disk", os("{match: {path: '/dev/disk/by-path/pci-*'}}"),
			server(with(lun, func(d *inspect.Disk) { d.Path = "/dev/disk/by-path/pci-0000:3b:00.0-fc-0x5006-lun-1" })), "refuse 4", "a disk on fc"},
		{"not with a list does not name a disk", os("{match: {transport: {not: [sata, '*9', '4*']}}}"), server(lun), "refuse 4", "a disk on fc"},
		{"a maker's first letter names a disk", os("{match: {serial: 'Z*'}}"), server(with(stick, func(d *inspect.Disk) { d.Serial = "ZA1" })), "install os=sdu", ""},
		{"a kernel name as a path warns", "name: a\nprotect: {path: /dev/sdb}", server(small), "install os=sda", "changes between boots"},
		{"an unknown transport warns", "name: a\nprotect: {transport: nvmeof}", server(small), "install os=sda", `did you mean "nvme-of"`},
		{"exists: false does not name a disk", os("{match: {wwn: {exists: false}}}"), server(stick), "refuse 4", "a disk on usb"},
		{"only the branch that matched can name a disk", os("{match: {any: [{transport: sata}, {size: 64GB}]}}"), server(stick), "refuse 4", "a disk on usb"},
		{"no stable link", "name: a", server(with(small, func(d *inspect.Disk) { d.Path = "" })), "refuse 4", "no stable link"},
		{"a kernel name is not a stable link", "name: a", server(with(small, func(d *inspect.Disk) { d.Path = "/dev/sda" })), "refuse 4", "no stable link"},
		{"a shared link is not a stable link", os("{pick: first}"), server(small, with(big, func(d *inspect.Disk) { d.Path = small.Path })), "refuse 4", "no stable link"},
		{"a kernel name warns", os("{match: {name: sda}}"), server(small, big), "install os=sda", "changes between boots"},

		{"a var in a role's match", os(`{match: {serial: "{{ .vars.disk }}"}}`) + "-- machines.csv --\nserial,disk\n7XK2P93,sdb\n", server(small, big), "install os=sdb", ""},
		{"a var's star is text", os(`{match: {serial: "{{ .vars.disk }}"}}`) + "vars: {disk: '*'}", server(small), "refuse 4", "none matches"},
		{"the author's star is a pattern", os(`{match: {serial: "*{{ .vars.disk }}*"}}`) + "vars: {disk: db}", server(small, big), "install os=sdb", ""},
		{"a var's dot is text in a regex", os(`{match: {serial: {regex: "^S{{ .vars.disk }}$"}}}`) + "vars: {disk: D.}", server(small), "refuse 4", "none matches"},
		{"a var as a size", os(`{match: {size: "{{ .vars.size }}"}}`) + "vars: {size: '> 500GB'}", server(small, big), "install os=sdb", ""},
		{"a var without a unit", os(`{match: {size: "{{ .vars.size }}"}}`) + "vars: {size: 500}", server(small), "refuse 2", "a.yaml:2:28: the size"},
		{"a missing var never widens a match", os(`{match: {serial: "{{ .vars.disk }}"}}`), server(small), "refuse 2", ".vars.disk is not set"},
		{"a missing var never lifts a protect", "name: a\nprotect: {serial: '{{ .vars.keep }}'}", server(small), "refuse 2", ".vars.keep is not set"},

		{"luks without a key", os("{luks: {}}"), server(small), "refuse 2", "nothing to unlock"},
	})
}

func TestErase(t *testing.T) {
	empty := disk("sda", 1, "sata", 480*gb)
	partitioned := func(content inspect.Content, labels ...string) inspect.Disk {
		d := withContent(empty, content)
		for _, label := range labels {
			d.Table, d.Partitions = "gpt", append(d.Partitions, inspect.Partition{Name: "sda-" + label, Label: label})
		}
		return d
	}
	coreos := partitioned(inspect.CoreOS, "EFI-SYSTEM", "boot", "root")
	beside := partitioned(inspect.Data, "EFI-SYSTEM", "boot", "root", "data1")
	erase := func(e string) string { return "name: a\ndisks: {os: {pick: first, erase: " + e + "}}\n" }
	const save = "install: {save_partitions: 'data*'}"
	runScenarios(t, []scenario{
		{"a full disk does not shift the choice", erase("never"), server(withContent(empty, inspect.Data), disk("sdb", 2, "sata", 480*gb)), "refuse 4", "sda (SDA) holds data"},
		{"unknown content is data", erase("coreos"), server(withContent(empty, "")), "refuse 4", "add content: empty to it in the facts file; to erase whatever it holds, set erase: any"},
		{"never keeps CoreOS", erase("never"), server(coreos), "refuse 4", "set erase: coreos"},
		{"own needs a stamp", erase("own"), server(coreos), "refuse 4", "a CoreOS install"},
		{"coreos", erase("CoreOS"), server(coreos), "install os=sda", ""},
		{"coreos keeps data beside it", erase("coreos"), server(beside), "refuse 4", "the partition sda-data1"},
		{"any", erase("any"), server(beside), "install os=sda", ""},
		{"not even any takes an unprobed disk", erase("any"), server(with(beside, func(d *inspect.Disk) { d.Unprobed = true })), "refuse 4", "udev has no record"},
		{"saved partitions do not count", erase("never") + save, server(partitioned(inspect.Data, "data1", "data2")), "install os=sda", ""},
		{"a class is negated as the installer does it", erase("never") + "install: {save_partitions: 'data[!0]'}", server(partitioned(inspect.Data, "data1")), "install os=sda", ""},
		{"saved partitions beside CoreOS", erase("coreos") + save, server(beside), "install os=sda", ""},
		{"other partitions still count", erase("never") + save, server(partitioned(inspect.Data, "data1", "Data2")), "refuse 4", "data (the partition sda-Data2)"},
		{"a near miss is not erased", erase("any") + save, server(partitioned(inspect.Data, "Data1")), "refuse 4", `labelled "Data1" but would not be saved`},
		{"firmware RAID is named", erase("never"), server(with(withContent(empty, inspect.Data), func(d *inspect.Disk) { d.FSType = "isw_raid_member" })), "refuse 4", "firmware RAID"},
		{"a role that nothing writes to may hold data", "name: a\ndisks: {os: {pick: first}, data: {}}", server(empty, withContent(disk("sdb", 2, "sas", gb), inspect.Data)), "install data=sdb os=sda", ""},
	})
}

func TestMayWrite(t *testing.T) {
	disks := []inspect.Disk{
		disk("os", 1, "nvme", gb), withContent(disk("scratch", 2, "sas", gb), inspect.Data), disk("spare", 3, "sata", gb),
		withContent(disk("stray", 4, "sata", gb), inspect.Data), disk("lun", 5, "iscsi", gb), disk("kept", 6, "sata", gb),
	}
	d := mustInstall(t, "name: a\ndisks: {os: {pick: first}, tmp: {match: {transport: sas}, erase: any}}\nprotect: {serial: kept}", server(disks...))
	var writable []string
	for _, disk := range append(disks, disk("absent", 7, "sata", gb)) {
		if d.MayWrite(disk) == nil {
			writable = append(writable, disk.Name)
		}
	}
	expect(t, writable, "[os scratch spare]")
}
