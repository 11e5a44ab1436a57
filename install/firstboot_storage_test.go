package install

import (
	"fmt"
	"strings"
	"testing"

	"github.com/coreos/go-semver/semver"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/install/internal/firstboot"
	"example.com/piezo/install/internal/installtest"
)

// wantOutcome checks a plan against "", "refuse: TEXT" or "warn: TEXT".
func wantOutcome(t *testing.T, p *Plan, want string) {
	t.Helper()
	kind, text, _ := strings.Cut(want, ": ")
	if kind == "refuse" {
		wantRefusal(t, p, text)
		return
	}
	wantRefusal(t, p, "")
	if got := p.Problems.Error(); !strings.Contains(got, text) || text == "" && got != "" {
		t.Errorf("got the warnings %q, want %q", got, text)
	}
}

func bootPartitions(entries string) string {
	return "disks: [{device: /dev/disk/by-id/coreos-boot-disk, partitions: [" + entries + "]}]\n"
}

func dataPartitions(entries string) string {
	return "disks: [{device: '{{ .disks.data.path }}', partitions: [" + entries + "]}]\n"
}

func onLabel(label, rest string) string {
	return "filesystems: [{device: /dev/disk/by-partlabel/" + label + ", " + rest + "}]\n"
}

const (
	rootOf8GiB = "{number: 4, label: root, size_mib: 8192, resize: true}"
	newRoot    = "format: ext4, label: root, wipe_filesystem: true"
	luksRoot   = "filesystems: [{device: /dev/mapper/root, " + newRoot + "}]\nluks: [{name: root, device: /dev/disk/by-partlabel/root, wipe_volume: true"
)

func TestBootDisk(t *testing.T) {
	const wipeBootDisk = "disks: [{device: /dev/disk/by-id/coreos-boot-disk, wipe_table: true, partitions: ["
	const moveBootAndRoot = "filesystems: [{device: /dev/disk/by-partlabel/b, format: ext4, label: boot, wipe_filesystem: true}, {device: /dev/disk/by-partlabel/r, " + newRoot + "}]"
	for name, c := range map[string]struct{ storage, want string }{
		"a wiped table":                  {wipeBootDisk + "{label: scratch}]}]", "refuse: wipes the partition table"},
		"no EFI partition after a wipe":  {wipeBootDisk + "{label: b, size_mib: 384}, {label: r}]}]\n" + moveBootAndRoot, "refuse: EFI system partition"},
		"a size without resize":          {bootPartitions("{number: 4, size_mib: 20000}"), "refuse: add resize: true"},
		"size 0 without resize":          {bootPartitions("{number: 4, size_mib: 0}"), "refuse: add resize: true"},
		"size 0 with resize":             {bootPartitions("{number: 4, size_mib: 0, resize: true}"), ""},
		"a number of the image's":        {bootPartitions("{number: 3, label: var}"), "refuse: different label"},
		"root shrunk":                    {bootPartitions("{number: 4, size_mib: 500, resize: true}"), "refuse: shrinks"},
		"root shrunk in some releases":   {bootPartitions("{number: 4, size_mib: 3000, resize: true}"), "warn: as some releases do"},
		"root deleted":                   {bootPartitions("{number: 4, should_exist: false, wipe_partition_entry: true}"), "refuse: no root filesystem"},
		"boot deleted without leave":     {bootPartitions("{number: 3, should_exist: false}"), "refuse: add wipe_partition_entry"},
		"boot grown into root":           {bootPartitions("{number: 3, size_mib: 1024, resize: true}"), "refuse: would overlap"},
		"a start inside root":            {bootPartitions("{label: var, start_mib: 1000}"), "refuse: would overlap"},
		"nothing left after root":        {bootPartitions("{number: 4, size_mib: 0, resize: true}, {label: var}"), "refuse: does not fit"},
		"root boxed in":                  {bootPartitions("{label: var}"), "warn: cannot grow to the 8 GiB"},
		"root boxed in by a start":       {bootPartitions("{label: var, start_mib: 6000}"), "warn: cannot grow to the 8 GiB"},
		"root resized first":             {bootPartitions(rootOf8GiB + ", {label: var}"), ""},
		"a small new root":               {bootPartitions("{number: 4, size_mib: 6000, resize: true}") + onLabel("root", newRoot), "warn: needs 8 GiB"},
		"a tiny new root":                {bootPartitions("{number: 4, size_mib: 500, resize: true}") + onLabel("root", newRoot), "refuse: too small"},
		"root in another format":         {onLabel("root", newRoot), ""},
		"root without its label":         {onLabel("root", "format: xfs, wipe_filesystem: true"), "refuse: label: root"},
		"root without wipe_filesystem":   {onLabel("root", "format: ext4, label: root"), `refuse: holds xfs labelled "root"`},
		"root as vfat":                   {onLabel("root", "format: vfat, label: root, wipe_filesystem: true"), "refuse: use xfs"},
		"boot without its label":         {onLabel("boot", "format: ext4, wipe_filesystem: true"), "refuse: label: boot"},
		"the EFI partition formatted":    {onLabel("EFI-SYSTEM", "format: vfat, wipe_filesystem: true"), "refuse: boot a second time"},
		"no BIOS partition under UEFI":   {bootPartitions("{number: 1, should_exist: false, wipe_partition_entry: true}"), ""},
		"LUKS without a way to unlock":   {luksRoot + "}]", "refuse: no later boot could unlock it"},
		"LUKS with a typed key":          {luksRoot + ", key_file: {inline: k}}]", "warn: types its key"},
		"a Tang pin without the network": {luksRoot + `, clevis: {custom: {pin: tang, config: '{"url": "http://192.0.2.7"}'}}}]`, "warn: needs_network: true"},
		"a Tang pin with the network":    {luksRoot + `, clevis: {custom: {pin: tang, needs_network: true, config: '{"url": "http://192.0.2.7"}'}}}]`, ""},
		"LUKS with a TPM":                {luksRoot + ", clevis: {tpm2: true}}]", ""},
		"LUKS with too high a threshold": {luksRoot + ", clevis: {tpm2: true, threshold: 2}}]", "refuse: threshold of 2"},
		"an empty root inside LUKS":      {strings.Replace(luksRoot, ", wipe_filesystem: true", "", 1) + ", clevis: {tpm2: true}}]", "refuse: would be empty"},
		"a link that CoreOS lacks":       {bootPartitions(rootOf8GiB+", {label: var}") + "filesystems: [{device: /dev/disk/by-id/coreos-boot-disk-part5, format: xfs}]", "refuse: only the whole boot disk"},
		"a link that udev makes":         {bootPartitions(rootOf8GiB+", {label: var}") + "filesystems: [{device: '{{ .disks.os.path }}-part5', format: xfs}]", ""},
		"a number that is not given out": {bootPartitions(rootOf8GiB+", {label: var}") + "filesystems: [{device: '{{ .disks.os.path }}-part6', format: xfs}]", "refuse: will not have"},
	} {
		t.Run(name, func(t *testing.T) {
			facts := machine(disk("nvme0n1", "OS"))
			facts.Firmware.Mode = "uefi"
			wantOutcome(t, planFor(t, facts, "", c.storage), c.want)
		})
	}
}

func TestDataDisk(t *testing.T) {
	const wipe = "disks: [{device: '{{ .disks.data.path }}', wipe_table: true, partitions: [{label: new}]}]\n"
	const two = "{label: a, size_mib: 1000}, {label: b, size_mib: 1000}"
	const array = "raid: [{name: r, devices: [/dev/disk/by-partlabel/a, /dev/disk/by-partlabel/b], level: "
	for name, c := range map[string]struct{ storage, want string }{
		"an old filesystem under a new table": {wipe + onLabel("new", "format: ext4"), "refuse: from an old partition"},
		"the same, wiped":                     {wipe + onLabel("new", "format: ext4, wipe_filesystem: true"), ""},
		"a shrunken filesystem":               {dataPartitions("{number: 1, size_mib: 500, resize: true}") + onLabel("store", "format: xfs, path: /var/x"), "refuse: cannot be mounted"},
		"a label that the disk has":           {dataPartitions("{label: store}"), "refuse: give the entry number: 1"},
		"two partitions that fill the disk":   {dataPartitions("{label: a}, {label: b}"), "warn: gets only"},
		"number 129":                          {dataPartitions("{number: 129}"), "refuse: 1 to 128"},
		"a small xfs":                         {dataPartitions("{label: a, size_mib: 200}") + onLabel("a", "format: xfs"), "refuse: at least 300 MiB"},
		"a small ext4":                        {dataPartitions("{label: a, size_mib: 200}") + onLabel("a", "format: ext4"), ""},
		"an invalid UUID":                     {dataPartitions(two) + onLabel("a", "format: ext4, uuid: data"), "refuse: not a valid UUID"},
		"RAID 6 of two":                       {dataPartitions(two) + array + "raid6}]", "refuse: at least 4 devices"},
		"a formatted RAID member":             {dataPartitions(two) + array + "raid1}]\n" + onLabel("a", "format: xfs, wipe_filesystem: true"), "refuse: already in use by /dev/md/r"},
		"a label that formatting removes":     {"filesystems: [{device: /dev/disk/by-label/tank, format: xfs, wipe_filesystem: true, path: /var/x}]", "refuse: no longer exists"},
		"a second root label":                 {dataPartitions(two) + onLabel("a", "format: xfs, label: root"), "warn: second filesystem labelled root"},
	} {
		t.Run(name, func(t *testing.T) {
			facts := machine(disk("nvme0n1", "OS"), disk("sda", "DATA", part("store", xfs("tank"))))
			wantOutcome(t, planFor(t, facts, dataRole("any"), c.storage), c.want)
		})
	}
}

func TestMemoryToMoveRoot(t *testing.T) {
	for memory, want := range map[uint64]string{1 << 30: "refuse: 4 GiB of memory", 2 << 30: "warn: 4 GiB of memory", 3800 << 20: ""} {
		facts := machine(disk("sda", "A"), disk("sdb", "B"))
		facts.Memory = memory
		wantOutcome(t, planFor(t, facts, "disks: {os: {count: 2}}"), want)
		wantOutcome(t, planFor(t, facts, "disks: {os: {pick: first}}"), "")
	}
}

func TestLargeSectorsNeedUEFI(t *testing.T) {
	for mode, want := range map[string]string{"bios": "warn: only under UEFI", "uefi": ""} {
		facts := machine(disk("sda", "A"))
		facts.CPU.Arch, facts.Firmware.Mode, facts.Disks[0].SectorSize = "x86_64", mode, 4096
		wantOutcome(t, planFor(t, facts, "disks: {os: {pick: first}}"), want)
	}
}

func TestMirrorOnEachArchitecture(t *testing.T) {
	for arch, mode := range map[string]string{"x86_64": "bios", "aarch64": "uefi", "ppc64le": ""} {
		facts := machine(disk("sda", "A"), disk("sdb", "B"))
		facts.CPU.Arch, facts.Firmware.Mode = arch, mode
		for size, want := range map[int]string{20480: "", 6000: "warn: needs 8 GiB"} {
			dir := t.TempDir()
			files := fleetFiles("disks: {os: {count: 2}}", fmt.Sprintf("disks: [{device: /dev/disk/by-id/ata-A, partitions: [{label: root-1, size_mib: %d}]}]", size))
			files["templates/0.bu"] = strings.Replace(files["templates/0.bu"], "1.5.0", "1.6.0", 1) // which advises partition numbers
			installtest.WriteFiles(t, dir, files)
			wantOutcome(t, planIn(t, dir, facts), want)
		}
	}
}

func TestDASD(t *testing.T) {
	facts := machine(disk("dasda", "OS", func(d *inspect.Disk) { d.Transport, d.SectorSize = "dasd", 4096 }))
	facts.CPU.Arch = "s390x"
	wantOutcome(t, planFor(t, facts, "", onLabel("root", newRoot)), "refuse: have no labels")
	wantOutcome(t, planFor(t, facts, "", bootPartitions("{label: var}")), "refuse: only GPT")
	wantOutcome(t, planFor(t, facts, "", "filesystems: [{device: /dev/dasda2, "+newRoot+"}]"), "")
}

func lun(d *inspect.Disk) {
	d.Paths, d.WWID, d.Transport, d.Path = []string{"sda", "sdb"}, "36001405a1b2", "fc", "/dev/disk/by-id/dm-uuid-mpath-36001405a1b2"
}

func TestMultipathNames(t *testing.T) {
	facts := machine(disk("nvme0n1", "OS"), disk("sda", "DATA", lun))
	const on = "\ninstall: {kargs: [rd.multipath=default]}"
	format := func(device string) string {
		return dataPartitions("{label: a}") + "filesystems: [{device: /dev/disk/by-id/" + device + ", format: xfs}]"
	}
	wantOutcome(t, planFor(t, facts, dataRole("never"), dataPartitions("{label: a}")), "refuse: rd.multipath=default")
	wantOutcome(t, planFor(t, facts, dataRole("never")+on, format("dm-uuid-part1-mpath-36001405a1b2")), "")
	wantOutcome(t, planFor(t, facts, dataRole("never")+on, format("dm-uuid-mpath-36001405a1b2-part1")), "refuse: dm-uuid-partN-mpath")
}

func TestVersionsAtADesk(t *testing.T) {
	plain, san := machine(disk("sda", "OS")), machine(disk("sda", "OS", lun))
	const onSAN, encrypted = "disks: {os: {match: {transport: fc}}}\n", "disks: {os: {match: {transport: fc}, luks: {tpm2: true}}}\n"
	wantOutcome(t, planFor(t, plain, "install: {ignition_spec: 3.2}", bootPartitions(rootOf8GiB)), "refuse: spec 3.4.0, and install.ignition_spec")
	wantOutcome(t, planFor(t, plain, "install: {ignition_spec: v3.4.0}", bootPartitions(rootOf8GiB)), "")
	wantOutcome(t, planFor(t, san, onSAN, bootPartitions(rootOf8GiB)), "warn: Ignition 2.20 to 2.23")
	wantOutcome(t, planFor(t, san, onSAN+"install: {ignition_spec: 3.6.0}", bootPartitions(rootOf8GiB)), "")
	wantOutcome(t, planFor(t, san, encrypted), "warn: coreos-installer 0.22")
	wantOutcome(t, planFor(t, san, encrypted+"install: {ignition_spec: 3.5.0}"), "")
}

func TestWhatIsKnownOfTheImageOnTheMachine(t *testing.T) {
	san := machine(disk("sda", "OS", lun))
	partitioned := planFor(t, san, "disks: {os: {match: {transport: fc}}}", bootPartitions("{label: var, start_mib: 3000}"))
	encrypted := planFor(t, san, "disks: {os: {match: {transport: fc}, luks: {tpm2: true}}}")
	table := func(rootSize int64) []blockdev.Partition {
		return []blockdev.Partition{{Number: 1, Start: 1 << 20, Size: 1 << 20}, {Number: 2, Start: 2 << 20, Size: 1 << 20},
			{Number: 3, Start: 3 << 20, Size: 1 << 20}, {Number: 4, Start: 4 << 20, Size: rootSize}}
	}
	for _, c := range []struct {
		plan  *Plan
		image firstboot.Image
		err   string
	}{
		{partitioned, firstboot.Image{Ignition: semver.New("2.14.0")}, "needs Ignition 2.15.0"},
		{partitioned, firstboot.Image{Ignition: semver.New("2.21.0")}, "refuses to partition"},
		{partitioned, firstboot.Image{Ignition: semver.New("2.24.0")}, ""},
		{partitioned, firstboot.Image{Partitions: table(2 << 30)}, ""},
		{partitioned, firstboot.Image{Partitions: table(3 << 30)}, "would overlap"},
		{encrypted, firstboot.Image{Installer: semver.New("0.17.0")}, "this one has 0.17.0"},
		{encrypted, firstboot.Image{Installer: semver.New("0.22.1")}, ""},
	} {
		_, problems := firstboot.Simulate(c.plan.Decision, c.plan.Config, firstboot.Conditions{Image: c.image, Clears: func(inspect.Disk) bool { return false }})
		installtest.WantError(t, problems.Err(), c.err)
	}
}

// This is the layout in Fedora CoreOS's documentation.
func TestSeparateVarSurvivesAReinstall(t *testing.T) {
	const rule = "install: {generation: 2, save_partitions: [var]}"
	layout := bootPartitions(rootOf8GiB+", {label: var, size_mib: 0}") + onLabel("var", "format: xfs, path: /var, with_mount_unit: true")
	first := planFor(t, machine(disk("sda", "OS")), rule, layout)
	wantOutcome(t, first, "")

	installed := machine(disk("sda", "OS", coreOS, part("var", xfs("")), stamped()))
	installed.Disks[0].Partitions[4].Start = (513 + 8192) << 20
	again := planFor(t, installed, rule, layout)
	wantOutcome(t, again, "")
	want := strings.Replace(string(first.Config.Ignition), `{"label":"var","sizeMiB":0}`, `{"label":"var","number":5}`, 1)
	if got := string(again.Config.Ignition); got != want || got == string(first.Config.Ignition) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for change, reason := range map[[2]string]string{
		{"8192", "9000"}: "would overlap", {"size_mib: 0", "size_mib: 5000"}: "different size", {"format: xfs", "format: xfs, wipe_filesystem: true"}: "save_partitions keeps",
	} {
		installtest.WantError(t, planFor(t, installed, rule, strings.Replace(layout, change[0], change[1], 1)).ReinstallRefused.Err(), reason)
	}
}
