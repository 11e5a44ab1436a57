package install

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/installtest"
	"example.com/piezo/rules"
)

func TestPlanJSON(t *testing.T) {
	p := planFor(t, machine(disk("nvme0n1", "OS")), "hostname: n1")
	data, err := json.Marshal(p)
	installtest.Check(t, err)
	for _, want := range []string{
		`{"version":1,"action":"install","hostname":"n1","rules":["all"],"install_disk":{"name":"nvme0n1","path":"/dev/disk/by-id/nvme-OS"`,
		`"disks":{"os":[{"name":"nvme0n1"`, `"nics":{}`, `"installer_args":["install","--offline",`, `"problems":[]`,
	} {
		if !strings.Contains(string(data), want) {
			t.Errorf("%s lacks %s", data, want)
		}
	}
}

func TestInstallerArgs(t *testing.T) {
	const config = "--ignition-file /run/piezo-install/config.ign "
	lun := disk("sda", "LUN", func(d *inspect.Disk) { d.Paths, d.WWID, d.Transport = []string{"sda", "sdb"}, "36001405a1b2", "fc" })
	wired := machine(disk("sda", "OS"))
	wired.NICs = []inspect.NIC{{Name: "eno1", MAC: "02:00:5e:10:00:01"}}
	for _, c := range []struct {
		name, rule, want string
		facts            *inspect.Facts
	}{
		{"the live system's image", "", "--offline " + config + "/dev/disk/by-id/ata-OS", wired},
		{"a signed image", "install: {image: {url: 'https://example.com/os.raw.xz'}}",
			"--image-file /var/cache/piezo-install/image " + config + "/dev/disk/by-id/ata-OS", wired},
		{"an image with a digest", "install: {image: {file: /os.raw, sha256: " + strings.Repeat("ab", 32) + "}}",
			"--image-file /os.raw --insecure " + config + "/dev/disk/by-id/ata-OS", wired},
		{"consoles and kernel arguments", "install: {kargs: [a=b, c], console: [tty0, 'ttyS0,115200n8']}",
			"--offline " + config + "--console tty0 --console ttyS0,115200n8 --append-karg a=b --append-karg c /dev/disk/by-id/ata-OS", wired},
		{"a network", "nics: {up: {}}\nnetwork: {eth: {type: ethernet, ports: up}}",
			"--offline " + config + "--copy-network --network-dir /run/piezo-install/network /dev/disk/by-id/ata-OS", wired},
		{"saved partitions", "disks: {os: {erase: coreos}}\ninstall: {save_partitions: ['data*']}",
			"--offline " + config + "--save-partlabel data* --save-partindex 5 /dev/disk/by-id/ata-OS", machine(disk("sda", "OS", coreOS, part("data1", xfs("d"))))},
		{"one LUN, two paths", "disks: {os: {match: {transport: fc}}}",
			"--offline " + config + "--append-karg rd.multipath=default --append-karg root=/dev/disk/by-label/dm-mpath-root --append-karg rw " +
				"/dev/disk/by-id/dm-uuid-mpath-36001405a1b2", machine(lun)},
		{"an encrypted LUN", "disks: {os: {match: {transport: fc}, luks: {tpm2: true}}}",
			"--offline " + config + "--append-karg rd.multipath=default /dev/disk/by-id/dm-uuid-mpath-36001405a1b2", machine(lun)},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := planFor(t, c.facts, c.rule)
			if got := strings.Join(p.InstallerArgs, " "); got != "install "+c.want {
				t.Errorf("got  %s\nwant install %s\n%v", got, c.want, p.Problems)
			}
		})
	}
}

func diskNames(disks []inspect.Disk) (names []string) {
	for _, d := range disks {
		names = append(names, d.Name)
	}
	return names
}

// steps sums up what piezo itself does around the installer.
func (w diskPlan) steps() string {
	var steps []string
	for label, names := range map[string][]string{"release": w.stopHolders, "before": diskNames(w.clearBefore), "after": diskNames(w.clearAfter)} {
		if len(names) > 0 {
			steps = append(steps, fmt.Sprint(label, names))
		}
	}
	if w.clearTarget {
		steps = append(steps, "scrub")
	}
	slices.Sort(steps)
	return strings.Join(steps, " ")
}

func TestDiskPlan(t *testing.T) {
	const (
		eraseAny = "disks: {os: {match: {serial: OS}, erase: any}}"
		wipeData = "disks: [{device: '{{ .disks.data.path }}', wipe_table: true}]"
		again    = "\ninstall: {generation: 2}"
	)
	os := disk("nvme0n1", "OS")
	oldBoot := disk("sda", "DATA", part("", inspect.Volume{FSType: "ext4", FSLabel: "boot"}))
	md := part("", inspect.Volume{FSType: "linux_raid_member", Holders: []string{"md127"}})
	lvm := part("", inspect.Volume{FSType: "LVM2_member", Holders: []string{"dm-0"}})
	otherLVM := part("", inspect.Volume{FSType: "LVM2_member", Holders: []string{"dm-1"}})
	ceph := disk("sda", "DATA", whole(inspect.Volume{FSType: "ceph_bluestore"}))
	mounted := part("", inspect.Volume{FSType: "xfs", Mounts: []string{"/srv"}})
	small := func(d *inspect.Disk) { d.Size = 7 << 30 }
	for _, c := range []struct {
		name, rule, storage, refusal, steps string
		facts                               *inspect.Facts
	}{
		{"a second boot label", dataRole("any"), "", "sda1 holds a filesystem labelled boot", "", machine(os, oldBoot)},
		{"a second boot label that the config wipes", dataRole("any"), wipeData, "", "after[sda]", machine(os, oldBoot)},
		{"a second boot label beyond erase", dataRole("never"), wipeData, "sda", "", machine(os, oldBoot)},
		{"half of an old mirror", dataRole("any"), "", "sda3 holds a filesystem labelled boot", "", machine(os, disk("sda", "DATA", mirrorHalf("2")))},
		{"held by LVM and md", eraseAny, "", "", "release[md127 dm-0] scrub", machine(disk("sda", "OS", md, lvm), disk("sdb", "OTHER", otherLVM))},
		{"held, without erase", "", "", "sda", "", machine(disk("sda", "OS", lvm))},
		{"a holder that spans a kept disk", eraseAny, "", "uses sdb1, and that must be kept", "", machine(disk("sda", "OS", md), disk("sdb", "OTHER", md))},
		{"a holder that spans both halves of a mirror", "disks: {os: {count: 2, erase: any}}", "", "", "release[md127] scrub",
			machine(disk("sda", "A", md), disk("sdb", "B", md))},
		{"a mirror's second half that shares a holder", "disks: {os: {count: 2, match: {serial: [A, B]}, erase: any}}", "", "uses sdc1, and that must be kept", "",
			machine(disk("sda", "A"), disk("sdb", "B", lvm), disk("sdc", "OTHER", lvm))},
		{"a mounted disk that the config wipes", dataRole("any"), wipeData, "/srv", "", machine(os, disk("sda", "DATA", mounted))},
		{"a mounted partition that it formats", dataRole("any"), "filesystems: [{device: /dev/sda1, format: xfs, wipe_filesystem: true}]", "/srv", "",
			machine(os, disk("sda", "DATA", mounted))},
		{"a mounted partition beside the one that it formats", dataRole("any"), "filesystems: [{device: /dev/sda2, format: xfs, wipe_filesystem: true}]", "", "",
			machine(os, disk("sda", "DATA", mounted, part("", xfs("scratch"))))},
		{"a second boot label on an array", dataRole("any"), "", "sda1 holds a filesystem labelled boot", "",
			machine(os, disk("sda", "DATA", part("", inspect.Volume{FSType: "linux_raid_member", Holders: []string{"md127"}, HolderLabels: []string{"boot"}})))},
		{"a saved filesystem labelled root", eraseAny + "\ninstall: {save_partitions: [data]}", "", "needs for itself", "", machine(disk("sda", "OS", coreOS, part("data", xfs("root"))))},
		{"a mirror of LUNs", "disks: {os: {count: 2}}", "", "does not mirror", "",
			machine(os, disk("sda", "LUN", func(d *inspect.Disk) { d.Paths, d.WWID = []string{"sda", "sdb"}, "36001405a1b2" }))},
		{"a holder on a saved partition", eraseAny + "\ninstall: {save_partitions: [data]}", "", "must be kept", "",
			machine(disk("sda", "OS", coreOS, part("data", inspect.Volume{FSType: "LVM2_member", Holders: []string{"dm-0"}})))},
		{"a holder of another kind", eraseAny, "", "cannot stop", "", machine(disk("sda", "OS", whole(inspect.Volume{FSType: "bcache", Holders: []string{"bcache0"}})))},
		{"mounted", eraseAny, "", "/srv", "", machine(disk("sda", "OS", mounted))},
		{"firmware RAID's signature is past the image", eraseAny, "", "", "scrub", machine(disk("nvme0n1", "OS", whole(inspect.Volume{FSType: "isw_raid_member"})))},
		{"Ceph survives a reinstall", dataRole("never") + again, "", "", "", machine(disk("nvme0n1", "OS", coreOS, stamped(ceph)), ceph)},
		{"a reinstall that needs the old stamp", dataRole("own") + again, wipeData, "", "before[sda]", machine(disk("nvme0n1", "OS", coreOS, stamped(ceph)), ceph)},
		{"a mirror's reinstall", "disks: {os: {count: 2}}" + again, "", "", "after[sdb]",
			machine(disk("sda", "A", mirrorHalf("1"), stamped()), disk("sdb", "B", mirrorHalf("2"), stamped()))},
		{"too small for CoreOS", "", "", "needs 8.0 GiB", "", machine(disk("sda", "OS", small))},
		{"a named image has its own size", "install: {image: {file: /os.raw, insecure: true}}", "", "", "", machine(disk("sda", "OS", small))},
		{"a saved partition in the image's way", "install: {save_partitions: [data]}", "", "needs the first 8.0 GiB", "", machine(disk("sda", "OS", part("data", xfs("d"))))},
		{"saving everything", eraseAny + "\ninstall: {save_partitions: ['*']}", "", "needs for itself", "", machine(disk("sda", "OS", coreOS))},
		{"no stable name", "", "", "sda", "", machine(disk("sda", "OS", func(d *inspect.Disk) { d.Path, d.Links = "", nil }))},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := planFor(t, c.facts, c.rule, c.storage)
			wantRefusal(t, p, c.refusal)
			if got := p.diskPlan.steps(); c.refusal == "" && got != c.steps {
				t.Errorf("steps are %q, want %q", got, c.steps)
			}
		})
	}
}

func TestWarnings(t *testing.T) {
	tank := disk("sda", "DATA", part("store", xfs("tank")))
	installed := machine(disk("nvme0n1", "OS", coreOS, stamped(tank)), tank)
	const again, format = "\ninstall: {generation: 2}", "filesystems: [{device: /dev/disk/by-partlabel/store, format: xfs, wipe_filesystem: true}]"
	mute := disk("sda", "DATA", func(d *inspect.Disk) { d.Unprobed, d.Content = true, inspect.Data })
	for _, c := range []struct {
		rule, storage, warning string
		facts                  *inspect.Facts
	}{
		{dataRole("own") + again, format, "after a power cut", installed},
		{dataRole("any") + again, format, "", installed},
		{dataRole("never"), "", "sda could not be probed", machine(disk("nvme0n1", "OS"), mute)},
	} {
		p := planFor(t, c.facts, c.rule, c.storage)
		wantRefusal(t, p, "")
		if got := p.Problems.Error(); !strings.Contains(got, c.warning) || c.warning == "" && got != "" {
			t.Errorf("%s: got %q, want %q", c.rule, got, c.warning)
		}
	}
}

func TestRefusedReinstallKeeps(t *testing.T) {
	ceph := disk("sda", "DATA", whole(inspect.Volume{FSType: "ceph_bluestore"}))
	p := planFor(t, machine(disk("nvme0n1", "OS", coreOS, stamped(ceph)), ceph),
		dataRole("never")+"\ninstall: {generation: 2}", "disks: [{device: /dev/sda, wipe_table: true}]")
	if p.Action != rules.Keep || p.Problems.Fatal() || p.InstallDisk.Name != "nvme0n1" || p.InstallerArgs != nil || p.Writes != nil {
		t.Errorf("got %+v", p)
	}
	installtest.WantError(t, p.Problems, "wipes the partition table of sda")
	installtest.WantError(t, p.ReinstallRefused.Err(), "wipes the partition table of sda")
	if kept := planFor(t, p.Decision.Facts, "hostname: not_a_name"); kept.Action != rules.Keep || kept.ReinstallRefused != nil {
		t.Errorf("no reinstall is due, but the action is %s with %v", kept.Action, kept.ReinstallRefused)
	}
}

// Each state is what a power cut leaves at one step of a reinstall under erase: never.
func TestEveryStepOfAReinstallCanBeResumed(t *testing.T) {
	const again = "\ninstall: {generation: 2, save_partitions: ['data*']}"
	unbooted := func(d *inspect.Disk) {
		d.Unbooted = true
		if d.Content == inspect.CoreOS {
			d.Content = inspect.Empty
		}
	}
	saved := part("data1", xfs("kept"))
	onlySaved := func(d *inspect.Disk) { d.Partitions = d.Partitions[4:] }
	emptyTable := func(d *inspect.Disk) { d.Table = "gpt" }
	cleared := disk("sda", "DATA")
	halfB := disk("sdb", "B", mirrorHalf("2"), stamped(), func(d *inspect.Disk) {
		d.Stamp.Disks["os"] = append(d.Stamp.Disks["os"], remembered(disk("sda", "A")))
	})
	const wipeData, mirror = "disks: [{device: /dev/sda, wipe_table: true}]", "disks: {os: {count: 2}}\ninstall: {generation: 2}"
	for _, c := range []struct {
		name, rule, storage string
		facts               *inspect.Facts
	}{
		{"data disk cleared", dataRole("own") + again, wipeData, machine(disk("nvme0n1", "OS", coreOS, saved, stamped(cleared)), cleared)},
		{"image being written", dataRole("own") + again, wipeData, machine(disk("nvme0n1", "OS", coreOS, saved, onlySaved), cleared)},
		{"image written", dataRole("own") + again, wipeData, machine(disk("nvme0n1", "OS", coreOS, saved, unbooted), cleared)},
		{"mirror: image being written", mirror, "", machine(disk("sda", "A", emptyTable), halfB)},
		{"mirror: image written", mirror, "", machine(disk("sda", "A", coreOS, unbooted), halfB)},
		{"mirror: second half cleared", mirror, "", machine(disk("sda", "A", coreOS, unbooted), disk("sdb", "B"))},
	} {
		t.Run(c.name, func(t *testing.T) { wantRefusal(t, planFor(t, c.facts, c.rule, c.storage), "") })
	}
}

// The last inspection compares these disks with the machine's, so planning must not change them.
func TestWritesAreTheDisksOfTheFacts(t *testing.T) {
	facts := func() *inspect.Facts {
		return machine(disk("sda", "DATA", part("store", xfs("tank"))), disk("nvme0n1", "OS"))
	}
	p := planFor(t, facts(), dataRole("any"), "disks: [{device: /dev/sda, wipe_table: true, partitions: [{label: new}]}]")
	if want := facts().Disks; !reflect.DeepEqual(p.Writes, want) || !reflect.DeepEqual(p.Decision.Facts.Disks, want) {
		t.Errorf("got  %+v\nwant %+v", p.Writes, want)
	}
}
