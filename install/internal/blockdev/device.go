// Package blockdev reads and writes the machine's block devices: partition
// tables, old signatures, mounts, multipath maps, and the md and device-mapper
// devices that hold a disk. It decides nothing: callers name the disk.
package blockdev

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/host"
)

// NextBootDevice is INT 18h, with which boot code sends a BIOS on to its next device.
var NextBootDevice = []byte{0xcd, 0x18}

// A Device is an open disk.
type Device struct{ *os.File }

// Open opens a disk for reading.
func Open(h *host.Host, name string) (*Device, error) { return open(h, name, os.O_RDONLY) }

func open(h *host.Host, name string, flag int) (*Device, error) {
	f, err := os.OpenFile(h.Path(name), flag, 0)
	if err != nil {
		return nil, err
	}
	// The cache of a whole disk misses writes made through its partitions.
	dev := &Device{f}
	if err := dev.dropCache(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return dev, nil
}

func (d *Device) dropCache() error {
	// A plain file has no such cache.
	if err := unix.IoctlSetInt(int(d.Fd()), unix.BLKFLSBUF, 0); err != nil && !errors.Is(err, unix.ENOTTY) {
		return fmt.Errorf("flushing %s: %w", d.Name(), err)
	}
	return nil
}

// Release closes the device. Writes are synced when they are made, so no error is lost.
func (d *Device) Release() { _ = d.Close() }

// Head reads the first [HeadSize] bytes.
func (d *Device) Head() ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(d, 0, HeadSize))
}

// OpenGPT opens a disk and reads its partition table.
func OpenGPT(h *host.Host, name string) (*Device, Table, error) {
	dev, err := Open(h, name)
	if err != nil {
		return nil, Table{}, err
	}
	var t Table
	head, err := dev.Head()
	if err == nil {
		t, err = ParseGPT(head)
	}
	if err != nil {
		return nil, t, errors.Join(err, dev.Close())
	}
	return dev, t, nil
}

// FlushData writes out the cached data behind the partition table. Call it often
// while coreos-installer runs. The installer writes the table last, but the kernel
// flushes from offset 0, so the table would reach the disk many seconds before the
// boot filesystem that it points to. The table itself is not flushed here, because
// the installer writes it in pieces.
func (d *Device) FlushData() {
	// The installer's own sync reports a failure too.
	_ = unix.SyncFileRange(int(d.Fd()), HeadSize, 0, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT)
}

// Volumes lists the whole disk, as a partition without a number, and then its partitions.
func Volumes(disk inspect.Disk) []inspect.Partition {
	return append([]inspect.Partition{{Name: disk.Name, Size: disk.Size, Volume: disk.Volume}}, disk.Partitions...)
}
