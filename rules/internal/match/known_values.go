package match

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules/internal/scalar"
)

// knownValues lists the values of the facts that have only a few. In protect or
// under "not", nobody would otherwise notice a misspelt one.
var knownValues = map[string][]string{
	"transport":     append([]string{"nvme", "sata", "sas", "scsi", "virtio", "xen", "mmc", "dasd", "pmem"}, USBAndSAN...),
	"content":       {"empty", "coreos", "data"},
	"table":         strings.Fields("gpt dos PMBR aix atari bsd mac minix sgi solaris sun ultrix unixware"),
	"firmware.mode": {"uefi", "bios"},
	"cpu.arch":      {"x86_64", "aarch64", "ppc64le", "s390x", "riscv64"},
	"fs_type": strings.Fields(`ext2 ext3 ext4 jbd xfs xfs_external_log btrfs bcachefs f2fs jfs reiserfs nilfs2 gfs2 ocfs2 vfat exfat ntfs ReFS
		apfs hfsplus ufs iso9660 udf squashfs erofs swap zfs_member LVM2_member linux_raid_member isw_raid_member ddf_raid_member
		mpath_member crypto_LUKS BitLocker DM_integrity ceph_bluestore bcache drbd stratis vdo oracleasm VMFS VMFS_volume_member`),
}

// warnOfValue warns of a value that will probably not match what was meant.
func (c *compiler) warnOfValue(f *fact, n *yaml.Node, text string) {
	if f.isPlace && IsKernelPath(text) {
		c.warnOfKernelName(n)
	}
	known := knownValues[f.name]
	if known == nil || strings.ContainsAny(text, globCharacters) || slices.ContainsFunc(known, func(k string) bool { return f.fold(k) == f.fold(text) }) {
		return
	}
	// People write zfs for zfs_member, and luks for crypto_LUKS.
	if i := slices.IndexFunc(known, func(k string) bool { return strings.Contains(f.fold(k), f.fold(text)) }); i >= 0 {
		c.Warn(n, "unknown %s %s; did you mean %q?", f.name, scalar.Quote(text), known[i])
	} else {
		c.Warn(n, "unknown %s %s; %s", f.name, scalar.Quote(text), problem.Suggest(text, known))
	}
}

func (c *compiler) warnOfKernelName(n *yaml.Node) {
	c.Warn(n, "a disk's kernel name changes between boots; match its serial, wwn, location, or a path under /dev/disk")
}

var kernelPath = regexp.MustCompile(`^/dev/(sd|vd|nvme|mmcblk|dm-)`)

// IsKernelPath reports whether a device path may name another disk after a reboot. Xen's names never change.
func IsKernelPath(path string) bool { return kernelPath.MatchString(path) }
