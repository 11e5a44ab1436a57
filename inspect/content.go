package inspect

import (
	"regexp"
	"slices"
)

// layoutName matches the GPT names in a CoreOS image, and those of a boot mirror's halves.
var layoutName = regexp.MustCompile(`^(BIOS-BOOT|EFI-SYSTEM|PowerPC-PReP-boot|reserved|boot|root|luks_root|(bios|esp|prep|reserved|boot|root)-[0-9]+)$`)

// partOfCoreOS reports whether a partition has both the name and the signature
// of one in a CoreOS layout.
func (p *Partition) partOfCoreOS() bool {
	if !layoutName.MatchString(p.Label) {
		return false
	}
	switch p.role() {
	case "boot":
		return p.FSType == "ext4" && p.FSLabel == "boot" || p.FSType == mdMember || p.FSType == ""
	case "root", "luks_root":
		return p.FSLabel == "root" || slices.Contains([]string{mdMember, "crypto_LUKS", ""}, p.FSType)
	case "EFI", "esp":
		return p.FSType == "vfat" || p.FSType == ""
	}
	return p.FSType == ""
}

const mdMember = "linux_raid_member"

// role is a partition's name without a mirror half's number.
func (p *Partition) role() string {
	for i := range len(p.Label) {
		if p.Label[i] == '-' {
			return p.Label[:i]
		}
	}
	return p.Label
}

// classify judges a disk by its signatures alone.
func (d *Disk) classify() Content {
	switch {
	case d.Unprobed || d.FSType != "":
		return Data
	case len(d.Partitions) == 0 && d.Stamp == nil:
		return Empty
	}
	var boot, root bool
	for i := range d.Partitions {
		p := &d.Partitions[i]
		if !p.partOfCoreOS() {
			return Data
		}
		boot = boot || p.role() == "boot"
		root = root || p.role() == "root" || p.role() == "luks_root"
	}
	if boot && root || d.Stamp != nil {
		return CoreOS
	}
	return Data
}
