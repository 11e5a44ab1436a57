package rules

import (
	"errors"
	"fmt"
	"slices"

	"example.com/piezo/internal/text/problem"
)

// MayPreInstall says why a pre-install script must not run on this machine, or
// returns nil. No erase setting can limit a script, so it runs only on a new
// machine that the fleet lists. The machine need not match a rule or have a
// disk yet, since the script may be what creates one.
func (d *Decision) MayPreInstall() error {
	e := d.Fleet.evaluate(d.Facts)
	m := e.resolver.machine
	switch {
	case d.Fleet.Problems.Fatal() || slices.ContainsFunc(d.Problems, func(p problem.Problem) bool { return p.Kind == problem.Invalid && !p.Warning }):
		return errors.New("the fleet cannot be used")
	case e.Retirement != nil:
		return errors.New("the machine is to be retired")
	case d.Fleet.retiresButForDisks(m.subject.Repaired()) != nil:
		return errors.New("a retire rule almost matches the machine")
	case m.row == nil:
		return errors.New("the machine does not have its own row in machines.csv")
	}
	for _, disk := range m.facts.Disks {
		switch {
		case disk.Live:
		case disk.Stamp != nil:
			return fmt.Errorf("%s has the stamp of an install", diskName(disk))
		case disk.Unprobed:
			return fmt.Errorf("%s could not be probed, so it may contain anything", diskName(disk))
		}
	}
	// A rule that does not match yet may match after the script, so every protect entry counts.
	r := newResolver(m, e.layers)
	if !r.listDisks() {
		return errors.New("a protect entry cannot be resolved for this machine")
	}
	d.Fleet.applyEveryProtect(r)
	for _, dev := range r.disks.devices {
		if dev.protectedAt.File != "" {
			return fmt.Errorf("%s is protected at %s", dev.name, dev.protectedAt)
		}
	}
	return nil
}
