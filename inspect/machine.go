package inspect

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"example.com/piezo/inspect/internal/sysfs"
	"example.com/piezo/internal/text/problem"
)

// Options say which machine to inspect, and what to wait for.
type Options struct {
	// Root is a copy of a machine's sys, proc, run/udev and dev. With it nothing
	// is read from this machine, nothing is waited for, and stamps are not read.
	Root string
	// HostRoot is where the host's / is, seen from a container. The default is /proc/1/root.
	HostRoot string
	// Links brings up the ports of a live system and lets them settle before
	// carrier and speed are read. An ordinary host's ports are left alone.
	Links bool
	// LLDP listens for each port's switch, for up to 35 seconds. It implies Links.
	LLDP bool
	// Waiting, if set, is called with a description of each long wait.
	Waiting func(what string)
}

// Machine inspects this machine, or the copy of one under [Options.Root].
func Machine(ctx context.Context, opts Options) (*Facts, error) {
	m := &inspector{Options: opts}
	if m.Waiting == nil {
		m.Waiting = func(string) {}
	}
	if opts.Root != "" {
		root, err := os.OpenRoot(opts.Root)
		if err != nil {
			return nil, problem.New(problem.Invalid, problem.Pos{}, "%v; --root takes a folder that contains sys, proc and run/udev", err)
		}
		defer root.Close() //nolint:errcheck // only read
		m.Copy = root
	}

	facts := new(Facts)
	var err error
	// Disks come first: they wait for udev, which also names the ports.
	if facts.Disks, err = m.disks(ctx); err != nil {
		return nil, err
	}
	if facts.NICs, err = m.nics(ctx); err != nil {
		return nil, err
	}
	if err := m.platform(ctx, facts); err != nil {
		return nil, err
	}
	facts.PCI = m.pciDevices()
	for i := range facts.Disks {
		facts.Disks[i].Content = facts.Disks[i].classify()
	}
	facts.normalize()
	return facts, nil
}

// An inspector holds the state of one inspection.
type inspector struct {
	Options
	sysfs.Tree
}

// isThisMachine is false for a copy, in which only files can be read.
func (m *inspector) isThisMachine() bool { return m.Root == "" }

// hostPath returns the path at which a container sees one of the host's files.
func (m *inspector) hostPath(name string) string {
	if !m.isThisMachine() {
		return name
	}
	return cmp.Or(m.HostRoot, "/proc/1/root") + name
}

// missingFolder is the error for a folder that is needed to classify disks.
func (m *inspector) missingFolder(what, dir, hint string, err error) error {
	if !m.isThisMachine() {
		return problem.New(problem.Invalid, problem.Pos{File: m.Root}, "cannot read %s in %s: %v; copy that folder too", what, dir, problem.Cause(err))
	}
	return fmt.Errorf("cannot read %s in %s: %w; %s", what, dir, problem.Cause(err), hint)
}
