package firstboot

import (
	"cmp"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/dustin/go-humanize"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// CoreOS copies root to memory if the config creates a filesystem with the label root and
// wipe_filesystem, and copies it back afterwards. It does the same for boot.

// The memory for that copy. Linux reports a little less than is installed.
const (
	memoryTooSmall    = 1536 * mib
	memoryRecommended = 3584 * mib
)

// checkBootable checks that CoreOS is still on the disks when Ignition has finished with them.
func (s *simulation) checkBootable() {
	if root := s.findSystemFilesystem("root"); root != nil {
		s.checkRootSize(root)
		s.checkMovedRoot(root)
	}
	if boot := s.findSystemFilesystem("boot"); boot != nil && slices.ContainsFunc(boot.stack(), isLUKS) {
		s.fail(s.posOf(boot), "the config puts boot on a LUKS volume, which the boot loader cannot read; encrypt only root")
	}
	if !s.incomplete {
		s.checkBootLoader()
	}
}

func isLUKS(dev *device) bool { return dev.luks != nil }

// posOf is the place of the entry that formats a device, or else of one that changes the target.
func (s *simulation) posOf(dev *device) problem.Pos {
	if dev != nil && dev.formatted != nil {
		return s.storage.reference(dev.formatted.Device).pos()
	}
	for _, disk := range s.storage.Disks {
		if slices.Contains(s.lookUp(disk.Device), s.target().whole) {
			return s.storage.reference(disk.Device).pos()
		}
	}
	return s.decision.Disks[rules.OS].Pos
}

// findSystemFilesystem returns the device that CoreOS's root or boot ends up on, or nil if it is lost.
func (s *simulation) findSystemFilesystem(label string) *device {
	var original, moved *device
	var others []*device
	for _, dev := range s.devices() {
		switch {
		case dev.FSLabel != label:
		case dev.fromImage:
			original = dev
		case moved == nil && dev.formatted != nil && util.IsTrue(dev.formatted.WipeFilesystem):
			moved = dev
		default:
			others = append(others, dev)
		}
	}
	found := cmp.Or(moved, original)
	if label == "boot" && moved != nil && original != nil {
		found, others = original, append(others, moved)
	}
	switch {
	case found == nil:
		s.failOnLost(label, others)
		return nil
	case found.truncated:
		s.fail(s.posOf(found), "the config shrinks %s below the size of CoreOS's %s filesystem, so the first boot would fail; give it a larger size_mib", found.describe(), label)
		return nil
	case !slices.Contains([]string{"xfs", "ext4", "btrfs"}, found.FSType):
		s.fail(s.posOf(found), "CoreOS cannot have its %s filesystem on %s; use xfs, ext4 or btrfs", label, found.FSType)
		return nil
	}
	for _, other := range others {
		switch {
		case label == "boot" && (other.formatted != nil || other.isNew):
			s.fail(s.posOf(other), "the config makes a second filesystem labelled boot on %s, and CoreOS cannot boot if there are two; "+
				"change the label, or for a mirror set count: 2 for the os role", cmp.Or(value(other.formatted).Device, other.String()))
		case label == "root":
			s.warn(s.posOf(other), "%s has a second filesystem labelled root, and CoreOS may take it for its own at first boot; change that label", other)
		}
	}
	return found
}

// failOnLost says why CoreOS's root or boot is gone. The candidates have its label, but not its files.
func (s *simulation) failOnLost(label string, candidates []*device) {
	target := s.target()
	if i := slices.IndexFunc(candidates, func(dev *device) bool { return dev.formatted != nil }); i >= 0 {
		s.fail(s.posOf(candidates[i]), "the new filesystem labelled %s would be empty, because CoreOS moves its files only if wipe_filesystem is set; set wipe_filesystem: true", label)
		return
	}
	action, culprit := "deletes or moves the "+label+" partition of", (*device)(nil)
	if target.Wiped {
		action = "wipes the partition table of"
	} else if i := slices.IndexFunc(target.partitions, func(dev *device) bool { return dev.Label == label && (dev.formatted != nil || dev.usedBy != nil) }); i >= 0 {
		action, culprit = "overwrites the "+label+" partition of", cmp.Or(target.partitions[i].usedBy, target.partitions[i])
	}
	s.fail(s.posOf(culprit), "the config %s %s, where CoreOS is installed, so its first boot would find no %s filesystem; "+
		"leave that partition alone, or create a filesystem with label: %[3]s and wipe_filesystem: true, to which CoreOS moves its files", action, target.Name, label)
}

func (s *simulation) checkRootSize(root *device) {
	size, limit := root.Size, ""
	base := root
	for isLUKS(base) {
		base = base.members[0]
	}
	// CoreOS grows the image's root partition, unless the config both resizes and formats it.
	if base.disk != nil && base.disk.Target && base.Size != 0 && (root.fromImage || base.Size == s.rootSize) {
		size = 0 // with nothing behind it, it has the whole disk
		for _, next := range base.disk.partitions {
			if next.Start > base.Start && (size == 0 || next.Start-base.Start < size) {
				size, limit = next.Start-base.Start, next.describe()
			}
		}
	} else if size != 0 && size < s.rootSize/2 {
		s.fail(s.posOf(root), "the new root filesystem on %s has %s, which is too small for CoreOS's files; give it at least 8 GiB", root, humanize.IBytes(size))
		return
	}
	switch {
	case size == 0 || size >= MinRootSize:
	case limit != "":
		s.warn(s.posOf(nil), "the root filesystem cannot grow to the 8 GiB that CoreOS needs for updates, because %s follows it too closely; "+
			"add the partition {number: 4, label: root, size_mib: 8192, resize: true}, or start the next one later", limit)
	default:
		s.warn(s.posOf(root), "the root filesystem on %s has %s, and CoreOS needs 8 GiB for updates; make it larger", root, humanize.IBytes(size))
	}
}

func (s *simulation) checkMovedRoot(root *device) {
	if root.fromImage {
		return
	}
	if memory := s.decision.Facts.Memory; memory != 0 && memory < memoryRecommended {
		report := s.warn
		if memory < memoryTooSmall {
			report = s.fail
		}
		report(s.posOf(root), "CoreOS needs 4 GiB of memory to move its root filesystem at first boot, and this machine has %s; "+
			"add memory, or do not mirror, encrypt or format root", humanize.IBytes(memory))
	}
	for _, dev := range root.stack() {
		if !isLUKS(dev) {
			continue
		}
		pos := s.storage.reference(value(dev.luks.Device)).pos()
		s.checkMultipathLUKS(pos, dev)
		switch {
		case dev.luks.Clevis.IsPresent() || dev.luks.Cex.IsPresent():
		case util.NotEmpty(dev.luks.KeyFile.Source):
			s.warn(pos, "root is on the LUKS volume %s, which has no clevis, so each boot waits until someone types its key at the console; add tpm2 or tang under clevis", dev.luks.Name)
		default:
			s.fail(pos, "root is on the LUKS volume %s, whose only key would be stored inside it, so no later boot could unlock it; add tpm2 or tang under clevis", dev.luks.Name)
		}
	}
}

// checkBootLoader checks the partitions that the firmware starts from. CoreOS copies
// its boot loader into each partition that the config gives one of their types.
func (s *simulation) checkBootLoader() {
	survives := map[string]bool{}
	for _, dev := range s.target().partitions {
		if dev.fromImage && !dev.truncated {
			survives[strings.ToLower(dev.Type)] = true
		}
	}
	for _, disk := range s.storage.Disks {
		for _, part := range disk.Partitions {
			kind := strings.ToLower(value(part.TypeGUID))
			if kind != espType && kind != biosBootType && kind != prepType {
				continue
			}
			survives[kind] = true
			pos := s.storage.reference(disk.Device).pos()
			switch found := s.lookUp("/dev/disk/by-partlabel/" + value(part.Label)); {
			case part.Label == nil || len(found) != 1:
				s.fail(pos, "CoreOS copies its boot loader to each partition of type %s, and finds it by its label; give each one a label that no other partition has", kind)
			case kind == espType && found[0].FSType != "vfat":
				s.fail(pos, "CoreOS copies its boot loader to the EFI system partition %q, which has no vfat filesystem; format it as vfat", *part.Label)
			case kind == biosBootType && found[0].Start > mib:
				s.fail(pos, "CoreOS copies its boot loader to the BIOS boot partition %q, which must start at 1 MiB; make it the first partition", *part.Label)
			}
		}
	}
	needed, name := "", ""
	switch facts := s.decision.Facts; {
	case facts.CPU.Arch == "ppc64le":
		needed, name = prepType, "PReP boot"
	case facts.CPU.Arch == "s390x" || isECKD(s.target().Disk):
	case facts.Firmware.Mode == "uefi":
		needed, name = espType, "EFI system"
	case facts.Firmware.Mode == "bios" && facts.CPU.Arch != "aarch64":
		needed, name = biosBootType, "BIOS boot"
	}
	if needed != "" && !survives[needed] {
		s.fail(s.posOf(nil), "the config removes or overwrites the %s partition of %s, so the machine could not boot a second time; "+
			"leave it alone, or create a partition with type_guid: %s", name, s.target().Name, needed)
	}
}

// RootIsStacked reports whether the config puts the root filesystem on a RAID array or LUKS volume.
func RootIsStacked(config *render.Config) bool {
	return slices.ContainsFunc(mergeStorage(config.Storage).Filesystems, func(fs types.Filesystem) bool {
		return value(fs.Label) == "root" && isStackedName(fs.Device)
	})
}
