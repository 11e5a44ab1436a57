package inspect

import (
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/piezo/inspect/internal/udev"
)

// Sysfs counts 512-byte units even on 4Kn disks.
const sysfsSector = 512

// A blockDevice is one of the kernel's block devices: a disk, a path to one, a
// partition, or something stacked on those.
type blockDevice struct {
	name, dir string
	dev       string // major:minor
	size      uint64
	udev.Record
	partitions []*blockDevice
	holders    []*blockDevice
	mounts     []string

	holderNames, slaveNames []string
	dmName, dmUUID          string
	hidden                  bool
	disk                    Disk // the identity of a physical device
}

// blockDevices lists every device except partitions, which are listed in their disks.
type blockDevices []*blockDevice

func (m *inspector) scan() (blockDevices, error) {
	names, err := m.List("/sys/block")
	if err != nil {
		return nil, m.missingFolder("the disks", "/sys/block", "mount sysfs", err)
	}
	all := make(blockDevices, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		group.Go(func() error {
			all[i] = m.readDevice(name, names)
			return nil
		})
	}
	err = group.Wait()
	all.linkHolders()
	return all, err
}

func (m *inspector) readDevice(name string, siblings []string) *blockDevice {
	b := m.readBlock(name, m.Follow("/sys/block/"+name))
	for _, entry := range m.Names(b.dir) {
		if rest, ok := strings.CutPrefix(entry, name); ok && isNumber(strings.TrimPrefix(rest, "p")) {
			b.partitions = append(b.partitions, m.readBlock(entry, b.dir+"/"+entry))
		}
	}
	switch {
	case strings.HasPrefix(name, "dm-"):
		b.dmName, b.dmUUID = m.Attr(b.dir+"/dm/name"), m.Attr(b.dir+"/dm/uuid")
		fallthrough
	case strings.HasPrefix(name, "md"):
		b.slaveNames = m.Names(b.dir + "/slaves")
	case strings.HasPrefix(name, "nvme"):
		b.hidden = b.dev == "" || m.Attr(b.dir+"/hidden") == "1"
	}
	if b.isDisk() {
		m.readDiskIdentity(b, siblings)
	}
	return b
}

func (m *inspector) readBlock(name, dir string) *blockDevice {
	b := &blockDevice{name: name, dir: dir, dev: m.Attr(dir + "/dev"), size: m.Number(dir+"/size") * sysfsSector}
	b.Record = udev.Read(m.Tree, "b"+b.dev)
	b.holderNames = m.Names(dir + "/holders")
	return b
}

// each visits every device and partition.
func (all blockDevices) each(visit func(*blockDevice)) {
	for _, b := range all {
		visit(b)
		for _, p := range b.partitions {
			visit(p)
		}
	}
}

// linkHolders connects each device to those stacked on it. Sysfs may list the
// relation on either side, in holders or in slaves.
func (all blockDevices) linkHolders() {
	named := map[string]*blockDevice{}
	all.each(func(b *blockDevice) { named[b.name] = b })
	all.each(func(b *blockDevice) {
		for _, name := range b.holderNames {
			if named[name] == nil {
				named[name] = &blockDevice{name: name}
			}
			b.addHolder(named[name])
		}
		for _, name := range b.slaveNames {
			if slave := named[name]; slave != nil {
				slave.addHolder(b)
			}
		}
	})
}

func (b *blockDevice) addHolder(holder *blockDevice) {
	if !slices.Contains(b.holders, holder) {
		b.holders = append(b.holders, holder)
	}
}

// withAllAbove returns the devices, their partitions, and all that is stacked on those, directly or not.
func withAllAbove(devices ...*blockDevice) []*blockDevice {
	var found []*blockDevice
	for queue := devices; len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !slices.Contains(found, next) {
			found = append(found, next)
			queue = slices.Concat(queue, next.holders, next.partitions)
		}
	}
	return found
}

// notDisks are the name prefixes of RAM disks, loop devices, flash chips,
// stacked and network devices, optical drives and floppies.
var notDisks = []string{"loop", "ram", "zram", "mtdblock", "ubiblock", "dm-", "md", "bcache", "drbd", "zd", "nbd", "rbd", "nullb", "ublk", "sr", "fd"}

func (b *blockDevice) isDisk() bool {
	switch {
	case b.hidden, slices.ContainsFunc(notDisks, func(prefix string) bool { return strings.HasPrefix(b.name, prefix) }):
		return false
	case b.Props["ID_CDROM"] == "1", b.Props["ID_TYPE"] == "cd":
		return false
	case strings.HasPrefix(b.name, "mmcblk"):
		// mmcblk0boot0, mmcblk0rpmb and mmcblk0gp0 are small areas of the same chip.
		return isNumber(b.name[len("mmcblk"):])
	}
	// Sysfs lists an NVMe drive that supports multipath among the virtual devices.
	return !strings.Contains(b.dir, "/devices/virtual/") || strings.HasPrefix(b.name, "nvme")
}

func (b *blockDevice) probed() bool {
	return b.Complete && !slices.ContainsFunc(b.partitions, func(p *blockDevice) bool { return !p.Complete })
}

func (b *blockDevice) volume() Volume {
	return Volume{FSType: b.Props["ID_FS_TYPE"], FSLabel: b.Decoded("ID_FS_LABEL"), FSUUID: b.Props["ID_FS_UUID"]}
}
