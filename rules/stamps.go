package rules

import (
	"cmp"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/ident"
	"example.com/piezo/internal/text/problem"
)

// Stamp is what an install of this decision leaves on the disk.
func (d *Decision) Stamp() inspect.Stamp {
	system := d.Facts.System
	stamp := inspect.Stamp{
		Version: inspect.Version, Fleet: d.Fleet.Name, Source: d.Fleet.Source,
		Machine:  inspect.MachineIDs{Serial: system.Serial, BoardSerial: system.BoardSerial, UUID: system.UUID, MACs: ownMACs(d.Facts)},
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

// owns goes by the source where the fleet is too broken or far away to have a name.
func (f *Fleet) owns(stamp *inspect.Stamp) bool {
	if f.Name != "" {
		return stamp.Fleet == f.Name
	}
	return stamp.Source != "" && repository(stamp.Source) == repository(f.Source)
}

// wrote reports whether the stamp is this machine's: the row's was names it, or most kinds of id agree.
func (m *machine) wrote(stamp *inspect.Stamp) bool {
	then, now := stamp.Machine, m.facts.System
	if m.row != nil && (overlap(keys(ident.SerialKey, m.row.was), keys(ident.SerialKey, then.Serial, then.BoardSerial)) ||
		overlap(keys(ident.UUIDKey, m.row.was), keys(ident.UUIDKey, then.UUID))) {
		return true
	}
	votes := 0
	for _, pair := range [][2][]string{
		{keys(ident.SerialKey, then.Serial), keys(ident.SerialKey, now.Serial)},
		{keys(ident.SerialKey, then.BoardSerial), keys(ident.SerialKey, now.BoardSerial)},
		{keys(ident.UUIDKey, then.UUID), keys(ident.UUIDKey, now.UUID)},
		{keys(ident.MACKey, then.MACs...), keys(ident.MACKey, ownMACs(m.facts)...)},
	} {
		switch {
		case pair[0] == nil || pair[1] == nil:
		case overlap(pair[0], pair[1]):
			votes++
		default:
			votes--
		}
	}
	return votes > 0
}

func (f *Fleet) ownStamp(m *machine, disk inspect.Disk) bool {
	return disk.Stamp != nil && !disk.Live && f.owns(disk.Stamp) && m.wrote(disk.Stamp)
}

// installed returns the disk with the newest of this fleet's stamps for this machine.
func (f *Fleet) installed(m *machine) *inspect.Disk {
	var newest *inspect.Disk
	for i, disk := range m.facts.Disks {
		if f.ownStamp(m, disk) && (newest == nil || disk.Stamp.Generation > newest.Stamp.Generation) {
			newest = &m.facts.Disks[i]
		}
	}
	return newest
}

// foreign says whose stamp stands in the way on this disk, if any does.
func (d *Decision) foreign(disk inspect.Disk) string {
	stamp := disk.Stamp
	switch {
	case stamp == nil || disk.Live || d.Fleet.ownStamp(d.scope.machine, disk):
		return ""
	case stamp.Fleet == "":
		return "a stamp that cannot be read (" + stamp.Unreadable + "), so its owner is unknown; wipe the disk by hand if it is free"
	case slices.Contains(d.Settings.TakeOver, stamp.Fleet):
		return ""
	case d.Fleet.owns(stamp):
		// An id that this machine has too, as sleds share their chassis's, would not tell the two apart.
		then, now := stamp.Machine, d.Facts.System
		if strings.EqualFold(then.Serial, now.Serial) {
			then.Serial = ""
		}
		if strings.EqualFold(then.BoardSerial, now.BoardSerial) {
			then.BoardSerial = ""
		}
		id := cmp.Or(then.Serial, then.BoardSerial, then.UUID, brief(then.MACs), "no id")
		return "the install of another machine of this fleet (" + id + "); after a board swap put that in the row's `was`, or to overwrite it set install.take_over: [" + stamp.Fleet + "]"
	}
	return "an install of the fleet " + quote(stamp.Fleet) + "; to take the machine over, set install.take_over: [" + stamp.Fleet + "]"
}

// judgeStamps refuses another's machine, and keeps this fleet's own unless the generation is higher.
func (d *Decision) judgeStamps() {
	s := d.scope
	for _, disk := range s.facts.Disks {
		if whose := d.foreign(disk); whose != "" {
			s.unsafe(problem.Pos{}, "%s carries %s", diskName(disk), whose)
		}
	}
	if d.Installed == nil {
		if own := d.Stamp(); !s.wrote(&own) {
			s.problems.Add(problem.Advice, problem.Pos{}, "this machine has no serial, UUID or permanent MAC, so a later boot of this medium will refuse its install as another's")
		}
		return
	}
	stamp := d.Installed.Stamp
	if d.Settings.Generation > stamp.Generation {
		return
	}
	d.Action = Keep
	if d.Settings.Generation < stamp.Generation {
		s.problems.Add(problem.Advice, problem.Pos{}, "the fleet's generation %d is below the installed %d; a reinstall needs %d",
			d.Settings.Generation, stamp.Generation, stamp.Generation+1)
	}
	if s.need("hostname") && d.Hostname != "" && d.Hostname != stamp.Hostname {
		s.problems.Add(problem.Advice, problem.Pos{}, "the machine was installed as %s, not %s; raise its generation to reinstall", quote(stamp.Hostname), quote(d.Hostname))
	}
}

// listed reports whether the machine's own stamp has this disk in that role.
func (d *Decision) listed(role string, disk inspect.Disk) bool {
	if d.Installed == nil {
		return false
	}
	alike := func(a, b inspect.StampedDisk) bool { return a.Serial == b.Serial && a.WWN == b.WWN && a.Size == b.Size }
	now, twins := stamped(disk), 0
	for _, other := range d.Facts.Disks {
		if alike(stamped(other), now) {
			twins++
		}
	}
	// Where its ids do not single the disk out, its path must.
	distinct := twins == 1 && now.Serial+now.WWN != ""
	return slices.ContainsFunc(d.Installed.Stamp.Disks[role], func(then inspect.StampedDisk) bool {
		return alike(then, now) && (distinct || then.Path == now.Path && now.Path != "")
	})
}
