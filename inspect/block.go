package inspect

import (
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Sysfs counts 512-byte units even on 4Kn disks.
const sysfsSector = 512

// A block is one of the kernel's block devices: a disk, a path to one, a
// partition, or something stacked on those.
type block struct {
	name, dir string
	dev       string // major:minor
	size      uint64
	record
	partitions []*block
	holders    []*block
	mounts     []string

	holderNames, slaveNames []string
	dmName, dmUUID          string
	hidden                  bool
	disk                    Disk // what a physical device says of itself
}

// blocks are all devices but partitions, which hang below their disks.
type blocks []*block

func (m *machine) scan() (blocks, error) {
	names, err := m.list("/sys/block")
	if err != nil {
		return nil, m.missing("the disks", "/sys/block", "mount sysfs", err)
	}
	all := make(blocks, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		group.Go(func() error {
			all[i] = m.readDevice(name, names)
			return nil
		})
	}
	err = group.Wait()
	all.stack()
	return all, err
}

func (m *machine) readDevice(name string, siblings []string) *block {
	b := m.readBlock(name, m.follow("/sys/block/"+name))
	for _, entry := range m.names(b.dir) {
		if rest, ok := strings.CutPrefix(entry, name); ok && isNumber(strings.TrimPrefix(rest, "p")) {
			b.partitions = append(b.partitions, m.readBlock(entry, b.dir+"/"+entry))
		}
	}
	switch {
	case strings.HasPrefix(name, "dm-"):
		b.dmName, b.dmUUID = m.attr(b.dir+"/dm/name"), m.attr(b.dir+"/dm/uuid")
		fallthrough
	case strings.HasPrefix(name, "md"):
		b.slaveNames = m.names(b.dir + "/slaves")
	case strings.HasPrefix(name, "nvme"):
		b.hidden = b.dev == "" || m.attr(b.dir+"/hidden") == "1"
	}
	if b.isDisk() {
		m.describe(b, siblings)
	}
	return b
}

func (m *machine) readBlock(name, dir string) *block {
	b := &block{name: name, dir: dir, dev: m.attr(dir + "/dev"), size: m.number(dir+"/size") * sysfsSector}
	b.record = m.record("b" + b.dev)
	b.holderNames = m.names(dir + "/holders")
	return b
}

// each visits every device and partition.
func (all blocks) each(visit func(*block)) {
	for _, b := range all {
		visit(b)
		for _, p := range b.partitions {
			visit(p)
		}
	}
}

// stack joins each device to those on top of it. Either side may tell of the other.
func (all blocks) stack() {
	named := map[string]*block{}
	all.each(func(b *block) { named[b.name] = b })
	all.each(func(b *block) {
		for _, name := range b.holderNames {
			if named[name] == nil {
				named[name] = &block{name: name}
			}
			b.hold(named[name])
		}
		for _, name := range b.slaveNames {
			if slave := named[name]; slave != nil {
				slave.hold(b)
			}
		}
	})
}

func (b *block) hold(holder *block) {
	if !slices.Contains(b.holders, holder) {
		b.holders = append(b.holders, holder)
	}
}

// above returns the devices stacked on b at any height, their partitions included.
func (b *block) above() []*block {
	var found []*block
	for queue := slices.Clone(b.holders); len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !slices.Contains(found, next) {
			found = append(found, next)
			queue = slices.Concat(queue, next.holders, next.partitions)
		}
	}
	return found
}

// notDisks start the names of memory, files, flash chips, stacked and network
// devices, optical drives and floppies.
var notDisks = []string{"loop", "ram", "zram", "mtdblock", "ubiblock", "dm-", "md", "bcache", "drbd", "zd", "nbd", "rbd", "nullb", "ublk", "sr", "fd"}

func (b *block) isDisk() bool {
	switch {
	case b.hidden, slices.ContainsFunc(notDisks, func(prefix string) bool { return strings.HasPrefix(b.name, prefix) }):
		return false
	case b.props["ID_CDROM"] == "1", b.props["ID_TYPE"] == "cd":
		return false
	case strings.HasPrefix(b.name, "mmcblk"):
		// mmcblk0boot0, mmcblk0rpmb and mmcblk0gp0 are small areas of the same chip.
		return isNumber(b.name[len("mmcblk"):])
	}
	// An NVMe drive that could have several paths lives among the virtual devices.
	return !strings.Contains(b.dir, "/devices/virtual/") || strings.HasPrefix(b.name, "nvme")
}

func (b *block) probed() bool {
	return b.found && !slices.ContainsFunc(b.partitions, func(p *block) bool { return !p.found })
}
