package diff

import (
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/rules"
)

// A nextBoot is what a machine does when it next boots the live system, after the change.
type nextBoot struct {
	action rules.Action
	// install is the plan at that boot. If the machine is not due for an install, it
	// is the plan for its next reinstall, because that is where a change takes effect.
	install       *install.Plan
	stamp         inspect.Stamp
	recordedStamp bool // the stamp is from the facts, and is not an assumption
	due           bool // the machine is installed, and the fleet asks for a reinstall
}

// predict plans a machine once. Facts with this fleet's stamp show how the machine
// is installed. Other facts are from before the install, and old is assumed to be done.
func (c *comparison) predict(facts *inspect.Facts, old *install.Plan) nextBoot {
	boot := nextBoot{recordedStamp: hasStamp(facts) && (old.Decision.Installed != nil || c.before.Fleet.Decide(facts).Installed != nil)}
	current, stamped := facts, facts
	if !boot.recordedStamp && old.Action == rules.Install {
		current, stamped = afterInstall(facts, old)
	}
	if hasStamp(current) {
		if stamp, generation := c.after.Fleet.Generation(current); stamp != nil {
			boot.stamp = *stamp
			if boot.due = generation > stamp.Generation; !boot.due {
				boot.action, boot.install = rules.Keep, c.after.planInstall(stamped)
				return boot
			}
		}
	}
	boot.install = c.after.plan(current)
	boot.action = boot.install.Action
	return boot
}

func hasStamp(facts *inspect.Facts) bool {
	return slices.ContainsFunc(facts.Disks, func(disk inspect.Disk) bool { return disk.Stamp != nil })
}

// afterInstall returns the facts as they are once plan has been carried out. In stamped,
// only the stamp is added. Comparing configs needs that version, because an unchanged
// rule that matches an empty disk would otherwise show as a change.
func afterInstall(facts *inspect.Facts, plan *install.Plan) (current, stamped *inspect.Facts) {
	written := map[string]inspect.Disk{}
	for _, disk := range plan.DisksAfter() {
		written[diskID(disk)] = disk
	}
	current, stamped = cloneDisks(facts), cloneDisks(facts)
	for i := range facts.Disks {
		disk := &current.Disks[i]
		if after, ok := written[diskID(*disk)]; ok {
			disk.Content, disk.Table, disk.Volume, disk.Partitions = after.Content, after.Table, after.Volume, after.Partitions
			disk.Stamp, disk.Unbooted, disk.Busy = after.Stamp, after.Unbooted, after.Busy
			stamped.Disks[i].Stamp = after.Stamp
		}
	}
	return current, stamped
}

// planInstall plans a machine as if any install on it were due for a reinstall. Only
// a plan that installs checks its config against the disks.
func (s Side) planInstall(facts *inspect.Facts) *install.Plan {
	if !hasStamp(facts) {
		return s.plan(facts)
	}
	facts = cloneDisks(facts)
	for i, disk := range facts.Disks {
		if disk.Stamp != nil {
			stamp := *disk.Stamp
			stamp.Generation = 0
			facts.Disks[i].Stamp = &stamp
		}
	}
	return s.plan(facts)
}

func cloneDisks(facts *inspect.Facts) *inspect.Facts {
	clone := *facts
	clone.Disks = slices.Clone(facts.Disks)
	return &clone
}
