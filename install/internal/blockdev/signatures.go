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
func ClearSignatures(h *host.Host, disk inspect.Disk, saves func(inspect.Partition) bool, begin func()) (err error) {
	name := Name(disk)
	if _, err := os.Stat(h.Path(name)); name == "" || err != nil && IsMultipath(disk) {
		name = "/dev/" + disk.Name // it has no stable link, or no multipath map
	}
	// Not O_EXCL: the installer has udev probe every disk again, and mdadm then
	// claims an old array's members. The caller has checked that the disk is unused.
	f, err := os.OpenFile(h.Path(name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	end, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	begin()
	if !slices.ContainsFunc(disk.Partitions, saves) {
		if err := zeroEnds(f, 0, end); err != nil {
			return err
		}
	}
	for _, part := range disk.Partitions {
		if saves(part) || part.Start == 0 || part.Start+part.Size > uint64(end) {
			continue
		}
		if err := zeroEnds(f, int64(part.Start), int64(part.Size)); err != nil {
			return err
		}
	}
	return nil
}

// zeroEnds clears the end of a volume and then its start, which holds the primary signature.
func zeroEnds(f *os.File, start, size int64) error {
	zeros := make([]byte, min(signatureArea, size))
	for _, at := range []int64{start + size - int64(len(zeros)), start} {
		if _, err := f.WriteAt(zeros, at); err != nil {
			return err
		}
		if err := f.Sync(); err != nil {
			return err
		}
	}
	return nil
}
