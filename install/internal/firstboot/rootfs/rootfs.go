// Package rootfs predicts what happens in the root filesystem at the first boot.
// It applies a config's mounts, users, files and units to a model of the OS image,
// in Ignition's order, and then reads the units and network profiles as systemd
// and NetworkManager will. Start with [Check].
//
// What is sure to stop the boot is refused. Other faults are warnings.
package rootfs

import (
	"strings"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// A simulation is the root filesystem while a config is applied to it.
type simulation struct {
	config *render.FirstBoot
	image  *Image
	// customImage is set if the fleet names an image, which may have more accounts than the table.
	customImage bool
	reinstall   bool

	written  map[string]node   // by real path; overrides the image
	replaced []string          // directories whose original contents are gone or hidden
	mounts   map[string]*mount // by path
	users    accounts
	groups   accounts
	problems problem.List
}

// Check returns the problems that the config would meet on the image.
func Check(d *rules.Decision, config *render.FirstBoot, image *Image) problem.List {
	s := &simulation{
		config: config, image: image, customImage: d.Settings.Image != nil, reinstall: d.Installed != nil,
		written: make(map[string]node, 2*len(config.Storage.Files)+2*len(config.Systemd.Units)+8),
		users:   accounts{image: image.users, changed: map[string]*account{}},
		groups:  accounts{image: image.groups, changed: map[string]*account{}},
	}
	s.mountFilesystems()
	s.createAccounts()
	s.createEntries()
	s.writeUnits()
	s.checkMountsPersist()
	s.checkUnits()
	s.checkProfiles()
	return s.problems
}

// refuse and warn report a problem at the line that names a path, unit or account.
func (s *simulation) refuse(name, format string, args ...any) {
	s.report(true, name, format, args...)
}

func (s *simulation) warn(name, format string, args ...any) {
	s.report(false, name, format, args...)
}

// maxProblems bounds the work for a config that repeats one mistake in a loop.
const maxProblems = 100

func (s *simulation) report(stopsBoot bool, name, format string, args ...any) {
	kind := problem.Advice
	if stopsBoot {
		kind = problem.Unsafe
	}
	if len(s.problems) < maxProblems || stopsBoot && !s.problems.Fatal() {
		s.problems.Add(kind, s.config.Pos(name), format, args...)
	}
}

// isSure reports whether this machine's image is sure to have something.
func (s *simulation) isSure(p presence) bool {
	return p == always || p == onFedora && !s.config.OpenShift
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// isBelow reports whether name is the directory or lies inside it.
func isBelow(name, directory string) bool {
	rest, ok := strings.CutPrefix(name, directory)
	return ok && (rest == "" || rest[0] == '/')
}
