// Package render turns a decision into one machine's Ignition config, keyfiles
// and manifests. Start with [New], then [Renderer.Render]. It reads only the fleet's
// folders and the age keys.
//
// Each input (a template, base or MachineConfig) becomes a fragment. The fragments
// are merged with the files that piezo generates, and the result is validated.
package render

import (
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/rules"
)

// A Config is everything that is rendered for one machine.
type Config struct {
	Ignition  []byte   // JSON; this field and Manifests may contain secrets
	Kargs     []string // from install.kargs, MachineConfigs and the root filesystem's network, in that order
	Network   []File   // NetworkManager keyfiles, by name
	Manifests []File   // for the cluster, by name
	// ManifestWarnings say what the manifests cannot carry. Show them where the manifests are written.
	ManifestWarnings rules.Problems
	Storage          []Storage
	// FirstBoot is the Ignition config in parsed form. Like Ignition, it may contain secrets.
	FirstBoot *FirstBoot

	sealedIgnition []byte // for Digest
}

// A File is a keyfile or a manifest. Its name has no folder.
type File struct {
	Name string
	Data []byte
}

// Storage is what one config does to disks at first boot. The machine's merged
// config comes first, then each config that it merges or replaces inline, then the pool.
type Storage struct {
	Disks       []types.Disk
	Raid        []types.Raid
	Luks        []types.Luks
	Filesystems []types.Filesystem
	// Pos gives the line that names a device, or else the input's file.
	Pos func(device string) rules.Pos
}
