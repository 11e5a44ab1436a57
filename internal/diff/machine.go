package diff

import (
	"cmp"
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/check"
	"example.com/piezo/internal/problem"
	"example.com/piezo/rules"
)

// An outcome is one machine's part of a report. An empty effect means no change.
type outcome struct {
	machine        Machine
	effect         Effect
	exact, general body
	unreadable     problem.List
}

func (p pair) outcome(before, after Side) outcome {
	var oldFacts *inspect.Facts
	if p.before != "" {
		oldFacts, _ = check.ReadFacts(before.Fleet.Dir, p.before) // past repair; today's facts stand in
	}
	if p.after == "" {
		o := outcome{machine: Machine{File: p.before}, effect: Removed}
		if oldFacts != nil {
			o.machine.Hostname = before.Fleet.Decide(oldFacts).Hostname
		}
		return o
	}
	facts, problems := check.ReadFacts(after.Fleet.Dir, p.after)
	if facts == nil {
		return outcome{unreadable: problems}
	}

	old := before.plan(cmp.Or(oldFacts, facts))
	now := after.plan(asInstalled(facts, old.Decision))
	o := outcome{machine: Machine{p.after, cmp.Or(now.Decision.Hostname, old.Decision.Hostname), now.Decision.Action}}
	var changes []Change
	if old.Config != nil && now.Config != nil {
		changes = compare(describe(old), describe(now))
	}
	faults := newFaults(old, now)
	if len(changes) > 0 && len(faults) == 0 && now.Action == rules.Keep {
		// Only a plan that installs holds its config against the disks.
		faults = newFaults(old, after.plan(outdated(now.Decision)))
	}

	wasRefused := old.Decision.Action == rules.Refuse
	switch action := now.Decision.Action; {
	case action == rules.Install && (!wasRefused || now.Decision.Installed != nil):
		// Even for a machine recorded only now: it may well have been running.
		o.effect = Reinstall
	case p.before == "":
		o.effect, changes, faults = Added, nil, newFaults(&install.Plan{}, now)
	case wasRefused && action == rules.Refuse:
		return o
	case wasRefused && action == rules.Install:
		o.effect = Install
	case len(faults) > 0:
		o.effect = Refuse
	case len(changes) > 0 || wasRefused || old.Config == nil && now.Config != nil:
		o.effect = Wait
	default:
		return o
	}
	o.exact = newBody(changes, faults, nil)
	o.general = newBody(changes, faults, particulars(old.Decision, now.Decision))
	return o
}

// newFaults lists what would newly stop an install, also where a stamp makes a warning of it.
func newFaults(old, now *install.Plan) problem.List {
	var faults problem.List
	for _, one := range now.Problems {
		known := slices.ContainsFunc(old.Problems, func(was problem.Problem) bool { return was.Message == one.Message })
		if one.Kind != problem.Advice && !known {
			one.Warning = false
			faults = append(faults, one)
		}
	}
	return faults
}

// asInstalled returns the facts with the stamp that d would write. All else stays
// as recorded, or a rule that looks at a disk's content would differ from itself.
func asInstalled(facts *inspect.Facts, d *rules.Decision) *inspect.Facts {
	if d.Action != rules.Install {
		return facts
	}
	stamp := d.Stamp()
	installed := *facts
	installed.Disks = slices.Clone(facts.Disks)
	for i := range installed.Disks {
		disk := &installed.Disks[i]
		if slices.ContainsFunc(d.Disks[rules.OS].Disks, func(os inspect.Disk) bool { return diskID(os) == diskID(*disk) }) {
			disk.Stamp = &stamp
		} else if d.Installed != nil && diskID(*d.Installed) == diskID(*disk) {
			disk.Stamp = nil // the reinstall moved to another disk
		}
	}
	return &installed
}

// outdated returns a kept machine's facts with a stamp old enough to have it reinstalled.
func outdated(d *rules.Decision) *inspect.Facts {
	facts := *d.Facts
	facts.Disks = slices.Clone(facts.Disks)
	for i, disk := range facts.Disks {
		if disk.Stamp != nil {
			stamp := *disk.Stamp
			stamp.Generation = d.Settings.Generation - 1
			facts.Disks[i].Stamp = &stamp
		}
	}
	return &facts
}
