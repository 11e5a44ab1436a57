// Package render turns a decision into one machine's Ignition config, keyfiles
// and manifests. Start with [New], then [Renderer.Render]. It reads the fleet's
// folders and nothing else.
package render

import (
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/text/problem"
)

// A Config is all that is made for one machine.
type Config struct {
	Ignition  []byte   // JSON; the one field, with Manifests, that may hold a secret
	Kargs     []string // from install.kargs and MachineConfigs, in that order, each once
	Network   []File   // NetworkManager keyfiles, by name
	Manifests []File   // for the cluster, by name
	// ManifestWarnings say what the manifests cannot carry. Show them where the manifests are written.
	ManifestWarnings problem.List
	Storage          []Storage
}

// A File has a name without a folder.
type File struct {
	Name string
	Data []byte
}

// Storage is what one config does to disks at first boot. The machine's merged
// config comes first, then each that it merges or replaces inline, then the pool.
type Storage struct {
	Disks       []types.Disk
	Raid        []types.Raid
	Luks        []types.Luks
	Filesystems []types.Filesystem
	// Pos gives the line that names a device, or failing that the input's file.
	Pos func(device string) problem.Pos
}
