package firmware

import (
	"bytes"
	"errors"
	"os"

	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/internal/host"
)

// bootCodeSize is how much of a disk's first sector a BIOS runs. GPT leaves the bytes after it unused.
const bootCodeSize = 440

// A BIOSSkip makes a BIOS skip the target disk until the install is complete.
// Without it, a BIOS would hang in the zeroed boot code while the image is
// copied, and after that would start CoreOS without a config or a stamp.
// Remove and Close do nothing on a nil BIOSSkip, which stands for other firmware.
type BIOSSkip struct {
	// disk stays open: if it were closed, udev would drop the partitions while the installer runs.
	disk   blockdev.Device
	before []byte // the disk's head, before the installer ran
	saved  int    // how many partitions are saved
	code   []byte // the start of the image's boot code, while INT 18h stands there
}

// NewBIOSSkip opens the target, given its head and the number of saved partitions. It writes nothing.
func NewBIOSSkip(h *host.Host, name string, before []byte, saved int) (*BIOSSkip, error) {
	disk, err := os.OpenFile(h.Path(name), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	return &BIOSSkip{disk: blockdev.Device{File: disk}, before: before, saved: saved}, nil
}

// Renew puts INT 18h back where the installer has written over it. A failure
// only leaves the disk as the installer made it.
func (b *BIOSSkip) Renew() {
	mbr := make([]byte, 512)
	if _, err := b.disk.ReadAt(mbr, 0); err != nil {
		return
	}
	// A BIOS runs through zeroed boot code into the bytes after it. There, INT 18h
	// cannot overwrite the image's boot code, which may arrive at any moment.
	at, copying := 0, len(bytes.Trim(mbr[:bootCodeSize], "\x00")) == 0
	if copying {
		at = bootCodeSize
	}
	old := mbr[at:][:len(blockdev.NextBootDevice)]
	if bytes.Equal(old, blockdev.NextBootDevice) || !b.tableIsNew(copying) {
		return
	}
	if !copying {
		b.code = old
	}
	_ = b.write(blockdev.NextBootDevice, at)
}

// tableIsNew reports whether the installer has written all of the table for
// that stage. Before then, a sync could put a half-written table on the disk.
func (b *BIOSSkip) tableIsNew(copying bool) bool {
	head, err := b.disk.Head()
	if err != nil || bytes.Equal(head, b.before) {
		return false
	}
	t, err := blockdev.ParseGPT(head)
	return err == nil && copying == (len(t.Partitions) == b.saved)
}

// Remove restores the image's boot code, so that a BIOS starts the disk.
func (b *BIOSSkip) Remove() error {
	if b == nil || b.code == nil {
		return nil
	}
	return b.write(b.code, 0)
}

func (b *BIOSSkip) write(data []byte, at int) error {
	_, err := b.disk.WriteAt(data, int64(at))
	return errors.Join(err, b.disk.Sync())
}

// Close closes the disk.
func (b *BIOSSkip) Close() {
	if b != nil {
		b.disk.Release()
	}
}
