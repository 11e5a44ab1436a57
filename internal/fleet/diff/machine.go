package diff

import (
	"cmp"
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// An outcome is one machine's part of a report. An empty effect means no change.
type outcome struct {
	machine        Machine
	effect         Effect
	exact, generic details
	row            problem.Pos
	unreadable     bool
}

func (p pair) outcome(before, after Side) outcome {
	var oldFacts *inspect.Facts
	if p.before != "" {
		oldFacts, _ = inventory.ReadFacts(before.Fleet.Dir, p.before) // if unreadable, the current facts are used
	}
	removed := outcome{machine: Machine{File: p.before}, effect: Removed}
	facts := oldFacts // deleting the facts file does not remove the machine
	if p.after != "" {
		if facts, _ = inventory.ReadFacts(after.Fleet.Dir, p.after); facts == nil {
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
	errors, next := newErrors(old, now), now
	if len(changes) > 0 && len(errors) == 0 && now.Action == rules.Keep {
		// The config is checked against the disks only in a plan that installs.
		next = after.plan(withOlderStamp(now.Decision))
		errors = newErrors(old, next)
	}

	wasRefused, installs := old.Action == rules.Refuse, now.Action == rules.Install
	switch {
	case installs && (!wasRefused || now.Decision.Installed != nil):
		// This includes a machine whose facts file is new, because it may already be running.
		o.effect, o.machine.Writes = Reinstall, writes(now, old.Decision)
	case installs && mayReinstall(old, now):
		o.effect, o.machine.Writes = MayReinstall, writes(now, now.Decision)
		errors = slices.DeleteFunc(old.Problems.Errors(), func(one problem.Problem) bool { return slices.Contains(before.Fleet.Problems, one) })
		for i := range errors {
			errors[i].Message = "at the revision: " + errors[i].Message
		}
	case p.before == "":
		// It is as likely to be new as installed, so show what its first install does.
		first := after.plan(facts)
		o.effect, changes, errors = Added, nil, newErrors(&install.Plan{}, first)
		o.machine.Action, o.machine.Writes = first.Action, writes(first, nil)
	case wasRefused && now.Action == rules.Refuse:
		return o
	case wasRefused && installs:
		o.effect, o.machine.Writes = Install, writes(now, nil)
	case len(errors) > 0:
		o.effect = Refuse
	case len(changes) > 0 || wasRefused || old.Config == nil && now.Config != nil:
		if old.Config == nil && now.Action == rules.Keep {
			next = after.plan(withOlderStamp(now.Decision))
		}
		o.effect, o.machine.Writes = Wait, newWrites(before.nextWrites(old), writes(next, old.Decision))
	default:
		return o
	}
	known := old.Decision
	if old.Config == nil && installs && o.effect != Added {
		changes, known = compare(description{}, describe(now)), now.Decision
	}
	o.exact = newDetails(o.machine.Writes, changes, errors, nil)
	o.generic = newDetails(o.machine.Writes, changes, errors, placeholders(known, now.Decision))
	return o
}

// nextBoot plans for the machine as it is after d has been carried out.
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
		plan = s.plan(withOlderStamp(plan.Decision))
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

// newErrors lists the new problems that would stop an install, even those that
// are only warnings because the machine is installed.
func newErrors(old, now *install.Plan) problem.List {
	var errors problem.List
	for _, one := range now.Problems {
		known := slices.ContainsFunc(old.Problems, func(was problem.Problem) bool { return was.Message == one.Message })
		if one.Kind != problem.Advice && !known {
			one.Warning = false
			errors = append(errors, one)
		}
	}
	return errors
}

// asInstalled returns the facts with the stamp that d would write. Everything else stays
// as recorded. Otherwise an unchanged rule that matches an empty disk would show as a change.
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

// withOlderStamp returns a kept machine's facts with a generation that causes a reinstall.
func withOlderStamp(d *rules.Decision) *inspect.Facts {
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
