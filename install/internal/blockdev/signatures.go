package blockdev

import (
	"errors"
	"io"
	"os"
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/host"
)

// signatureArea is how much of each end of a volume holds its signatures.
const signatureArea = 1 << 20

// ClearSignatures removes the signatures from a disk, except those of saved partitions.
// If none is saved, the partition table goes first, in one write, so that a power
// cut leaves either the old disk or an empty one. It calls begin before it writes.
func ClearSignatures(h *host.Host, disk inspect.Disk, saves func(inspect.Partition) bool, begin func()) error {
	dev, size, err := openForWriting(h, disk)
	if err != nil {
		return err
	}
	defer dev.Release()
	var areas []span
	if !slices.ContainsFunc(disk.Partitions, saves) {
		areas = ends(0, size)
	}
	for _, part := range slices.DeleteFunc(locatedPartitions(disk, size), saves) {
		areas = append(areas, ends(int64(part.Start), int64(part.Size))...)
	}
	begin()
	for _, area := range areas {
		if err := dev.zero(area); err != nil {
			return err
		}
	}
	return nil
}

func openForWriting(h *host.Host, disk inspect.Disk) (dev *Device, size int64, err error) {
	name := Name(disk)
	if _, err := os.Stat(h.Path(name)); name == "" || err != nil && IsMultipath(disk) {
		name = "/dev/" + disk.Name // it has no stable link, or no multipath map
	}
	// Not O_EXCL: the installer has udev probe every disk again, and mdadm then
	// claims an old array's members. The caller has checked that the disk is unused.
	if dev, err = open(h, name, os.O_RDWR); err != nil {
		return nil, 0, err
	}
	if size, err = dev.Seek(0, io.SeekEnd); err != nil {
		return nil, 0, errors.Join(err, dev.Close())
	}
	return dev, size, nil
}

// locatedPartitions returns the partitions whose place is known, and is inside a disk of that size.
func locatedPartitions(disk inspect.Disk, size int64) []inspect.Partition {
	return slices.DeleteFunc(slices.Clone(disk.Partitions), func(part inspect.Partition) bool {
		return part.Start == 0 || part.Start+part.Size > uint64(size)
	})
}

// ends returns the end of a volume and then its start, which holds the primary signature.
func ends(start, size int64) []span {
	area := min(signatureArea, size)
	return []span{{start + size - area, start + size}, {start, start + area}}
}
