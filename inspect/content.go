package inspect

import (
	"slices"
	"strings"
)

const mdMember = "linux_raid_member"

// ContentWithout returns what the disk would contain without the partitions for which saved is true.
func (d Disk) ContentWithout(saved func(Partition) bool) Content {
	if !slices.ContainsFunc(d.Partitions, saved) {
		return d.Content
	}
	d.Partitions = slices.DeleteFunc(slices.Clone(d.Partitions), saved)
	return d.classify()
}

func (d *Disk) classify() Content {
	foreign := slices.ContainsFunc(d.Partitions, func(p Partition) bool { return p.role() == notCoreOS })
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

// hasCoreOSLayout needs more than partitions named boot and root, which any system
// may have. It also needs CoreOS's firmware partition, or CoreOS's partition numbers.
func (d *Disk) hasCoreOSLayout() bool {
	boot, root := d.find(bootPartition), d.find(rootPartition)
	return boot != nil && root != nil && (d.find(firmwarePartition) != nil || boot.Number == 3 && root.Number == 4)
}

func (d *Disk) find(kind partitionRole) *Partition {
	for i := range d.Partitions {
		if d.Partitions[i].role() == kind {
			return &d.Partitions[i]
		}
	}
	return nil
}

// A partitionRole is the purpose of a partition in a CoreOS install.
type partitionRole int

const (
	notCoreOS partitionRole = iota
	firmwarePartition
	bootPartition
	rootPartition
)

// role identifies a partition by its GPT name, unless its filesystem contradicts the name.
func (p *Partition) role() partitionRole {
	is := func(types ...string) bool { return p.FSType == "" || slices.Contains(types, p.FSType) }
	labelled := func(label string) bool { return p.FSLabel == "" || p.FSLabel == label }
	// The halves of a boot mirror are numbered: esp-1, boot-2.
	name := p.Label
	if stem := strings.TrimRight(name, "0123456789"); stem != name && strings.HasSuffix(stem, "-") {
		name = stem
	}
	var kind partitionRole
	var fits bool
	switch name {
	case "BIOS-BOOT", "PowerPC-PReP-boot", "reserved", "bios-", "prep-", "reserved-":
		kind, fits = firmwarePartition, is()
	case "EFI-SYSTEM", "esp-":
		kind, fits = firmwarePartition, is("vfat")
	case "boot":
		kind, fits = bootPartition, is("ext4") && labelled("boot")
	case "boot-":
		kind, fits = bootPartition, is(mdMember) || is("ext4") && labelled("boot")
	case "root", "luks_root":
		kind, fits = rootPartition, is("crypto_LUKS") || is("xfs", "ext4", "btrfs") && labelled("root")
	case "root-":
		kind, fits = rootPartition, is(mdMember)
	}
	if !fits {
		return notCoreOS
	}
	return kind
}

// holdsOtherData reports whether a partition has a signature that is not part of a CoreOS install.
func (p Partition) holdsOtherData() bool {
	return p.FSType != "" && p.role() == notCoreOS && !slices.Contains([]string{"EFI-SYSTEM", "boot", "root"}, p.FSLabel)
}
