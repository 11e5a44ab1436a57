package diff

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/rules"
)

// A description is everything that an install would put on a machine, as text by
// item name. It leaves out kernel device names, which can change at every boot.
type description map[string]string

func (d description) line(item, format string, args ...any) {
	d[item] += hideInURLs(fmt.Sprintf(format, args...)) + "\n"
}

func describe(plan *install.Plan) description {
	d := describeSettings(plan, nil)
	// Manifests are left out: they only repeat the config and the image.
	d.ignition("", plan.Config.Ignition)
	return d
}

// describeSettings describes everything but the Ignition config. To save time, it
// leaves out the disk roles that are the same in other.
func describeSettings(plan *install.Plan, other map[string]rules.DiskRole) description {
	d, decision := description{}, plan.Decision
	if decision.Hostname != "" {
		d.line("hostname", "%s", decision.Hostname)
	}
	for name, role := range decision.Disks {
		if same, ok := other[name]; ok && same.Erase == role.Erase && slices.EqualFunc(same.Disks, role.Disks, sameDisk) {
			continue
		}
		for _, disk := range role.Disks {
			d.line("disk role "+name, "%s (%s)", diskID(disk), explain.DiskKind(disk))
		}
		d.line("disk role "+name, "erase: %s", role.Erase)
	}
	for name, role := range decision.NICs {
		for _, nic := range role.NICs {
			d.line("port role "+name, "%s", cmp.Or(nic.MAC, nic.PCI, nic.Name))
		}
	}

	settings := decision.Settings
	d.line("install.generation", "%d", settings.Generation)
	d.line("install.after", "%s", settings.After)
	d.line("install.confirm", "%t", settings.Confirm)
	if image := settings.Image; image != nil {
		d.line("install.image", "%s", cmp.Or(image.File, withoutCredentials(image.URL)))
		d.line("install.image", "sha256: %s, insecure: %t", cmp.Or(image.SHA256, "none"), image.Insecure)
	}
	for item, values := range map[string][]string{
		"install.kargs":           plan.Config.Kargs,
		"install.console":         settings.Console,
		"install.save_partitions": settings.SavePartitions,
		"install.take_over":       settings.TakeOver,
		"preflight":               explain.Preflight(decision),
	} {
		for _, value := range values {
			d.line(item, "%s", value)
		}
	}

	for _, keyfile := range plan.Config.Network {
		d["network "+keyfile.Name] = string(keyfile.Data)
	}
	return d
}

func sameDisk(a, b inspect.Disk) bool {
	return diskID(a) == diskID(b) && a.Size == b.Size && a.Transport == b.Transport && a.Model == b.Model
}

func diskID(disk inspect.Disk) string {
	return cmp.Or(disk.Path, disk.WWN, disk.Serial, disk.Location, disk.Name)
}
