package inspect

import (
	"slices"
	"strings"
)

const mdMember = "linux_raid_member"

// ContentWithout is what the disk would hold if the partitions that saved picks were gone.
func (d Disk) ContentWithout(saved func(Partition) bool) Content {
	if !slices.ContainsFunc(d.Partitions, saved) {
		return d.Content
	}
	d.Partitions = slices.DeleteFunc(slices.Clone(d.Partitions), saved)
	return d.classify()
}

func (d *Disk) classify() Content {
	foreign := slices.ContainsFunc(d.Partitions, func(p Partition) bool { return p.part() == noPart })
	switch {
	case d.Unprobed, d.FSType != "", d.inUse(), foreign:
		return Data
	case d.Stamp != nil:
		return CoreOS
	case len(d.Partitions) == 0 && !slices.Contains([]string{"", "gpt", "dos"}, d.Table):
		return Data // a damaged GPT, or a kind of table that the kernel does not read
	case len(d.Partitions) == 0, d.Unbooted:
		return Empty
	case d.hasCoreOSLayout():
		return CoreOS
	}
	return Data
}

// hasCoreOSLayout wants more than a boot and a root, which anybody may call their
// partitions: CoreOS's firmware partition, or its numbers where it has none.
func (d *Disk) hasCoreOSLayout() bool {
	boot, root := d.find(bootPart), d.find(rootPart)
	return boot != nil && root != nil && (d.find(firmwarePart) != nil || boot.Number == 3 && root.Number == 4)
}

func (d *Disk) find(kind part) *Partition {
	for i := range d.Partitions {
		if d.Partitions[i].part() == kind {
			return &d.Partitions[i]
		}
	}
	return nil
}

// A part is what a partition is to CoreOS.
type part int

const (
	noPart part = iota
	firmwarePart
	bootPart
	rootPart
)

// part knows a partition by its GPT name, if its signature does not speak against it.
func (p *Partition) part() part {
	is := func(types ...string) bool { return p.FSType == "" || slices.Contains(types, p.FSType) }
	labelled := func(label string) bool { return p.FSLabel == "" || p.FSLabel == label }
	// The halves of a boot mirror are numbered: esp-1, boot-2.
	name := p.Label
	if stem := strings.TrimRight(name, "0123456789"); stem != name && strings.HasSuffix(stem, "-") {
		name = stem
	}
	var kind part
	var fits bool
	switch name {
	case "BIOS-BOOT", "PowerPC-PReP-boot", "reserved", "bios-", "prep-", "reserved-":
		kind, fits = firmwarePart, is()
	case "EFI-SYSTEM", "esp-":
		kind, fits = firmwarePart, is("vfat")
	case "boot":
		kind, fits = bootPart, is("ext4") && labelled("boot")
	case "boot-":
		kind, fits = bootPart, is(mdMember) || is("ext4") && labelled("boot")
	case "root", "luks_root":
		kind, fits = rootPart, is("crypto_LUKS") || is("xfs", "ext4", "btrfs") && labelled("root")
	case "root-":
		kind, fits = rootPart, is(mdMember)
	}
	if !fits {
		return noPart
	}
	return kind
}
