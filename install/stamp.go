package install

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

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
	data, _ := json.MarshalIndent(stamp, "", "  ") // it is all strings and numbers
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

// ConfigDigest identifies the config that the machine would be installed with, or is
// empty if there is none. An install records it in the stamp. See [render.Config.Digest].
func (p *Plan) ConfigDigest() string {
	if p.Config == nil {
		return ""
	}
	return p.Config.Digest(p.Decision.Settings)
}

// newStamp returns the stamp for an install from the live system at root.
func (p *Plan) newStamp(root string, now time.Time) inspect.Stamp {
	stamp := p.Decision.Stamp()
	stamp.ConfigDigest, stamp.Commit, stamp.Installed = p.ConfigDigest(), p.Decision.Fleet.Commit, now.UTC().Format(time.RFC3339)
	if image := p.Decision.Settings.Image; image != nil {
		// The rest of a URL can hold a password or a token.
		if u, err := url.Parse(image.URL); err == nil {
			stamp.OS = path.Base(cmp.Or(image.File, u.Path))
		}
		return stamp
	}
	release, _ := os.ReadFile(filepath.Join(root, "usr/lib/os-release")) // the field is optional
	for line := range strings.Lines(string(release)) {
		if name, ok := strings.CutPrefix(line, "PRETTY_NAME="); ok {
			stamp.OS = strings.Trim(name, "\"'\n")
		}
	}
	return stamp
}
