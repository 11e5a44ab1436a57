package install

import (
	"bytes"
	"errors"
	"os"
)

// nextDevice is INT 18h, with which boot code sends a BIOS on to its next device.
var nextDevice = []byte{0xcd, 0x18}

// bootCodeSize is how much of a disk's first sector a BIOS runs. GPT leaves the bytes after it unused.
const bootCodeSize = 440

// A biosHold has a BIOS pass over the target until the install is whole. Left
// alone, a BIOS would hang in the zeros that are the boot code while the image
// is copied, and after that start CoreOS without a config or a stamp.
// Under other firmware it is nil.
type biosHold struct {
	// disk stays open: closing it would have udev drop the partitions under the installer.
	disk   device
	before []byte // the disk's head, before the installer ran
	saved  int    // how many partitions are saved
	code   []byte // the start of the image's boot code, while nextDevice stands there
}

func (h *host) holdBIOS(name string, before []byte, saved int) (*biosHold, error) {
	disk, err := os.OpenFile(h.path(name), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	return &biosHold{disk: device{disk}, before: before, saved: saved}, nil
}

// renew puts nextDevice back where the installer has written over it. A failure
// only leaves the disk as the installer made it.
func (b *biosHold) renew() {
	mbr := make([]byte, 512)
	if _, err := b.disk.ReadAt(mbr, 0); err != nil {
		return
	}
	// Zeros run through to the bytes after them. Written there, nextDevice cannot
	// land on the image's code, which may arrive at any moment.
	at, copying := 0, len(bytes.Trim(mbr[:bootCodeSize], "\x00")) == 0
	if copying {
		at = bootCodeSize
	}
	old := mbr[at:][:len(nextDevice)]
	if bytes.Equal(old, nextDevice) || !b.tableIsNew(copying) {
		return
	}
	if !copying {
		b.code = old
	}
	_ = b.write(nextDevice, at)
}

// tableIsNew reports whether the installer has written all of the table for
// that stage. Before then, a sync could put a torn one on the disk.
func (b *biosHold) tableIsNew(copying bool) bool {
	head, err := b.disk.head()
	if err != nil || bytes.Equal(head, b.before) {
		return false
	}
	t, err := parseGPT(head)
	return err == nil && copying == (len(t.extents) == b.saved)
}

// lift lets a BIOS start the disk.
func (b *biosHold) lift() error {
	if b == nil || b.code == nil {
		return nil
	}
	return b.write(b.code, 0)
}

func (b *biosHold) write(data []byte, at int) error {
	_, err := b.disk.WriteAt(data, int64(at))
	return errors.Join(err, b.disk.Sync())
}

func (b *biosHold) close() {
	if b != nil {
		b.disk.close()
	}
}
