package firstboot

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/internal/guard"
)

// bootDisk is CoreOS's link to the disk that it started from.
const bootDisk = "/dev/disk/by-id/coreos-boot-disk"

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

// resolve returns every device that a name could mean at first boot.
func resolve(disks []*Disk, devicePath string) []*device {
	devicePath = path.Clean(devicePath)
	dir, name := path.Split(devicePath)
	name = udevEscape.ReplaceAllStringFunc(name, func(escape string) string {
		b, _ := strconv.ParseUint(escape[2:], 16, 8)
		return string([]byte{byte(b)})
	})
	var is func(*device) bool
	switch dir {
	case "/dev/":
		return byKernelName(disks, name)
	case "/dev/disk/by-partlabel/":
		is = func(dev *device) bool { return dev.Label == name }
	case "/dev/disk/by-partuuid/":
		is = func(dev *device) bool { return strings.EqualFold(dev.UUID, name) }
	case "/dev/disk/by-uuid/":
		is = func(dev *device) bool { return strings.EqualFold(dev.FSUUID, name) }
	case "/dev/disk/by-label/":
		is = func(dev *device) bool {
			return dev.FSLabel == name || blockdev.IsMultipath(dev.disk.Disk) && "dm-mpath-"+dev.FSLabel == name
		}
	default:
		return byLink(disks, devicePath)
	}
	var found []*device
	for _, d := range disks {
		for _, dev := range d.all() {
			if is(dev) {
				found = append(found, dev)
			}
		}
	}
	return found
}

func byLink(disks []*Disk, devicePath string) []*device {
	link, number := devicePath, 0
	if m := partLink.FindStringSubmatch(devicePath); m != nil {
		link = m[1]
		number, _ = strconv.Atoi(m[2])
	}
	return devicesOf(disks, number, func(d *Disk) bool {
		return d.Target && link == bootDisk || link == d.Path || link == blockdev.Name(d.Disk) || slices.Contains(d.Links, link)
	})
}

// byKernelName takes a name to mean any disk of the same driver, since the
// kernel assigns these names again at each boot.
func byKernelName(disks []*Disk, name string) []*device {
	family, disk, number := kernelName(name)
	named := func(d *Disk) bool { return d.Name == disk || slices.Contains(d.Paths, disk) }
	if !slices.ContainsFunc(disks, named) {
		return nil
	}
	// Xen and s390 fix these names in the machine's definition.
	if family == "" || family == "xvd" || family == "dasd" {
		return devicesOf(disks, number, named)
	}
	return devicesOf(disks, number, func(d *Disk) bool {
		other, _, _ := kernelName(d.Name)
		return named(d) || guard.On(guard.KernelNamesSwap) && other == family && d.Size > 0
	})
}

// devicesOf returns that partition of each chosen disk, or the whole disk for number 0.
func devicesOf(disks []*Disk, number int, chosen func(*Disk) bool) []*device {
	var found []*device
	for _, d := range disks {
		if !chosen(d) {
			continue
		}
		if number == 0 {
			found = append(found, d.whole)
		} else if dev := d.partition(number); dev != nil {
			found = append(found, dev)
		} else if slices.ContainsFunc(d.partitions, func(dev *device) bool { return dev.isNew && dev.Number == 0 }) {
			// The config adds a partition and leaves its number to Ignition.
			found = append(found, &device{Partition: inspect.Partition{Number: number}, disk: d, isNew: true})
		}
	}
	return found
}
