package firstboot

import (
	"regexp"
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/guard"
	"example.com/piezo/internal/text/problem"
)

// write records that the config changes a device, and refuses that if it is not allowed.
func (s *simulation) write(ref reference, dev *device, verb string) {
	d := dev.disk
	if d == nil {
		// The members of a new array or volume have already been checked.
		if guard.On(guard.InsideReusedLUKS) && dev.reused {
			s.write(ref, dev.members[0], verb+" the encrypted volume on")
		}
		return
	}
	first := !d.Written
	if dev != d.whole && dev.Name != "" {
		d.changed = append(d.changed, dev.Name)
	}
	d.Written = true
	if guard.On(guard.FormatSavedPartition) && dev.saved {
		s.refuse(ref.pos(), "the config %s %s, which save_partitions keeps; remove it from the config or from save_partitions", verb, dev.describe())
	}
	if d.Target {
		return // the os role's own erase has been checked
	}
	if err := s.decision.MayWrite(d.Disk); guard.On(guard.ConfigErase) && err != nil && first { // report each disk once
		s.refuse(ref.pos(), "the config %s %s: %v", verb, dev, err)
	}
}

// wipe is a write that drops all of a disk's partitions.
func (s *simulation) wipe(ref reference, d *Disk, verb string) {
	s.write(ref, d.whole, verb)
	for _, dev := range d.partitions {
		if guard.On(guard.WipeSavedPartition) && dev.saved {
			s.refuse(ref.pos(), "the config %s %s, so %s cannot be saved; move its data, or remove it from save_partitions", verb, d.Name, dev.describe())
		}
	}
	if d.Target || !s.Clears(d.Disk) {
		d.leftovers = append(d.leftovers, d.partitions...)
	}
	d.Wiped, d.newTable, d.table, d.partitions = true, true, "", nil
	d.whole.setVolume(inspect.Volume{})
}

// overwrite is a write that replaces what a device holds with a new volume.
func (s *simulation) overwrite(ref reference, dev *device, verb string, v inspect.Volume) {
	affected := []*device{dev}
	isDisk := dev.disk != nil && dev == dev.disk.whole
	if isDisk {
		affected = dev.disk.all()
	}
	for _, part := range affected {
		if part.usedBy != nil {
			s.fail(ref.pos(), "the config %s %s, but %s is already in use by %s, so the first boot would fail; use each device only once", verb, dev, part, part.usedBy)
		}
	}
	switch {
	case !isDisk:
		s.write(ref, dev, verb)
	case dev.disk.Target:
		s.fail(ref.pos(), "the config %s all of %s, where CoreOS is installed; use a partition or another disk", verb, dev)
	default:
		s.wipe(ref, dev.disk, verb)
	}
	dev.setVolume(v)
}

var deviceInOption = regexp.MustCompile(`/dev/[^\s,]+`)

// overwriteOptionDevices treats a device among a tool's options, such as a journal or a second btrfs disk, as overwritten.
func overwriteOptionDevices[T ~string](s *simulation, pos func() problem.Pos, options []T) {
	for _, option := range options {
		for _, name := range deviceInOption.FindAllString(string(option), -1) {
			if slices.Contains([]string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"}, name) {
				continue
			}
			ref := s.find(reference{name: name, pos: pos})
			for _, dev := range ref.devices {
				s.overwrite(ref, dev, "has among its options", inspect.Volume{})
			}
		}
	}
}
