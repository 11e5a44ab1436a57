package install

import (
	"fmt"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/installtest"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

const gb = 1_000_000_000

// disk is an empty disk, changed by each of with.
func disk(name, serial string, with ...func(*inspect.Disk)) inspect.Disk {
	d := inspect.Disk{
		Name: name, Serial: serial, Size: 480 * gb, Transport: "sata", SectorSize: 512, Content: inspect.Empty,
		Path: "/dev/disk/by-id/ata-" + serial, Location: "pci-0000:00:1f.2-ata-" + serial,
	}
	if strings.HasPrefix(name, "nvme") {
		d.Transport, d.Path = "nvme", "/dev/disk/by-id/nvme-"+serial
	}
	d.Links = []string{d.Path, "/dev/disk/by-path/" + d.Location}
	for _, change := range with {
		change(&d)
	}
	return d
}

func partitionName(disk string, number int) string {
	if strings.HasPrefix(disk, "nvme") {
		disk += "p"
	}
	return fmt.Sprint(disk, number)
}

// part adds a partition of 10 GiB after the others.
func part(label string, v inspect.Volume) func(*inspect.Disk) {
	return func(d *inspect.Disk) {
		n := len(d.Partitions) + 1
		d.Table, d.Content, d.Busy = "gpt", inspect.Data, d.Busy || len(v.Holders)+len(v.Mounts) > 0
		d.Partitions = append(d.Partitions, inspect.Partition{
			Name: partitionName(d.Name, n), Number: n, Start: 1<<20 + uint64(n-1)*10<<30, Size: 10 << 30,
			Label: label, UUID: fmt.Sprintf("part-%s-%d", strings.ToLower(d.Serial), n), Volume: v,
		})
	}
}

func xfs(label string) inspect.Volume {
	return inspect.Volume{FSType: "xfs", FSLabel: label, FSUUID: "uuid-" + label}
}

// whole puts a volume on the disk itself.
func whole(v inspect.Volume) func(*inspect.Disk) {
	return func(d *inspect.Disk) { d.Volume, d.Content, d.Busy = v, inspect.Data, len(v.Holders)+len(v.Mounts) > 0 }
}

func coreOS(d *inspect.Disk) {
	part("BIOS-BOOT", inspect.Volume{})(d)
	part("EFI-SYSTEM", inspect.Volume{FSType: "vfat", FSLabel: "EFI-SYSTEM"})(d)
	part("boot", inspect.Volume{FSType: "ext4", FSLabel: "boot"})(d)
	part("root", inspect.Volume{FSType: "xfs", FSLabel: "root"})(d)
	d.Content = inspect.CoreOS
}

func mirrorHalf(n string) func(*inspect.Disk) {
	return func(d *inspect.Disk) {
		part("bios-"+n, inspect.Volume{})(d)
		part("esp-"+n, inspect.Volume{FSType: "vfat", FSLabel: "esp-" + n})(d)
		part("boot-"+n, inspect.Volume{FSType: "linux_raid_member", FSLabel: "any:md-boot"})(d)
		part("root-"+n, inspect.Volume{FSType: "linux_raid_member", FSLabel: "any:md-root"})(d)
		d.Content = inspect.CoreOS
	}
}

func remembered(d inspect.Disk) inspect.StampedDisk {
	return inspect.StampedDisk{Path: d.Path, Serial: d.Serial, WWN: d.WWN, Size: d.Size}
}

// stamped gives a disk the test fleet's first stamp, which lists those data disks.
func stamped(data ...inspect.Disk) func(*inspect.Disk) {
	return func(d *inspect.Disk) {
		d.Stamp = &inspect.Stamp{
			Version: 1, Fleet: "dc1", Generation: 1, Machine: inspect.MachineIDs{Serial: "7XK2P93"},
			Disks: map[string][]inspect.StampedDisk{"os": {remembered(*d)}},
		}
		for _, other := range data {
			d.Stamp.Disks["data"] = append(d.Stamp.Disks["data"], remembered(other))
		}
	}
}

func machine(disks ...inspect.Disk) *inspect.Facts {
	return &inspect.Facts{
		Version: 1, System: inspect.System{Serial: "7XK2P93"}, CPU: inspect.CPU{Arch: "x86_64"},
		Firmware: inspect.Firmware{Mode: "bios", TPM: new(true)}, Disks: disks,
	}
}

const butaneHead = "variant: fcos\nversion: 1.5.0\n"

func planIn(t testing.TB, dir string, facts *inspect.Facts) *Plan {
	t.Helper()
	r, err := render.New(render.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return NewPlan(rules.Load(rules.Checkout{Dir: dir, Source: dir}, nil), r, facts)
}

// fleetFiles is a fleet of one rule, with a template for each storage section.
func fleetFiles(rule string, storage ...string) map[string]string {
	files := map[string]string{"fleet.yaml": "version: 1\nname: dc1\n"}
	var templates []string
	for i, section := range storage {
		if section != "" {
			name := fmt.Sprintf("templates/%d.bu", i)
			files[name] = butaneHead + "storage:\n  " + strings.ReplaceAll(section, "\n", "\n  ") + "\n"
			templates = append(templates, name)
		}
	}
	if templates != nil {
		rule += "\ntemplates: [" + strings.Join(templates, ", ") + "]"
	}
	files["rules/all.yaml"] = "name: all\n" + rule + "\n"
	return files
}

func planFor(t testing.TB, facts *inspect.Facts, rule string, storage ...string) *Plan {
	t.Helper()
	dir := t.TempDir()
	installtest.WriteFiles(t, dir, fleetFiles(rule, storage...))
	return planIn(t, dir, facts)
}
