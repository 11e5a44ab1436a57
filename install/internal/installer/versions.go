package installer

import (
	"github.com/coreos/go-semver/semver"
)

// The functions here take the installer's version. If that is nil, they assume the newest.

// PutsKeyfilesInInitramfs reports whether --copy-network rewrites the initramfs.
// Older installers copy the keyfiles to /boot/coreos-firstboot-network.
func PutsKeyfilesInInitramfs(version *semver.Version) bool { return atLeast(version, 27) }

// ConsoleFiles lists the GRUB files on the boot filesystem that --console can edit. It edits the first that exists.
func ConsoleFiles(version *semver.Version) []string {
	if atLeast(version, 21) {
		return []string{"grub2/console.cfg", "grub2/grub.cfg"}
	}
	return []string{"grub2/grub.cfg"}
}

func atLeast(version *semver.Version, minor int64) bool {
	return version == nil || !version.LessThan(semver.Version{Minor: minor})
}
