package inspect

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"example.com/piezo/internal/text/problem"
)

// Options say which machine to inspect, and how patiently.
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
	// Waiting, if set, is told what a pause is for.
	Waiting func(what string)
}

// Machine inspects this machine, or the copy of one under [Options.Root].
func Machine(ctx context.Context, opts Options) (*Facts, error) {
	m := &machine{Options: opts}
	if m.Waiting == nil {
		m.Waiting = func(string) {}
	}
	if opts.Root != "" {
		root, err := os.OpenRoot(opts.Root)
		if err != nil {
			return nil, problem.New(problem.Invalid, problem.Pos{}, "%v; --root takes a folder that holds sys, proc and run/udev", err)
		}
		defer root.Close() //nolint:errcheck // only read
		m.tree = tree{root}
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
	facts.clean()
	return facts, nil
}

// A machine is one inspection.
type machine struct {
	Options
	tree
}

// real reports whether devices and the kernel can be asked, beside files.
func (m *machine) real() bool { return m.Root == "" }

// onHost is the name of a file that a container does not see in its usual place.
func (m *machine) onHost(name string) string {
	if !m.real() {
		return name
	}
	return cmp.Or(m.HostRoot, "/proc/1/root") + name
}

// missing is the error for a folder without which every disk would be misjudged.
func (m *machine) missing(what, dir, hint string, err error) error {
	if !m.real() {
		return problem.New(problem.Invalid, problem.Pos{File: m.Root}, "cannot read %s in %s: %v; copy that folder too", what, dir, problem.Cause(err))
	}
	return fmt.Errorf("cannot read %s in %s: %w; %s", what, dir, problem.Cause(err), hint)
}
