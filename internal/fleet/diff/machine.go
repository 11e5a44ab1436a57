package diff

import (
	"cmp"
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/fleet/check"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// An outcome is one machine's part of a report. An empty effect means no change.
type outcome struct {
	machine        Machine
	effect         Effect
	exact, general body
	row            problem.Pos
	unreadable     bool
}

func (p pair) outcome(before, after Side) outcome {
	var oldFacts *inspect.Facts
	if p.before != "" {
		oldFacts, _ = check.ReadFacts(before.Fleet.Dir, p.before) // past repair; today's facts stand in
	}
	removed := outcome{machine: Machine{File: p.before}, effect: Removed}
	facts := oldFacts // a machine outlives its facts file
	if p.after != "" {
		if facts, _ = check.ReadFacts(after.Fleet.Dir, p.after); facts == nil {
			return outcome{unreadable: true}
		}
	} else if facts == nil {
		return removed
	}

	old := before.plan(cmp.Or(oldFacts, facts))
	now := after.nextBoot(facts, old.Decision)
	if p.after == "" && now.Action != rules.Install {
		removed.machine.Hostname = old.Decision.Hostname
		return removed
	}
	o := outcome{row: now.Decision.Row, machine: Machine{
		File: cmp.Or(p.after, p.before), Hostname: cmp.Or(now.Decision.Hostname, old.Decision.Hostname), Action: now.Action,
	}}
	var changes []Change
	if old.Config != nil && now.Config != nil {
		changes = compare(describe(old), describe(now))
	}
	faults, next := newFaults(old, now), now
	if len(changes) > 0 && len(faults) == 0 && now.Action == rules.Keep {
		// Only a plan that installs holds its config against the disks.
		next = after.plan(outdated(now.Decision))
		faults = newFaults(old, next)
	}

	wasRefused, installs := old.Action == rules.Refuse, now.Action == rules.Install
	switch {
	case installs && (!wasRefused || now.Decision.Installed != nil):
		// Even for a machine recorded only now: it may well have been running.
		o.effect, o.machine.Writes = Reinstall, writes(now, old.Decision)
	case installs && mayReinstall(old, now):
		o.effect, o.machine.Writes = MayReinstall, writes(now, now.Decision)
		faults = slices.DeleteFunc(old.Problems.Errors(), func(one problem.Problem) bool { return slices.Contains(before.Fleet.Problems, one) })
		for i := range faults {
			faults[i].Message = "at the revision: " + faults[i].Message
		}
	case p.before == "":
		// It is as likely to be new as installed, so show what its first install does.
		first := after.plan(facts)
		o.effect, changes, faults = Added, nil, newFaults(&install.Plan{}, first)
		o.machine.Action, o.machine.Writes = first.Action, writes(first, nil)
	case wasRefused && now.Action == rules.Refuse:
		return o
	case wasRefused && installs:
		o.effect, o.machine.Writes = Install, writes(now, nil)
	case len(faults) > 0:
		o.effect = Refuse
	case len(changes) > 0 || wasRefused || old.Config == nil && now.Config != nil:
		if old.Config == nil && now.Action == rules.Keep {
			next = after.plan(outdated(now.Decision))
		}
		o.effect, o.machine.Writes = Wait, newWrites(before.nextWrites(old), writes(next, old.Decision))
	default:
		return o
	}
	known := old.Decision
	if old.Config == nil && installs && o.effect != Added {
		changes, known = compare(description{}, describe(now)), now.Decision
	}
	o.exact = newBody(o.machine.Writes, changes, faults, nil)
	o.general = newBody(o.machine.Writes, changes, faults, particulars(known, now.Decision))
	return o
}

// nextBoot plans for the machine once d is carried out.
func (s Side) nextBoot(facts *inspect.Facts, d *rules.Decision) *install.Plan {
	installed := asInstalled(facts, d)
	plan := s.plan(installed)
	if d.Action != rules.Install || plan.Action == rules.Install {
		return plan
	}
	// A rule that matches only what the install left on the disk can reinstall too.
	running := *installed
	running.Disks = slices.Clone(installed.Disks)
	for i, disk := range running.Disks {
		if disk.Stamp != nil {
			running.Disks[i].Content = inspect.CoreOS
		}
	}
	if s.Fleet.Decide(&running).Action == rules.Install {
		if again := s.plan(&running); again.Action == rules.Install {
			return again
		}
	}
	return plan
}

// nextWrites lists what the next install under plan's settings writes to.
func (s Side) nextWrites(plan *install.Plan) []Write {
	if plan.Action == rules.Keep {
		plan = s.plan(outdated(plan.Decision))
	}
	return writes(plan, nil)
}

// mayReinstall reports whether a machine that old refuses may run a lower
// generation than now's. Being refused at a revision does not undo an earlier install.
func mayReinstall(old, now *install.Plan) bool {
	generation := now.Decision.Settings.Generation
	broken := slices.ContainsFunc(old.Problems.Errors(), func(one problem.Problem) bool {
		return one.Kind == problem.Invalid || one.Kind == problem.Failed
	})
	if broken {
		return generation > 1
	}
	was := old.Decision.Settings.Generation // 0 if the fleet did not know the machine
	return was > 0 && generation > was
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
