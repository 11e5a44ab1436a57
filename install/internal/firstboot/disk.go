package firstboot

import (
	"cmp"
	"slices"
	"strconv"

	"example.com/piezo/inspect"
	"example.com/piezo/rules"
)

// MinRootSize is the smallest root filesystem that CoreOS accepts.
const MinRootSize = 8 << 30

// imagePartitions are the partitions that the image brings to the target.
// Numbers 1 and 2 differ by architecture.
var imagePartitions = []inspect.Partition{
	{Number: 1, Label: "BIOS-BOOT"},
	{Number: 2, Label: "EFI-SYSTEM", Volume: inspect.Volume{FSLabel: "EFI-SYSTEM"}},
	{Number: 3, Label: "boot", Volume: inspect.Volume{FSLabel: "boot"}},
	{Number: 4, Label: "root", Volume: inspect.Volume{FSLabel: "root"}},
}

// A Disk is a disk as Ignition will find it, and then leave it, at first boot.
type Disk struct {
	inspect.Disk
	Target     bool // the installer writes the image to it
	partitions []*device
	whole      *device

	Written bool     // the config writes to it
	Wiped   bool     // the config leaves nothing of what it holds
	changed []string // the kernel's names of the partitions that the config writes to
}

// all is the whole disk, then its partitions.
func (d *Disk) all() []*device { return append([]*device{d.whole}, d.partitions...) }

// Loses reports whether the config overwrites that volume of the disk.
func (d *Disk) Loses(v inspect.Partition) bool {
	return d.Wiped || slices.Contains(d.changed, v.Name)
}

// A device is a whole disk or one of its partitions.
type device struct {
	inspect.Partition
	disk  *Disk
	saved bool // save_partitions names it
	// isNew is set if the image or the config creates it, so the facts do not describe it.
	isNew bool
}

func (dev *device) String() string {
	switch {
	case dev.Name != "":
		return dev.Name
	case dev.Number == 0:
		return "a new partition of " + dev.disk.Name
	}
	return "partition " + strconv.Itoa(dev.Number) + " of " + dev.disk.Name
}

// disksAfterInstall returns the disks as they will be after the installer has run.
func disksAfterInstall(decision *rules.Decision) []*Disk {
	disks, target := decision.Facts.Disks, decision.Disks[rules.OS].Disks[0].Name
	result := make([]*Disk, len(disks))
	for i, disk := range disks {
		d := &Disk{Disk: disk, Target: disk.Name == target}
		d.whole = &device{Partition: inspect.Partition{Name: disk.Name, Volume: disk.Volume}, disk: d}
		next := 1
		if d.Target {
			d.whole.Volume = inspect.Volume{}
			for _, part := range imagePartitions {
				d.partitions = append(d.partitions, &device{Partition: part, disk: d, isNew: true})
				next = part.Number + 1
			}
		}
		byNumber := func(a, b inspect.Partition) int { return cmp.Compare(a.Number, b.Number) }
		for _, part := range slices.SortedFunc(slices.Values(disk.Partitions), byNumber) {
			dev := &device{Partition: part, disk: d, saved: decision.Settings.Saves(part)}
			if d.Target {
				if !dev.saved {
					continue
				}
				// The installer moves a saved partition's number past the image's.
				dev.Number = max(next, part.Number)
				next = dev.Number + 1
			}
			d.partitions = append(d.partitions, dev)
		}
		result[i] = d
	}
	return result
}

// partition returns the device with that number, or nil.
func (d *Disk) partition(number int) *device {
	for _, dev := range d.partitions {
		if number != 0 && dev.Number == number {
			return dev
		}
	}
	return nil
}
