package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"example.com/piezo/inspect"
)

// writeStamp puts the stamp on a new install's boot filesystem. A mirror's first
// boot copies that filesystem into the array, and so to both halves.
// It calls last at the last moment at which the disk has no stamp.
func (h *host) writeStamp(ctx context.Context, name string, stamp inspect.Stamp, last func() error) error {
	data, err := json.MarshalIndent(stamp, "", "  ")
	if err != nil {
		return err
	}
	dev, t, err := h.openTable(name)
	if err != nil {
		return err
	}
	defer dev.close()
	boots, err := bootExtents(dev, t)
	if err != nil {
		return err
	}
	if len(boots) != 1 {
		return fmt.Errorf("it has %d filesystems labelled boot", len(boots))
	}
	err = h.mounted(ctx, name, boots[0], "ext4", "rw", func(dir string) error {
		file := filepath.Join(dir, inspect.StampFile)
		folder, draft := filepath.Dir(file), filepath.Dir(file)+".new"
		if err := os.Mkdir(draft, 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(draft, filepath.Base(file)), append(data, '\n'), 0o644); err != nil {
			return err
		}
		// Stamps are read without replaying the journal. A remount empties it, so
		// that the stamp is whole on the disk before one block gives it its name.
		for _, flags := range []uintptr{unix.MS_RDONLY, 0} {
			if err := unix.Mount("", dir, "", unix.MS_REMOUNT|flags, ""); err != nil {
				return os.NewSyscallError("remount", err)
			}
		}
		if err := last(); err != nil {
			return err
		}
		return os.Rename(draft, folder)
	})
	return errors.Join(err, dev.Sync())
}
