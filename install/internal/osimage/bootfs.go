package osimage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/installer"
	"example.com/piezo/internal/text/problem"
)

func (r Request) hasFlag(name string) bool {
	return slices.ContainsFunc(r.InstallerArgs, func(arg string) bool { return arg == name || strings.HasPrefix(arg, name+"=") })
}

// spareBytes covers the stamp, new folders, and rounding to blocks.
const spareBytes = 128 << 10

var consoleMarks = regexp.MustCompile(`(?s)\n# CONSOLE-SETTINGS-START\n(.*\n)?# CONSOLE-SETTINGS-END\n`)

// checkBootFilesystem checks the image's boot filesystem, mounted at dir.
func (c *checker) checkBootFilesystem(dir string) error {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return os.NewSyscallError("statfs", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	// Root may use the reserved blocks, except the 2% (at most 4096) that ext4 keeps for itself.
	free := int64(stat.Bfree) - min(int64(stat.Blocks)/50, 4096)
	return c.checkBootChanges(root.FS(), free*int64(stat.Bsize))
}

// checkBootChanges checks that the installer can make its changes to the boot filesystem.
func (r Request) checkBootChanges(boot fs.FS, free int64) error {
	for _, file := range []string{"ignition/config.ign", path.Dir(inspect.StampFile)} {
		if _, err := fs.Stat(boot, file); err == nil {
			return fmt.Errorf("it already holds /%s; use an image as it was published, not a copy of an install", file)
		}
	}
	if _, err := fs.Stat(boot, "ignition.firstboot"); err != nil {
		return errors.New("it has no /ignition.firstboot, so it would ignore its config; use an image that has never been booted")
	}
	if r.hasFlag("--console") {
		var grub []byte
		for _, name := range installer.ConsoleFiles(r.InstallerVersion) {
			if grub == nil {
				grub, _ = fs.ReadFile(boot, name)
			}
		}
		if !consoleMarks.Match(grub) {
			return errors.New("the live system's installer finds no place for console settings in its GRUB config; use a live system of the same release, or install.kargs instead of install.console")
		}
	}
	want := r.ConfigBytes + spareBytes
	rewritesInitramfs := r.hasFlag("--copy-network") && installer.PutsKeyfilesInInitramfs(r.InstallerVersion)
	if r.hasFlag("--console") || r.hasFlag("--append-karg") || rewritesInitramfs {
		initrd, err := defaultInitrd(boot)
		if err != nil {
			return err
		}
		if rewritesInitramfs {
			info, err := fs.Stat(boot, initrd)
			if err != nil {
				return fmt.Errorf("its boot entry has no initramfs to add the network configuration to: %w", err)
			}
			want += info.Size() // the installer writes a second copy, then renames it
		}
	}
	if want > free {
		return problem.Unsafef("its boot filesystem has %s free, and the install needs %s there (from coreos-installer 0.27, a network configuration needs a second copy of the initramfs); use an image with more room",
			humanize.IBytes(uint64(max(free, 0))), humanize.IBytes(uint64(want)))
	}
	return nil
}

// defaultInitrd checks the boot entry that the installer edits, and returns its initramfs.
func defaultInitrd(boot fs.FS) (string, error) {
	entries, _ := fs.Glob(boot, "loader/entries/*.conf")
	if len(entries) == 0 {
		return "", errors.New("it has no boot entry under /loader/entries to take kernel arguments")
	}
	entry := slices.Max(entries)
	text, err := fs.ReadFile(boot, entry)
	if err != nil {
		return "", err
	}
	initrd, options := "", 0
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "options ") {
			options++
		} else if name, ok := strings.CutPrefix(line, "initrd "); ok {
			initrd = strings.TrimPrefix(strings.TrimSpace(name), "/")
		}
	}
	if options != 1 {
		return "", fmt.Errorf("its /%s has %d options lines, and the installer needs one", entry, options)
	}
	return initrd, nil
}
