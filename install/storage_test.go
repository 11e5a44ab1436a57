package install

import (
	"fmt"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/installtest"
	"example.com/piezo/rules"
)

func wantRefusal(t *testing.T, p *Plan, text string) {
	t.Helper()
	installtest.WantError(t, p.Problems.Err(), text)
	action, code := rules.Install, 0
	if text != "" {
		action, code = rules.Refuse, 4
	}
	if p.Action != action || p.Problems.ExitCode() != code {
		t.Errorf("action %s with exit code %d, want %s with %d\n%v", p.Action, p.Problems.ExitCode(), action, code, p.Problems)
	}
}

func dataRole(erase string) string {
	return "disks:\n  os: {match: {serial: OS}}\n  data: {match: {serial: DATA}, erase: " + erase + "}"
}

func TestEraseAppliesToEveryWriteUnderEveryName(t *testing.T) {
	facts := machine(disk("nvme0n1", "OS"), disk("sda", "DATA", part("my data", xfs("tank"))))
	wholeNames := []string{
		"{{ .disks.data.path }}", "/dev/disk/by-path/pci-0000:00:1f.2-ata-DATA", "/dev/sda",
	}
	partNames := []string{
		"/dev/disk/by-id/ata-DATA-part1", "/dev/disk/by-path/pci-0000:00:1f.2-ata-DATA-part1", "/dev/sda1",
		`/dev/disk/by-partlabel/my\x20data`, "/dev/disk/by-label/tank", "/dev/disk/by-uuid/uuid-tank", "/dev/disk/by-partuuid/part-data-1",
	}
	volumeWrites := []string{
		"filesystems: [{device: '%s', format: ext4, wipe_filesystem: true}]",
		"filesystems: [{device: '%s', format: none, wipe_filesystem: true}]",
		"raid: [{name: r, level: raid0, devices: ['%s']}]",
		"luks: [{name: c, device: '%s', wipe_volume: true}]",
	}
	diskWrites := []string{
		"disks: [{device: '%s', wipe_table: true}]",
		"disks: [{device: '%s', partitions: [{label: more}]}]",
		"disks: [{device: '%s', partitions: [{number: 1, should_exist: false, wipe_partition_entry: true}]}]",
		"disks: [{device: '%s', partitions: [{number: 1, size_mib: 100, resize: true}]}]",
		"disks: [{device: '%s', partitions: [{number: 1, size_mib: 0, wipe_partition_entry: true}]}]",
		"filesystems: [{device: '%s', format: ext4}]",          // Ignition sees no filesystem on a partitioned disk
		"filesystems: [{device: '%s', format: none, uuid: x}]", // and runs wipefs unless all that it is given matches
	}
	try := func(writes, names []string) {
		for _, write := range writes {
			for _, name := range names {
				section := fmt.Sprintf(write, name)
				t.Run(section, func(t *testing.T) {
					p := planFor(t, facts, dataRole("never"), section)
					wantRefusal(t, p, "sda")
					if got := p.Problems.Error(); !strings.Contains(got, "templates/0.bu:4") {
						t.Errorf("the refusal is not at the template's line: %s", got)
					}
					wantRefusal(t, planFor(t, facts, dataRole("any"), section), "")
				})
			}
		}
	}
	try(volumeWrites, append(partNames, wholeNames...))
	try(diskWrites, wholeNames)
}

func TestStorageSections(t *testing.T) {
	os := disk("nvme0n1", "OS")
	tank := disk("sda", "DATA", part("store", xfs("tank")))
	btrfs := whole(inspect.Volume{FSType: "btrfs", FSLabel: "tank", FSUUID: "uuid-tank"})
	vault := disk("sda", "DATA", whole(inspect.Volume{FSType: "crypto_LUKS"}))
	saved := disk("nvme0n1", "OS", coreOS, part("data1", xfs("kept")))
	member := disk("sda", "DATA", whole(inspect.Volume{FSType: "linux_raid_member"}))
	noTPM := machine(os)
	noTPM.Firmware.TPM = new(false)
	saving := "disks: {os: {erase: coreos}}\ninstall: {save_partitions: ['data*']}"
	stick := disk("sdb", "STICK", whole(inspect.Volume{FSType: "iso9660"}), func(d *inspect.Disk) { d.Live, d.Transport = true, "usb" })
	zeroWWN := func(d *inspect.Disk) { d.Links = append(d.Links, "/dev/disk/by-id/wwn-0x0000000000000000") }
	wipe := func(device string) string { return "disks: [{device: " + device + ", wipe_table: true}]" }
	for _, c := range []struct {
		name, rule, storage, refusal string
		facts                        *inspect.Facts
	}{
		{"reusing a filesystem is no write", dataRole("never"),
			"filesystems: [{device: /dev/disk/by-label/tank, format: xfs, label: tank, path: /var/tank}]", "", machine(os, tank)},
		{"so is reusing one that spans disks", dataRole("never"), "filesystems: [{device: /dev/disk/by-label/tank, format: btrfs}]", "",
			machine(os, disk("sda", "DATA", btrfs), disk("sdb", "MORE", btrfs))},
		{"wiping it writes to each", dataRole("any"), "filesystems: [{device: /dev/disk/by-label/tank, format: btrfs, wipe_filesystem: true}]", "formats sdb",
			machine(os, disk("sda", "DATA", btrfs), disk("sdb", "MORE", btrfs))},
		{"naming a partition that is there is no write", dataRole("never"),
			"disks: [{device: /dev/sda, partitions: [{number: 1, label: store, size_mib: 10240}]}]", "", machine(os, tank)},
		{"another format without a wipe cannot boot", dataRole("any"),
			"filesystems: [{device: /dev/disk/by-partlabel/store, format: ext4}]", `holds xfs labelled "tank"`, machine(os, tank)},
		{"a partition without a signature may still hold data", dataRole("never"),
			"filesystems: [{device: /dev/sda1, format: xfs}]", "formats sda1", machine(os, disk("sda", "DATA", part("raw", inspect.Volume{})))},
		{"reusing a LUKS volume is no write", dataRole("never"),
			"luks: [{name: v, device: /dev/sda, key_file: {inline: k}}]\nfilesystems: [{device: /dev/mapper/v, format: xfs}]", "", machine(os, vault)},
		{"wiping inside a reused LUKS volume is one", dataRole("never"),
			"luks: [{name: v, device: /dev/sda, key_file: {inline: k}}]\nfilesystems: [{device: /dev/mapper/v, format: xfs, wipe_filesystem: true}]", "encrypted volume on sda", machine(os, vault)},
		{"Ignition cannot nest LUKS volumes", dataRole("never"),
			"luks: [{name: v, device: /dev/sda, key_file: {inline: k}}, {name: w, device: /dev/mapper/v, wipe_volume: true}]", "from an earlier step", machine(os, vault)},
		{"clevis cannot reuse a volume", dataRole("any"), "luks: [{name: v, device: /dev/sda, clevis: {tpm2: true}}]", "with clevis", machine(os, vault)},
		{"a disk among mkfs's options", dataRole("never"), "filesystems: [{device: /dev/disk/by-id/ata-NEW, format: xfs, options: [-l, logdev=/dev/disk/by-id/ata-DATA]}]",
			"among its options sda", machine(os, tank, disk("sdb", "NEW"))},
		{"a disk among mdadm's options", dataRole("never"), "raid: [{name: r, level: raid0, devices: [/dev/disk/by-id/ata-NEW], options: [--write-journal=/dev/disk/by-id/ata-DATA]}]",
			"among its options sda", machine(os, tank, disk("sdb", "NEW"))},
		{"reusing an old array's filesystem", dataRole("never"), "filesystems: [{device: /dev/disk/by-label/data, format: xfs}]", "", machine(os, member)},
		{"by the array's name, it may be formatted", dataRole("never"), "filesystems: [{device: /dev/md/data, format: xfs}]", "may be on sda", machine(os, member)},
		{"which erase can allow", dataRole("any"), "filesystems: [{device: /dev/md/data, format: xfs}]", "", machine(os, member)},
		{"but not for a disk among its options", dataRole("any"), "filesystems: [{device: /dev/md/data, format: xfs, options: [-l, logdev=/dev/disk/by-id/ata-LOG]}]",
			"among its options sdb", machine(os, member, disk("sdb", "LOG", whole(xfs("log"))))},
		{"no format is no write", dataRole("never"), "filesystems: [{device: /dev/sda, format: none}]", "", machine(os, tank)},
		{"no format over a filesystem cannot boot", dataRole("any"), "filesystems: [{device: /dev/sda1, format: none}]", "holds xfs", machine(os, tank)},
		{"a second boot beside a mirror", "disks: {os: {count: 2, match: {transport: nvme}}}", "filesystems: [{device: /dev/sda, format: ext4, label: boot}]",
			"a second filesystem labelled boot", machine(os, disk("nvme1n1", "OS2"), disk("sda", "DATA"))},
		{"a second boot after CoreOS's own", dataRole("never"), "filesystems: [{device: /dev/disk/by-label/boot, format: ext4, label: boot}, {device: /dev/sda, format: ext4, label: boot}]",
			"labelled boot on /dev/sda", machine(os, disk("sda", "DATA"))},
		{"wiping it", dataRole("never"), "filesystems: [{device: /dev/md/data, format: xfs, wipe_filesystem: true}]", "/dev/md/data", machine(os, member)},
		{"a second filesystem labelled boot", dataRole("never"), "filesystems: [{device: /dev/sda, format: ext4, label: boot}]", "a second filesystem labelled boot", machine(os, disk("sda", "DATA"))},
		{"partitions that do not fit", dataRole("never"), "disks: [{device: /dev/sda, partitions: [{label: a, size_mib: 90000000}]}]", "does not fit", machine(os, disk("sda", "DATA"))},
		{"a key bound to no TPM", "disks: {os: {luks: {tpm2: true}}}", "", "has none", noTPM},
		{"an empty disk takes a whole stack", dataRole("never"),
			"disks: [{device: '{{ .disks.data.path }}', partitions: [{label: a, size_mib: 1000}, {label: b}]}]\n" +
				"raid: [{name: r, level: raid1, devices: [/dev/disk/by-partlabel/a, /dev/disk/by-id/ata-DATA-part2]}]\n" +
				"luks: [{name: c, device: /dev/md/r}]\nfilesystems: [{device: /dev/mapper/c, format: xfs}]", "", machine(os, disk("sda", "DATA"))},
		{"/var on the boot disk", "",
			"disks: [{device: /dev/disk/by-id/coreos-boot-disk, partitions: [{number: 4, label: root, size_mib: 8192, resize: true}, {label: var}]}]\n" +
				"filesystems: [{device: /dev/disk/by-partlabel/var, format: xfs, path: /var}]", "", machine(os)},
		{"a new root filesystem", "", "filesystems: [{device: /dev/disk/by-label/root, format: ext4, label: root, wipe_filesystem: true}]", "", machine(os)},
		{"a new label that another disk has already", dataRole("never"),
			"disks: [{device: /dev/disk/by-id/coreos-boot-disk, partitions: [{label: store, start_mib: 9000}]}]\n" +
				"filesystems: [{device: /dev/disk/by-partlabel/store, format: xfs, wipe_filesystem: true}]", "could be any of", machine(os, tank)},
		{"root encryption beside another partition named root", "disks: {os: {match: {serial: OS}, luks: {tpm2: true}}}", "",
			"give one of them another label", machine(os, disk("sda", "DATA", part("root", xfs("debian"))))},
		{"a name that leads nowhere", "", wipe("/dev/disk/by-id/ata-GONE"), "will not have", machine(os)},
		{"a kernel name that leads nowhere", dataRole("any"), wipe("/dev/sdz"), "will not have", machine(os, tank)},
		{"a kernel name may swap with the live stick", dataRole("any"), wipe("/dev/sda"), "could be any of sda, sdb", machine(os, tank, stick)},
		{"a link that two disks claim", dataRole("any"), wipe("/dev/disk/by-id/wwn-0x0000000000000000"), "could be any of sda, sdb",
			machine(os, disk("sda", "DATA", zeroWWN), disk("sdb", "TWIN", zeroWWN))},
		{"the live stick", "", wipe("/dev/disk/by-id/ata-STICK"), "sdb", machine(os, stick)},
		{"a protected disk, though empty", "disks: {os: {match: {serial: OS}}}\nprotect: [{serial: DATA}]", wipe("/dev/sda"), "sda", machine(os, disk("sda", "DATA"))},
		{"a disk without a role", "disks: {os: {match: {serial: OS}, erase: any}}", wipe("/dev/sda"), "sda", machine(os, tank)},
		{"all of the os disk", "", "filesystems: [{device: /dev/nvme0n1, format: xfs, wipe_filesystem: true}]", "where CoreOS is installed", machine(os)},
		{"mounting a saved partition", saving, "filesystems: [{device: /dev/disk/by-partlabel/data1, format: xfs, path: /var/data}]", "", machine(saved)},
		{"a saved partition's entry, by number", saving,
			"disks: [{device: /dev/disk/by-id/coreos-boot-disk, partitions: [{number: 5, label: data1}]}]", "", machine(saved)},
		{"a saved partition's entry, by name alone", saving,
			"disks: [{device: /dev/disk/by-id/coreos-boot-disk, partitions: [{label: data1}]}]", "", machine(saved)},
		{"formatting a saved partition", saving,
			"filesystems: [{device: /dev/disk/by-id/nvme-OS-part5, format: xfs, wipe_filesystem: true}]", "which save_partitions keeps", machine(saved)},
		{"a saved partition under its new number", saving,
			"disks: [{device: /dev/nvme0n1, partitions: [{number: 5, should_exist: false, wipe_partition_entry: true}]}]", "which save_partitions keeps",
			machine(disk("nvme0n1", "OS", part("data1", xfs("kept")), func(d *inspect.Disk) { d.Partitions[0].Start = 20 << 30 }))},
		{"growing root up to a saved partition", saving,
			"disks: [{device: /dev/disk/by-id/coreos-boot-disk, partitions: [{number: 4, label: root, size_mib: 30000, resize: true}]}]", "", machine(saved)},
		{"growing root into it", saving,
			"disks: [{device: /dev/disk/by-id/coreos-boot-disk, partitions: [{number: 4, label: root, size_mib: 45000, resize: true}]}]", "would overlap nvme0n1p5", machine(saved)},
		{"a new partition after it", saving,
			"disks: [{device: /dev/disk/by-id/coreos-boot-disk, partitions: [{label: var, start_mib: 51201, size_mib: 100}]}]", "", machine(saved)},
		{"a new partition inside it", saving,
			"disks: [{device: /dev/disk/by-id/coreos-boot-disk, partitions: [{label: var, start_mib: 51200, size_mib: 100}]}]", "would overlap nvme0n1p5", machine(saved)},
		{"wiping the table over a saved partition", saving, wipe("/dev/disk/by-id/coreos-boot-disk"), "cannot be saved", machine(saved)},
		{"a mirror over a saved partition", "disks: {os: {count: 2, erase: coreos}}\ninstall: {save_partitions: ['data*']}", "",
			"cannot be saved", machine(disk("nvme0n1", "A"), disk("nvme1n1", "B", coreOS, part("data1", xfs("kept"))))},
		{"a mirror", "disks: {os: {count: 2}}", "", "", machine(os, disk("nvme1n1", "OS2"))},
		{"an encrypted mirror", "disks: {os: {count: 2, luks: {tpm2: true}}}", "", "", machine(os, disk("nvme1n1", "OS2"))},
		{"an encrypted root", "disks: {os: {luks: {tpm2: true}}}", "", "", machine(os)},
	} {
		t.Run(c.name, func(t *testing.T) { wantRefusal(t, planFor(t, c.facts, c.rule, c.storage), c.refusal) })
	}
}

func TestEraseAppliesToABaseConfig(t *testing.T) {
	dir := t.TempDir()
	files := fleetFiles(dataRole("never") + "\nbase: base.ign")
	files["base.ign"] = `{"ignition": {"version": "3.2.0"}, "storage": {"disks": [{"device": "/dev/sda", "wipeTable": true}]}}`
	installtest.WriteFiles(t, dir, files)
	wantRefusal(t, planIn(t, dir, machine(disk("nvme0n1", "OS"), disk("sda", "DATA", whole(xfs("tank"))))), "wipes the partition table of sda")
}
