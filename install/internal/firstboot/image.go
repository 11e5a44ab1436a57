package firstboot

import (
	"slices"

	"github.com/coreos/go-semver/semver"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/rules"
)

const (
	mib = 1 << 20
	// MinRootSize is the smallest root filesystem that CoreOS supports.
	MinRootSize = 8 << 30
)

// GPT partition types.
const (
	biosBootType = "21686148-6449-6e6f-744e-656564454649"
	espType      = "c12a7328-f81f-11d2-ba4b-00a0c93ec93b"
	prepType     = "9e1a2d38-c612-4316-aa26-8b49521e5a8b"
	reservedType = "8da63339-0007-60c0-c436-083ac8230908"
	linuxType    = "0fc63daf-8483-4772-8e79-3d69d8477de4"
)

// Image is what is known about the OS image. At a desk that is nothing, and
// the simulation allows for every release.
type Image struct {
	// Partitions is the image's partition table, if it has been read.
	Partitions []blockdev.Partition
	// Ignition and Installer are the versions of those programs in the image, or nil.
	Ignition, Installer *semver.Version
}

// rootSizes are the least and the most that a release gives to its root partition.
var rootSizes = []uint64{1536 * mib, 4608 * mib}

// isECKD reports whether a disk is a DASD with its own kind of partition table, not GPT.
func isECKD(disk inspect.Disk) bool { return disk.Transport == "dasd" && disk.SectorSize != 512 }

// coreOSPartitions returns the partitions of a CoreOS image whose root has the given size.
func coreOSPartitions(arch string, target inspect.Disk, rootSize uint64) []inspect.Partition {
	bios := inspect.Partition{Number: 1, Label: "BIOS-BOOT", Type: biosBootType, Size: mib}
	esp := inspect.Partition{Number: 2, Label: "EFI-SYSTEM", Type: espType, Size: 127 * mib, Volume: inspect.Volume{FSType: "vfat", FSLabel: "EFI-SYSTEM"}}
	boot := inspect.Partition{Number: 3, Label: "boot", Type: linuxType, Size: 384 * mib, Volume: inspect.Volume{FSType: "ext4", FSLabel: "boot"}}
	root := inspect.Partition{Number: 4, Label: "root", Type: linuxType, Size: rootSize, Volume: inspect.Volume{FSType: "xfs", FSLabel: "root"}}
	reserved := func(number int) inspect.Partition {
		return inspect.Partition{Number: number, Label: "reserved", Type: reservedType, Size: mib}
	}
	parts := []inspect.Partition{bios, esp, boot, root}
	switch {
	case isECKD(target):
		boot.Number, boot.Label, root.Number, root.Label = 1, "", 2, ""
		parts = []inspect.Partition{boot, root}
	case arch == "s390x":
		parts = parts[2:]
	case arch == "aarch64":
		parts[0] = reserved(1)
	case arch == "ppc64le":
		parts[0], parts[1] = inspect.Partition{Number: 1, Label: "PowerPC-PReP-boot", Type: prepType, Size: 4 * mib}, reserved(2)
	}
	start := uint64(mib)
	for i := range parts {
		parts[i].Start = start
		start += parts[i].Size
	}
	return parts
}

// possibleLayouts returns the partition tables that the image may have. A named image
// need not be a release, so unlikely has the smallest table that it could have.
func (image Image) possibleLayouts(d *rules.Decision) (likely [][]inspect.Partition, unlikely []inspect.Partition) {
	target := d.Disks[rules.OS].Disks[0]
	layout := func(rootSize uint64) []inspect.Partition { return coreOSPartitions(d.Facts.CPU.Arch, target, rootSize) }
	if image.Partitions != nil {
		var actual []inspect.Partition
		for _, part := range layout(0) {
			if i := slices.IndexFunc(image.Partitions, func(p blockdev.Partition) bool { return int(p.Number) == part.Number }); i >= 0 {
				part.Start, part.Size = uint64(image.Partitions[i].Start), uint64(image.Partitions[i].Size)
				actual = append(actual, part)
			}
		}
		if len(actual) == len(layout(0)) {
			return [][]inspect.Partition{actual}, nil
		}
	}
	room := target.Size
	for _, part := range target.Partitions {
		if d.Settings.Saves(part) && part.Start > 0 {
			room = min(room, part.Start)
		}
	}
	for _, size := range rootSizes {
		if parts := layout(size); end(parts[len(parts)-1]) <= room {
			likely = append(likely, parts)
		}
	}
	if likely != nil && d.Settings.Image == nil {
		return likely, nil
	}
	smallest := layout(0)
	for i := range smallest {
		smallest[i].Start, smallest[i].Size = uint64(i+1)*mib, mib
	}
	if likely == nil { // an image that does not fit is reported elsewhere
		return [][]inspect.Partition{smallest}, nil
	}
	return likely, smallest
}

func end(p inspect.Partition) uint64 { return p.Start + p.Size }
