package diff

import (
	"cmp"
	"slices"
	"strings"

	"example.com/piezo/install"
	"example.com/piezo/internal/fleet/check"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// An outcome is one machine's part of a report. An empty effect means no change.
type outcome struct {
	machine        Machine
	effect         Effect
	exact, generic details
	skipped        bool // it is neither changed nor unchanged
	oldRow, row    problem.Pos
	summary        *check.Summary // nil for a machine that is no longer in the fleet
	newWarnings    problem.List
	stillRefused   problem.List
	note           string // one of machineNotes
}

// presence says in which of the two revisions a machine is.
type presence int

const (
	inBoth presence = iota
	onlyNow
	onlyBefore
)

func (c *comparison) comparePair(p pair) outcome {
	if p.after == "" {
		// Deleting the facts file does not remove the machine.
		return c.compareGone(inventory.Read(c.before.Fleet, p.before))
	}
	m := inventory.Read(c.after.Fleet, p.after)
	switch {
	case m.Facts == nil:
		return unreadable(m)
	case p.before == "":
		return c.compare(m, c.before.planInstall(m.Facts), onlyNow)
	}
	oldFacts := m.Facts // also if the old file cannot be read
	if !m.SameIn(c.before.Fleet, p.before) {
		oldFacts = cmp.Or(inventory.Read(c.before.Fleet, p.before).Facts, m.Facts)
	}
	return c.compare(m, c.before.planInstall(oldFacts), inBoth)
}

// compareRow uses today's sample for both revisions, since it stands for one machine.
func (c *comparison) compareRow(m inventory.Machine) outcome {
	if m.Facts == nil {
		return unreadable(m)
	}
	old := c.before.planInstall(m.Facts)
	if old.Decision.Row.File == "" {
		return c.compare(m, old, onlyNow)
	}
	return c.compare(m, old, inBoth)
}

// compareGone is for a machine of the old revision that the fleet no longer has.
func (c *comparison) compareGone(m inventory.Machine) outcome {
	if m.Facts == nil {
		return outcome{machine: reportedMachine(m), effect: Removed}
	}
	return c.compare(m, c.before.planInstall(m.Facts), onlyBefore)
}

func unreadable(m inventory.Machine) outcome {
	return outcome{skipped: true, oldRow: m.Row.Pos, summary: new(check.Summarize(m, nil))}
}

func reportedMachine(m inventory.Machine) Machine {
	return Machine{File: m.File, Sample: m.Sample, Row: m.Row.Pos.String(), Hostname: m.Hostname}
}

// compare finds the effect of the change on a machine. old is the install that the
// old revision would give it.
func (c *comparison) compare(m inventory.Machine, old *install.Plan, presence presence) outcome {
	boot := c.predict(m.Facts, old)
	next := boot.install
	o := outcome{machine: reportedMachine(m), oldRow: old.Decision.Row, row: next.Decision.Row}
	o.machine.Hostname = cmp.Or(next.Decision.Hostname, old.Decision.Hostname, m.Hostname)
	if presence == onlyBefore && boot.action != rules.Install && boot.action != rules.Retire {
		// If its row is still there, the row is compared in its place.
		o.effect, o.row = Removed, problem.Pos{}
		return o
	}
	o.machine.Action = boot.action
	if presence != onlyBefore {
		o.summary = new(check.Summarize(m, next))
	}
	if next.Decision.Retirement != nil {
		return o.retiring(old, next)
	}
	if old.Decision.Retirement != nil {
		o.note = noLongerRetired
	}
	if presence == inBoth && old.Config != nil {
		o.newWarnings = newProblems(old, next, func(one problem.Problem) bool { return one.Kind == problem.Advice })
	}
	var changes []Change
	if old.Config != nil && next.Config != nil {
		changes = c.changes(old, next)
	}
	errors := newErrors(old, next)

	wasRefused, installs := old.Action == rules.Refuse || old.Decision.Retirement != nil, boot.action == rules.Install
	wasDue := boot.recordedStamp && old.Decision.Settings.Generation > boot.stamp.Generation
	switch {
	case wasDue && boot.due && presence == inBoth && len(changes)+len(errors) == 0 && old.Action == next.Action:
		o.stillRefused = next.ReinstallRefused
		return o
	case installs && (!wasRefused || next.Decision.Installed != nil):
		// This includes a machine whose facts file is new, because it may already be running.
		o.effect, o.machine.Writes = Reinstall, writes(next, inUse)
	case boot.due:
		o.effect, errors = Refuse, withPrefix("the reinstall is refused: ", next.ReinstallRefused)
	case installs && mayReinstall(old, next):
		o.effect, o.machine.Writes = MayReinstall, writes(next, inUse)
		errors = withPrefix("at the revision: ",
			slices.DeleteFunc(old.Problems.Errors(), func(one problem.Problem) bool { return slices.Contains(c.before.Fleet.Problems, one) }))
	case !installs && slices.ContainsFunc(o.newWarnings, raisesGeneration) && next.Action == rules.Install:
		o.effect, o.machine.Writes = MayReinstall, writes(next, inUse)
	case presence == onlyNow:
		// It is as likely to be new as installed, so show what its first install does.
		first := next
		if !installs {
			first = c.after.plan(m.Facts)
		}
		o.effect, changes, errors = Added, nil, newErrors(&install.Plan{}, first)
		o.machine.Action, o.machine.Writes = first.Action, writes(first, asRecorded)
	case wasRefused && boot.action == rules.Refuse:
		return o
	case wasRefused && installs:
		o.effect, o.machine.Writes = Install, writes(next, asRecorded)
	case len(errors) > 0:
		o.effect = Refuse
	case len(changes) > 0 || wasRefused || old.Config == nil && next.Config != nil:
		o.effect, o.machine.Writes = Wait, writes(newlyWritten(old, next), inUse)
	default:
		return o
	}
	// A digest takes time, so it is computed only for a machine with a change.
	switch digest := boot.stamp.ConfigDigest; {
	case digest == "":
	case o.effect == Wait && len(o.machine.Writes) == 0 && digest == next.ConfigDigest():
		o.effect, o.note = "", cmp.Or(o.note, currentAgain)
		return o
	case o.effect == Reinstall && old.Config != nil && digest != old.ConfigDigest():
		o.note = sinceUnknown
		if then := c.before.planAt(boot.stamp.Commit, m.Facts); then != nil {
			o.note, old, changes = sinceTheirCommit, then, c.changes(then, next)
		}
	}
	known := old.Decision
	if old.Config == nil && installs && o.effect != Added {
		changes, known = compare(description{}, describe(next)), next.Decision
	}
	o.exact = newDetails(o.machine.Writes, changes, errors, nil)
	o.generic = newDetails(o.machine.Writes, changes, errors, placeholders(known, next.Decision))
	return o
}

// raisesGeneration finds the warning about a rule that assumed facts cannot decide.
func raisesGeneration(one problem.Problem) bool {
	return strings.Contains(one.Message, " if it matches the real machine")
}

func withPrefix(prefix string, problems problem.List) problem.List {
	problems = slices.Clone(problems)
	for i := range problems {
		problems[i].Message = prefix + problems[i].Message
	}
	return problems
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
	errors := newProblems(old, now, func(one problem.Problem) bool { return one.Kind != problem.Advice })
	for i := range errors {
		errors[i].Warning = false
	}
	return errors
}

// newProblems compares only messages, because any edit can move a line. It leaves out
// the problems of the whole fleet, which are not about this machine.
func newProblems(old, now *install.Plan, wanted func(problem.Problem) bool) problem.List {
	known := map[string]bool{}
	for _, one := range old.Problems {
		known[one.Message] = true
	}
	for _, one := range now.Decision.Fleet.Problems {
		known[one.Message] = true
	}
	return slices.DeleteFunc(slices.Clone(now.Problems), func(one problem.Problem) bool { return known[one.Message] || !wanted(one) })
}
