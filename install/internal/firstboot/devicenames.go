package firstboot

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/internal/guard"
	"example.com/piezo/internal/text/ident"
)

// bootDisk is CoreOS's link to the disk that it started from.
const bootDisk = "/dev/disk/by-id/coreos-boot-disk"

var (
	partLink    = regexp.MustCompile(`^(.+)-part([1-9][0-9]*)$`)
	mapPartLink = regexp.MustCompile(`^(/dev/disk/by-id/dm-uuid-)part([1-9][0-9]*)-(mpath-.+)$`)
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

// findAll looks up the n devices of one step. Ignition waits for all of them before it
// changes any, so a device that the same step creates is not found.
func (s *simulation) findAll(n int, name func(i int) string) []reference {
	refs := make([]reference, n)
	for i := range refs {
		refs[i] = s.find(s.storage.reference(name(i)))
	}
	return refs
}

const useRole = "refer to the disk by its role, such as {{ .disks.data.path }}"

// find fills in the device that a reference means, or reports why there is not exactly one.
// Only the members of a btrfs filesystem may share a name.
func (s *simulation) find(ref reference) reference {
	devices := s.lookUp(ref.name)
	if len(devices) == 0 {
		if guard.On(guard.NestedLUKS) || !s.configCreates(ref.name) {
			s.fail(ref.pos(), "the config names %s, which this machine will not have, so its first boot would fail; %s", ref.name, s.adviceForMissing(ref.name))
		}
		return ref
	}
	unrelated := func(dev *device) bool {
		return dev.FSUUID == "" || dev.FSUUID != devices[0].FSUUID || dev.FSType != "btrfs"
	}
	if len(devices) == 1 || !slices.ContainsFunc(devices, unrelated) {
		ref.devices = devices
		return ref
	}
	names := make([]string, len(devices))
	remedy := useRole
	for i, dev := range devices {
		if names[i] = dev.String(); dev.isNew && strings.Contains(ref.name, "label/") {
			remedy = "give one of them another label"
		}
	}
	s.refuse(ref.pos(), "the config names %s, which at first boot could be any of %s; %s", ref.name, strings.Join(names, ", "), remedy)
	s.incomplete = true
	return ref
}

// configCreates reports whether a name is that of one of the config's arrays or LUKS volumes.
func (s *simulation) configCreates(name string) bool {
	return slices.ContainsFunc(s.storage.Luks, func(l types.Luks) bool { return name == "/dev/mapper/"+l.Name }) ||
		slices.ContainsFunc(s.storage.Raid, func(r types.Raid) bool { return name == "/dev/md/"+r.Name })
}

func (s *simulation) adviceForMissing(name string) string {
	switch {
	case s.configCreates(name):
		return "Ignition creates partitions, then arrays, then LUKS volumes, and each can be only on a device from an earlier step"
	case strings.HasPrefix(name, bootDisk+"-part"):
		return "CoreOS links only the whole boot disk, so use /dev/disk/by-partlabel/LABEL"
	case strings.Contains(name, "mpath") && !s.multipathIsOn():
		return "multipath devices exist only with the kernel argument rd.multipath=default, so add it to install.kargs"
	case strings.Contains(name, "dm-uuid-mpath-") && partLink.MatchString(name):
		return "the partitions of a multipath device are named dm-uuid-partN-mpath-WWID, so use that or /dev/disk/by-partlabel/LABEL"
	case strings.Contains(name, "/by-partlabel/") && isECKD(s.target().Disk):
		return "the partitions of an ECKD DASD have no labels, so give boot_device the layout s390x-eckd, or use the partition's number"
	case strings.Contains(name, "label/") || strings.Contains(name, "uuid/"):
		return "check the label or UUID, which must exist before Ignition formats the device"
	}
	return useRole
}

// lookUp returns every device that a name could mean at this point of the first boot.
func (s *simulation) lookUp(devicePath string) []*device {
	devicePath = path.Clean(devicePath)
	if i := slices.IndexFunc(s.stacked, func(dev *device) bool { return slices.Contains(dev.paths, devicePath) }); i >= 0 {
		return []*device{s.stacked[i]}
	}
	dir, name := path.Split(devicePath)
	if dir == "/dev/disk/by-id/" {
		return s.byLink(devicePath)
	}
	name = ident.UdevUnescape(name)
	var is func(*device) bool
	switch dir {
	case "/dev/":
		return byKernelName(s.disks, name)
	case "/dev/disk/by-partlabel/":
		is = func(dev *device) bool { return dev.Label == name }
	case "/dev/disk/by-partuuid/":
		is = func(dev *device) bool { return strings.EqualFold(dev.UUID, name) }
	case "/dev/disk/by-uuid/":
		is = func(dev *device) bool { return strings.EqualFold(dev.FSUUID, name) }
	case "/dev/disk/by-label/":
		is = func(dev *device) bool {
			return dev.FSLabel == name || "dm-mpath-"+dev.FSLabel == name && dev.disk != nil && blockdev.IsMultipath(dev.disk.Disk) && s.multipathIsOn()
		}
	default:
		return s.byLink(devicePath)
	}
	return slices.DeleteFunc(s.devices(), func(dev *device) bool { return !is(dev) })
}

func (s *simulation) byLink(devicePath string) []*device {
	link, digits := devicePath, "0"
	if strings.Contains(devicePath, "-part") { // the patterns are slow on a machine with many disks
		if m := mapPartLink.FindStringSubmatch(devicePath); m != nil {
			link, digits = m[1]+m[3], m[2]
		} else if m := partLink.FindStringSubmatch(devicePath); m != nil && m[1] != bootDisk && !strings.Contains(m[1], "/dm-uuid-") {
			link, digits = m[1], m[2]
		}
	}
	number, _ := strconv.Atoi(digits)
	return devicesOf(s.disksWithLink(link), number, func(*Disk) bool { return !isStackedName(link) || s.multipathIsOn() })
}

func (s *simulation) disksWithLink(link string) []*Disk {
	if s.links == nil {
		s.links = map[string][]*Disk{}
		for _, d := range s.disks {
			links := append([]string{d.Path, blockdev.Name(d.Disk)}, d.Links...)
			if d.Target {
				links = append(links, bootDisk)
			}
			for _, name := range links {
				if !slices.Contains(s.links[name], d) {
					s.links[name] = append(s.links[name], d)
				}
			}
		}
	}
	return s.links[link]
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
		switch {
		case !chosen(d):
		case number == 0:
			found = append(found, d.whole)
		case d.partition(number) != nil:
			found = append(found, d.partition(number))
		}
	}
	return found
}
