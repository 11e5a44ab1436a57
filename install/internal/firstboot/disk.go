package firstboot

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/inspect"
	"example.com/piezo/rules"
)

// A Disk is a disk as Ignition will find it, and then leave it, at first boot.
type Disk struct {
	inspect.Disk
	Target  bool // the installer writes the image to it
	Written bool // the config writes to it
	Wiped   bool // the config leaves nothing of what it holds

	table      string // the type of its partition table now; the embedded facts keep the type that was inspected
	whole      *device
	partitions []*device
	changed    []string // the kernel's names of the partitions that the config writes to
	// leftovers are partitions that are no longer in the table. Their contents stay
	// on the disk, and reappear in a new partition with the same start.
	leftovers []*device
	newTable  bool // Ignition creates the partition table
}

// Loses reports whether the config overwrites that volume of the disk.
func (d *Disk) Loses(v inspect.Partition) bool {
	return d.Wiped || slices.Contains(d.changed, v.Name)
}

// all is the whole disk, then its partitions.
func (d *Disk) all() []*device { return append([]*device{d.whole}, d.partitions...) }

// partition returns the partition with that number, or nil.
func (d *Disk) partition(number int) *device {
	if i := slices.IndexFunc(d.partitions, func(dev *device) bool { return dev.Number == number }); i >= 0 && number != 0 {
		return d.partitions[i]
	}
	return nil
}

// A device is a whole disk, a partition, or an array or LUKS volume of the config.
// Its Volume is what it holds at this point of the simulation. A Start or Size of 0 is unknown.
type device struct {
	inspect.Partition
	disk  *Disk // nil for an array or LUKS volume
	saved bool  // save_partitions names it
	isNew bool  // the image or the config creates the partition

	fromImage bool              // it holds what the image brought
	truncated bool              // it is smaller than the filesystem in it
	formatted *types.Filesystem // the entry that created its filesystem
	usedBy    *device           // the array or LUKS volume on it

	// For an array or LUKS volume:
	paths   []string
	members []*device
	luks    *types.Luks
	reused  bool // the LUKS volume exists already, and its contents are unknown
}

func (dev *device) String() string {
	if dev.Name != "" {
		return dev.Name
	}
	return fmt.Sprintf("partition %d of %s", dev.Number, dev.disk.Name)
}

// describe adds the label, if there is one.
func (dev *device) describe() string {
	if dev.Label == "" {
		return dev.String()
	}
	return fmt.Sprintf("%s (%q)", dev, dev.Label)
}

// setVolume replaces what the device holds.
func (dev *device) setVolume(v inspect.Volume) {
	dev.Volume, dev.fromImage, dev.truncated, dev.formatted = v, false, false, nil
}

// stack returns the device and every device below it.
func (dev *device) stack() []*device {
	all := []*device{dev}
	for _, member := range dev.members {
		all = append(all, member.stack()...)
	}
	return all
}

// disksAfterInstall returns the disks as they will be when the installer has written an image with those partitions.
func disksAfterInstall(decision *rules.Decision, image []inspect.Partition, clears func(inspect.Disk) bool) []*Disk {
	disks := make([]*Disk, len(decision.Facts.Disks))
	for i := range disks {
		disk := &decision.Facts.Disks[i]
		d := &Disk{Disk: *disk, table: disk.Table, Target: disk.Name == decision.Disks[rules.OS].Disks[0].Name}
		d.whole = &device{Partition: inspect.Partition{Name: disk.Name, Size: disk.Size, Volume: disk.Volume}, disk: d}
		d.newTable = !d.Target && disk.Table == "" && len(disk.Partitions) == 0
		var last inspect.Partition
		if d.Target {
			d.table, d.whole.Volume, last = "gpt", inspect.Volume{}, image[len(image)-1]
			for _, part := range image {
				d.partitions = append(d.partitions, &device{Partition: part, disk: d, isNew: true, fromImage: true})
			}
		}
		number := last.Number
		byNumber := func(a, b inspect.Partition) int { return cmp.Compare(a.Number, b.Number) }
		for _, part := range slices.SortedStableFunc(slices.Values(disk.Partitions), byNumber) {
			dev := &device{Partition: part, disk: d, saved: decision.Settings.Saves(part)}
			if !d.Target || dev.saved {
				// The installer moves a saved partition's number past the image's.
				number = max(number+1, part.Number)
				dev.Number = number
				d.partitions = append(d.partitions, dev)
			} else if part.Start >= end(last) && !clears(*disk) {
				d.leftovers = append(d.leftovers, dev)
			}
		}
		disks[i] = d
	}
	return disks
}
