package rules

import (
	"cmp"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/guard"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules/internal/inventory"
	"example.com/piezo/rules/internal/scalar"
)

// Stamp returns the record that an install of this decision leaves on the disk.
func (d *Decision) Stamp() inspect.Stamp {
	stamp := inspect.Stamp{
		Version: inspect.Version, Fleet: d.Fleet.Name, Source: d.Fleet.Source,
		Machine:  inventory.MachineIDs(d.Facts),
		Hostname: d.Hostname, Generation: d.Settings.Generation,
		Disks: map[string][]inspect.StampedDisk{},
	}
	for name, role := range d.Disks {
		for _, disk := range role.Disks {
			stamp.Disks[name] = append(stamp.Disks[name], stamped(disk))
		}
	}
	return stamp
}

func stamped(disk inspect.Disk) inspect.StampedDisk {
	return inspect.StampedDisk{Path: disk.Path, Serial: disk.Serial, WWN: disk.WWN, Size: disk.Size}
}

// owns reports whether this fleet wrote the stamp. If the fleet's name is unknown,
// because the fleet is invalid or unreachable, the source is compared instead.
func (f *Fleet) owns(stamp *inspect.Stamp) bool {
	if f.Name != "" {
		return stamp.Fleet == f.Name
	}
	return stamp.Source != "" && canonicalSource(stamp.Source) == canonicalSource(f.Source)
}

func (f *Fleet) hasOwnStamp(m *machine, disk inspect.Disk) bool {
	if disk.Stamp == nil || disk.Live {
		return false
	}
	own, known := m.ownStamps[disk.Stamp]
	if !known {
		own = (f.owns(disk.Stamp) || !guard.On(guard.OtherFleetsStamp)) &&
			(inventory.SameMachine(disk.Stamp.Machine, m.facts, m.row) || !guard.On(guard.OtherMachinesStamp))
		m.ownStamps[disk.Stamp] = own
	}
	return own
}

// installed returns the disk with the newest of this fleet's stamps for this machine.
func (f *Fleet) installed(m *machine) *inspect.Disk {
	var newest *inspect.Disk
	for i, disk := range m.facts.Disks {
		if f.hasOwnStamp(m, disk) && (newest == nil || disk.Stamp.Generation > newest.Stamp.Generation) {
			newest = &m.facts.Disks[i]
		}
	}
	return newest
}

// foreignStamp describes the stamp on a disk if it belongs to another fleet or machine.
func (e *evaluation) foreignStamp(disk inspect.Disk) string {
	stamp := disk.Stamp
	switch {
	case stamp == nil || disk.Live || e.Fleet.hasOwnStamp(e.resolver.machine, disk):
		return ""
	case stamp.Fleet == "":
		return "a stamp that cannot be read (" + stamp.Unreadable + "), so its owner is unknown; if the disk is not needed, wipe it manually"
	case slices.Contains(e.Settings.TakeOver, stamp.Fleet) || !guard.On(guard.TakeOver):
		return ""
	case e.Fleet.owns(stamp):
		// Show an id that differs from this machine's: sleds may share the serial of their chassis.
		then, now := stamp.Machine, e.Facts.System
		if strings.EqualFold(then.Serial, now.Serial) {
			then.Serial = ""
		}
		if strings.EqualFold(then.BoardSerial, now.BoardSerial) {
			then.BoardSerial = ""
		}
		id := cmp.Or(then.Serial, then.BoardSerial, then.UUID, scalar.List(then.MACs), "no id")
		return "the install of another machine of this fleet (" + id + "); after a board swap put that id in the `was` column of machines.csv, or to overwrite it set install.take_over: [" + stamp.Fleet + "]"
	}
	return "an install of the fleet " + scalar.Quote(stamp.Fleet) + "; to take the machine over, set install.take_over: [" + stamp.Fleet + "]"
}

// checkStamps refuses a machine with a foreign stamp, and keeps an installed one unless its generation was raised.
func (e *evaluation) checkStamps() {
	r := e.resolver
	for _, disk := range r.facts.Disks {
		if whose := e.foreignStamp(disk); whose != "" {
			r.unsafe(problem.Pos{}, "%s carries %s", diskName(disk), whose)
		}
	}
	if e.Installed == nil {
		if !inventory.HasID(r.facts, r.row) {
			r.warn(problem.Pos{}, "this machine has no serial, UUID or permanent MAC, so piezo will not recognize its install on a later boot, and will refuse the machine")
		}
		return
	}
	stamp := e.Installed.Stamp
	if e.Settings.Generation > stamp.Generation || !guard.On(guard.Generation) {
		return
	}
	e.Action = Keep
	if e.Settings.Generation < stamp.Generation {
		r.warn(problem.Pos{}, "the fleet's generation %d is below the installed %d; a reinstall needs %d",
			e.Settings.Generation, stamp.Generation, stamp.Generation+1)
	}
	if r.resolve("hostname") && e.Hostname != "" && e.Hostname != stamp.Hostname {
		r.warn(problem.Pos{}, "the machine was installed as %s, not %s; raise its generation to reinstall", scalar.Quote(stamp.Hostname), scalar.Quote(e.Hostname))
	}
}

// stampLists reports whether the machine's own stamp has this disk in that role.
func (e *evaluation) stampLists(role string, disk inspect.Disk) bool {
	return e.Installed != nil && role != "" && listsDisk(e.Installed.Stamp, role, disk, e.Facts)
}

// listsDisk reports whether a stamp has the disk in that role, or in any role if role is empty.
func listsDisk(stamp *inspect.Stamp, role string, disk inspect.Disk, facts *inspect.Facts) bool {
	for name, listed := range stamp.Disks {
		if (role == "" || role == name) && slices.ContainsFunc(listed, func(then inspect.StampedDisk) bool {
			return then.Serial == disk.Serial && isStampedDisk(then, disk, facts)
		}) {
			return true
		}
	}
	return false
}

func isStampedDisk(then inspect.StampedDisk, disk inspect.Disk, facts *inspect.Facts) bool {
	alike := func(d inspect.Disk) bool { return d.Serial == then.Serial && d.WWN == then.WWN && d.Size == then.Size }
	if !alike(disk) {
		return false
	}
	// If its ids do not identify the disk, its path must be the same too.
	return then.Path == disk.Path && disk.Path != "" ||
		disk.Serial+disk.WWN != "" && !slices.ContainsFunc(facts.Disks, func(other inspect.Disk) bool { return other.Name != disk.Name && alike(other) })
}
