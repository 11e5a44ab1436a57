package install

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// Where the installer finds its inputs on the host. The image is not under
// /run, which a live system caps far lower than /var.
const (
	stageDir    = "/run/piezo-install"
	configFile  = stageDir + "/config.ign"
	networkDir  = stageDir + "/network"
	imageDir    = "/var/cache/piezo-install"
	stagedImage = imageDir + "/image"
)

// installerArgs is coreos-installer's command line, with the device last.
func installerArgs(s rules.Settings, config *render.Config, w work) []string {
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
		add("--image-file", imagePath(s.Image))
		if !needsSignature(s.Image) {
			args = append(args, "--insecure")
		}
	}
	add("--ignition-file", configFile)
	if len(config.Network) > 0 {
		args = append(args, "--copy-network", "--network-dir", networkDir)
	}
	add("--console", s.Console...)
	add("--append-karg", config.Kargs...)
	if isMultipath(w.target) {
		for _, karg := range multipathKargs(config) {
			if !slices.Contains(config.Kargs, karg) {
				add("--append-karg", karg)
			}
		}
	}
	add("--save-partlabel", s.SavePartitions...)
	// The installer's globs differ from piezo's in commas, escapes and [^…].
	// Numbers make sure that it saves all that the plan counts on.
	for _, part := range w.saved {
		if part.Number > 0 {
			add("--save-partindex", strconv.Itoa(part.Number))
		}
	}
	return append(args, installDevice(w.target))
}

func imagePath(image *rules.Image) string {
	if image.File != "" {
		return path.Clean(image.File)
	}
	return stagedImage
}

func needsSignature(image *rules.Image) bool { return image.SHA256 == "" && !image.Insecure }
