package inventory

import (
	"cmp"
	"slices"
	"strconv"

	"example.com/piezo/inspect"
)

// AtNextBoot returns facts from a file as a plan must see them: as the live system
// will find the machine the next time that it boots.
func AtNextBoot(facts *inspect.Facts) *inspect.Facts {
	running := slices.ContainsFunc(facts.Disks, holdsRunningSystem)
	if !running && !facts.Assumed() {
		return facts
	}
	next := *facts
	next.Disks = slices.Clone(facts.Disks)
	for i := range next.Disks {
		switch disk := &next.Disks[i]; {
		case disk.Live:
		case facts.Assumed():
			AssumeEmpty(disk)
			// A BMC does not know the names that udev will choose.
			disk.Path = cmp.Or(disk.Path, "/dev/disk/by-id/assumed-disk-"+strconv.Itoa(i+1))
		default:
			release(disk)
		}
	}
	return &next
}

func holdsRunningSystem(disk inspect.Disk) bool {
	mounts := slices.Clone(disk.Mounts)
	for _, partition := range disk.Partitions {
		mounts = append(mounts, partition.Mounts...)
	}
	return !disk.Live && slices.ContainsFunc(mounts, func(at string) bool { return at == "/" || at == "/sysroot" || at == "/boot" })
}

// release removes the mounts and holders that end when the running system stops.
// HolderLabels stays, because those filesystems are still on the disk.
func release(disk *inspect.Disk) {
	disk.Busy, disk.Mounts, disk.Holders = false, nil, nil
	disk.Partitions = slices.Clone(disk.Partitions)
	for i := range disk.Partitions {
		disk.Partitions[i].Mounts, disk.Partitions[i].Holders = nil, nil
	}
}

// AssumeEmpty removes all that the facts say about what a disk holds.
func AssumeEmpty(disk *inspect.Disk) {
	disk.Content, disk.Stamp, disk.Volume, disk.Partitions = inspect.Empty, nil, inspect.Volume{}, nil
	disk.Table, disk.TableUUID = "", ""
	disk.Busy, disk.Unbooted, disk.Unprobed = false, false, false
}
