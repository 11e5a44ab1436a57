package install

import (
	"errors"
	"io"
	"os"
	"slices"

	"example.com/piezo/inspect"
)

// margin is how much of each end of a volume holds its signatures.
const margin = 1 << 20

// clear removes a disk's signatures, but for those of the saved partitions.
// With none saved the partition table goes first, in one write, so that a power
// cut leaves either the old disk or an empty one. It calls begin before writing.
func (h *host) clear(disk inspect.Disk, saves func(inspect.Partition) bool, begin func()) (err error) {
	name := installDevice(disk)
	if _, err := os.Stat(h.path(name)); name == "" || err != nil && isMultipath(disk) {
		name = "/dev/" + disk.Name // it has no link, or no map
	}
	// Not O_EXCL: the installer has udev probe every disk again, and mdadm then
	// claims an old array's members. The last look has seen the disk unused.
	f, err := os.OpenFile(h.path(name), os.O_WRONLY, 0)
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

// zeroEnds clears a volume's end and then its start, which is the copy that counts.
func zeroEnds(f *os.File, start, size int64) error {
	zeros := make([]byte, min(margin, size))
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
