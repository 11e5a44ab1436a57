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
	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/internal/host"
	"example.com/piezo/render"
)

// writeStamp puts the keyfiles, if any, and the stamp on a new install's boot filesystem. A mirror's first
// boot copies that filesystem into the array, and so to both halves.
// It calls beforeCommit just before the stamp becomes visible.
func writeStamp(ctx context.Context, h *host.Host, name string, stamp inspect.Stamp, keyfiles []render.File, beforeCommit func() error) error {
	data, err := json.MarshalIndent(stamp, "", "  ")
	if err != nil {
		return err
	}
	dev, t, err := blockdev.OpenGPT(h, name)
	if err != nil {
		return err
	}
	defer dev.Release()
	boots, err := blockdev.BootFilesystems(dev, t)
	if err != nil {
		return err
	}
	if len(boots) != 1 {
		return fmt.Errorf("the disk has %d filesystems labelled boot, but a CoreOS install has exactly one", len(boots))
	}
	err = blockdev.WithMounted(ctx, h, name, boots[0], "ext4", "rw", func(dir string) error {
		if err := writeKeyfiles(filepath.Join(dir, "coreos-firstboot-network"), keyfiles); err != nil {
			return err
		}
		file := filepath.Join(dir, inspect.StampFile)
		folder, draft := filepath.Dir(file), filepath.Dir(file)+".new"
		if err := os.Mkdir(draft, 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(draft, filepath.Base(file)), append(data, '\n'), 0o644); err != nil {
			return err
		}
		// Stamps are read without replaying the journal. A remount empties it, so
		// that the stamp is completely on the disk before the rename, which writes one block.
		for _, flags := range []uintptr{unix.MS_RDONLY, 0} {
			if err := unix.Mount("", dir, "", unix.MS_REMOUNT|flags, ""); err != nil {
				return os.NewSyscallError("remount", err)
			}
		}
		if err := beforeCommit(); err != nil {
			return err
		}
		return os.Rename(draft, folder)
	})
	return errors.Join(err, dev.Sync())
}
