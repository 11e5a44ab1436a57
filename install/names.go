package install

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/inspect"
)

// bootDisk is CoreOS's link to the disk that it started from.
const bootDisk = "/dev/disk/by-id/coreos-boot-disk"

// imagePartitions are the partitions that the image brings to the target.
// Numbers 1 and 2 differ by architecture.
var imagePartitions = []inspect.Partition{
	{Number: 1, Label: "BIOS-BOOT"},
	{Number: 2, Label: "EFI-SYSTEM", Volume: inspect.Volume{FSLabel: "EFI-SYSTEM"}},
	{Number: 3, Label: "boot", Volume: inspect.Volume{FSLabel: "boot"}},
	{Number: 4, Label: "root", Volume: inspect.Volume{FSLabel: "root"}},
}

// A drive is a disk as Ignition will find it, and then leave it, at first boot.
type drive struct {
	inspect.Disk
	target bool
	slots  []*slot // its partitions
	whole  *slot

	written  bool     // the config writes to it
	replaced bool     // the config leaves nothing of what it holds
	changed  []string // the kernel's names of the partitions that the config writes to
}

// all is the whole disk, then its partitions.
func (d *drive) all() []*slot { return append([]*slot{d.whole}, d.slots...) }

// loses reports whether the config overwrites that volume of the drive.
func (d *drive) loses(v inspect.Partition) bool {
	return d.replaced || slices.Contains(d.changed, v.Name)
}

// A slot is a whole disk or one of its partitions.
type slot struct {
	inspect.Partition
	drive *drive
	saved bool // save_partitions names it
	// fresh is set on what the image or the config brings, whose bytes are not known.
	fresh bool
}

func (s *slot) String() string {
	switch {
	case s.Name != "":
		return s.Name
	case s.Number == 0:
		return "a new partition of " + s.drive.Name
	}
	return "partition " + strconv.Itoa(s.Number) + " of " + s.drive.Name
}

// firstBoot returns the disks as they will be after the installer has run.
func firstBoot(disks []inspect.Disk, target string, saves func(inspect.Partition) bool) []*drive {
	drives := make([]*drive, len(disks))
	for i, disk := range disks {
		d := &drive{Disk: disk, target: disk.Name == target}
		d.whole = &slot{Partition: inspect.Partition{Name: disk.Name, Volume: disk.Volume}, drive: d}
		next := 1
		if d.target {
			d.whole.Volume = inspect.Volume{}
			for _, part := range imagePartitions {
				d.slots = append(d.slots, &slot{Partition: part, drive: d, fresh: true})
				next = part.Number + 1
			}
		}
		byNumber := func(a, b inspect.Partition) int { return cmp.Compare(a.Number, b.Number) }
		for _, part := range slices.SortedFunc(slices.Values(disk.Partitions), byNumber) {
			s := &slot{Partition: part, drive: d, saved: saves(part)}
			if d.target {
				if !s.saved {
					continue
				}
				// The installer moves a saved partition's number past the image's.
				s.Number = max(next, part.Number)
				next = s.Number + 1
			}
			d.slots = append(d.slots, s)
		}
		drives[i] = d
	}
	return drives
}

// partition returns the slot with that number, or nil.
func (d *drive) partition(number int) *slot {
	for _, s := range d.slots {
		if number != 0 && s.Number == number {
			return s
		}
	}
	return nil
}

var (
	partLink   = regexp.MustCompile(`^(.+)-part([0-9]+)$`)
	udevEscape = regexp.MustCompile(`\\x[0-9a-fA-F]{2}`)
	// Kernel names: the driver's prefix, then the disk, then maybe a partition.
	letteredName = regexp.MustCompile(`^(sd|vd|xvd|hd|dasd)([a-z]+)([0-9]*)$`)
	numberedName = regexp.MustCompile(`^(nvme|mmcblk|pmem)([0-9]+(?:n[0-9]+)?)(?:p([0-9]+))?$`)
)

// kernelName splits a name such as nvme0n1p2 into nvme, nvme0n1 and 2.
func kernelName(name string) (family, disk string, number int) {
	m := letteredName.FindStringSubmatch(name)
	if m == nil {
		m = numberedName.FindStringSubmatch(name)
	}
	if m == nil {
		return "", name, 0
	}
	number, _ = strconv.Atoi(m[3])
	return m[1], m[1] + m[2], number
}

// resolve returns all that a device name could mean at first boot.
func resolve(drives []*drive, device string) []*slot {
	device = path.Clean(device)
	dir, name := path.Split(device)
	name = udevEscape.ReplaceAllStringFunc(name, func(escape string) string {
		b, _ := strconv.ParseUint(escape[2:], 16, 8)
		return string([]byte{byte(b)})
	})
	var is func(*slot) bool
	switch dir {
	case "/dev/":
		return byKernelName(drives, name)
	case "/dev/disk/by-partlabel/":
		is = func(s *slot) bool { return s.Label == name }
	case "/dev/disk/by-partuuid/":
		is = func(s *slot) bool { return strings.EqualFold(s.UUID, name) }
	case "/dev/disk/by-uuid/":
		is = func(s *slot) bool { return strings.EqualFold(s.FSUUID, name) }
	case "/dev/disk/by-label/":
		is = func(s *slot) bool {
			return s.FSLabel == name || isMultipath(s.drive.Disk) && "dm-mpath-"+s.FSLabel == name
		}
	default:
		return byLink(drives, device)
	}
	var found []*slot
	for _, d := range drives {
		for _, s := range d.all() {
			if is(s) {
				found = append(found, s)
			}
		}
	}
	return found
}

func byLink(drives []*drive, device string) []*slot {
	link, number := device, 0
	if m := partLink.FindStringSubmatch(device); m != nil {
		link = m[1]
		number, _ = strconv.Atoi(m[2])
	}
	return slotsOf(drives, number, func(d *drive) bool {
		return d.target && link == bootDisk || link == d.Path || link == installDevice(d.Disk) || slices.Contains(d.Links, link)
	})
}

// byKernelName takes a name to mean any disk of the same driver, since the
// kernel hands names out anew at each boot.
func byKernelName(drives []*drive, name string) []*slot {
	family, disk, number := kernelName(name)
	named := func(d *drive) bool { return d.Name == disk || slices.Contains(d.Paths, disk) }
	if !slices.ContainsFunc(drives, named) {
		return nil
	}
	// Xen and s390 fix these names in the machine's definition.
	if family == "" || family == "xvd" || family == "dasd" {
		return slotsOf(drives, number, named)
	}
	return slotsOf(drives, number, func(d *drive) bool {
		other, _, _ := kernelName(d.Name)
		return named(d) || other == family && d.Size > 0
	})
}

// slotsOf returns that partition, or for 0 the whole, of each chosen drive.
func slotsOf(drives []*drive, number int, chosen func(*drive) bool) []*slot {
	var found []*slot
	for _, d := range drives {
		if !chosen(d) {
			continue
		}
		if number == 0 {
			found = append(found, d.whole)
		} else if s := d.partition(number); s != nil {
			found = append(found, s)
		} else if slices.ContainsFunc(d.slots, func(s *slot) bool { return s.fresh && s.Number == 0 }) {
			// The config adds a partition and leaves its number to Ignition.
			found = append(found, &slot{Partition: inspect.Partition{Number: number}, drive: d, fresh: true})
		}
	}
	return found
}
