package install

import (
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/install/internal/firstboot"
	"example.com/piezo/install/internal/osimage"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// installerArgs is coreos-installer's command line, with the device last.
func installerArgs(s rules.Settings, config *render.Config, disks diskPlan) []string {
	args := []string{"install"}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if strings.HasPrefix(value, "-") {
				args = append(args, flag+"="+value)
			} else {
				args = append(args, flag, value)
			}
		}
	}
	if s.Image == nil {
		// Without a source the installer would download Fedora CoreOS, even on RHCOS.
		args = append(args, "--offline")
	} else {
		add("--image-file", osimage.Path(s.Image))
		if !osimage.NeedsSignature(s.Image) {
			args = append(args, "--insecure")
		}
	}
	add("--ignition-file", configFile)
	if len(config.Network) > 0 {
		args = append(args, "--copy-network", "--network-dir", networkDir)
	}
	add("--console", s.Console...)
	add("--append-karg", config.Kargs...)
	if blockdev.IsMultipath(disks.target) {
		for _, karg := range multipathKargs(config) {
			if !slices.Contains(config.Kargs, karg) {
				add("--append-karg", karg)
			}
		}
	}
	add("--save-partlabel", s.SavePartitions...)
	// The installer's globs differ from piezo's in commas, escapes and [^…].
	// Numbers make sure that it saves all that the plan expects to be saved.
	for _, part := range disks.saved {
		if part.Number > 0 {
			add("--save-partindex", strconv.Itoa(part.Number))
		}
	}
	return append(args, blockdev.Name(disks.target))
}

// multipathKargs includes root= only if the root filesystem is directly on the map.
// CoreOS works out the arguments for an encrypted root itself, unless it finds a root=.
func multipathKargs(config *render.Config) []string {
	if firstboot.RootIsStacked(config) {
		return []string{"rd.multipath=default"}
	}
	return []string{"rd.multipath=default", "root=/dev/disk/by-label/dm-mpath-root", "rw"}
}
