package install

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A device is an open disk.
type device struct{ *os.File }

func (h *host) open(name string) (*device, error) {
	f, err := os.Open(h.path(name))
	if err != nil {
		return nil, err
	}
	// The cache of a whole disk misses writes made through its partitions. A plain file has no such cache.
	if err := unix.IoctlSetInt(int(f.Fd()), unix.BLKFLSBUF, 0); err != nil && !errors.Is(err, unix.ENOTTY) {
		return nil, errors.Join(fmt.Errorf("flushing %s: %w", name, err), f.Close())
	}
	return &device{f}, nil
}

func (d *device) close() { _ = d.Close() }

func (d *device) head() ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(d, 0, headSize))
}

// openTable opens a disk and reads its partition table.
func (h *host) openTable(name string) (*device, table, error) {
	dev, err := h.open(name)
	if err != nil {
		return nil, table{}, err
	}
	var t table
	head, err := dev.head()
	if err == nil {
		t, err = parseGPT(head)
	}
	if err != nil {
		return nil, t, errors.Join(err, dev.Close())
	}
	return dev, t, nil
}

// flushImage is called over and over while the installer writes to the disk.
// The installer writes the partition table last but syncs only afterwards, and
// the kernel then starts at offset 0: on its own, the table would be on the
// disk many seconds before the boot filesystem that it points to.
// The table itself is left alone: the installer writes it piece by piece, and
// a sync in between would put a torn one on the disk.
func (d *device) flushImage() {
	// The installer's own sync reports a failure too.
	_ = unix.SyncFileRange(int(d.Fd()), headSize, 0, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT)
}

// repeat calls do after each pause, and a last time when it is stopped.
func repeat(pause time.Duration, do func()) (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-quit:
				do()
				return
			case <-time.After(pause):
				do()
			}
		}
	}()
	return func() { close(quit); <-done }
}
