package firstboot

import (
	"path"
	"slices"
	"strings"

	"example.com/piezo/internal/guard"
)

// resolve returns the devices that a reference may mean. It returns none for an array
// or LUKS volume of the config, because its members have already been checked.
func (s *simulation) resolve(ref reference) []*device {
	if _, ok := s.stacked[path.Clean(ref.name)]; ok {
		return nil
	}
	devices := resolve(s.disks, ref.name)
	if len(devices) == 0 {
		s.refuse(ref.pos, "the config names %s, which this machine will not have, so its first boot would fail; "+
			"refer to the disk by its role, such as {{ .disks.data.path }}", ref.name)
	}
	// The members of one btrfs all carry its label, and each is checked.
	other := func(dev *device) bool {
		return dev.FSUUID == "" || dev.FSUUID != devices[0].FSUUID || dev.FSType != "btrfs"
	}
	if len(devices) > 1 && slices.ContainsFunc(devices, other) {
		names := make([]string, len(devices))
		for i, dev := range devices {
			names[i] = dev.String()
		}
		remedy := "refer to the disk by its role, such as {{ .disks.data.path }}"
		if slices.ContainsFunc(devices, func(dev *device) bool { return dev.isNew && dev.disk.Target }) && strings.Contains(ref.name, "label/") {
			remedy = "give one of them another label"
		}
		s.refuse(ref.pos, "the config names %s, which at first boot could be any of %s; %s", ref.name, strings.Join(names, ", "), remedy)
		return nil
	}
	return devices
}

// overwriteAll replaces what a device holds, also where that lies inside a reused volume.
func (s *simulation) overwriteAll(ref reference, verb string) {
	s.writeInside(ref, verb)
	for _, dev := range s.resolve(ref) {
		s.overwrite(ref, dev, verb)
	}
}

// writeInside counts a write to a reused LUKS volume as a write to the disk below it.
func (s *simulation) writeInside(ref reference, verb string) {
	if below := s.stacked[path.Clean(ref.name)]; guard.On(guard.InsideReusedLUKS) && below != nil {
		s.write(ref, below, verb+" the encrypted volume on")
	}
}

// write records that the config changes a device, and refuses that if it is not allowed.
func (s *simulation) write(ref reference, dev *device, verb string) {
	d := dev.disk
	first := !d.Written
	if dev != d.whole && dev.Name != "" {
		d.changed = append(d.changed, dev.Name)
	}
	d.Written = true
	if guard.On(guard.FormatSavedPartition) && dev.saved {
		s.refuse(ref.pos, "the config %s %s (%q), which save_partitions keeps; remove it from the config or from save_partitions", verb, dev, dev.Label)
	}
	if d.Target {
		return // the os role's own erase has been checked
	}
	if err := s.decision.MayWrite(d.Disk); guard.On(guard.ConfigErase) && err != nil && first { // report each disk once
		s.refuse(ref.pos, "the config %s %s: %v", verb, dev, err)
	}
}

// wipe is a write that drops all of a disk's partitions.
func (s *simulation) wipe(ref reference, d *Disk, verb string) {
	s.write(ref, d.whole, verb)
	for _, dev := range d.partitions {
		if guard.On(guard.WipeSavedPartition) && dev.saved {
			s.refuse(ref.pos, "the config %s %s, so %s (%q) cannot be saved; move its data, or remove it from save_partitions",
				verb, d.Name, dev, dev.Label)
		}
	}
	d.Wiped = true
	d.whole.isNew = true
	// The target's labels come back: CoreOS moves its own filesystems to the new table.
	d.partitions = slices.DeleteFunc(d.partitions, func(dev *device) bool { return !d.Target || !dev.isNew })
}

// overwrite is a write that replaces what a device holds.
func (s *simulation) overwrite(ref reference, dev *device, verb string) {
	switch {
	case dev != dev.disk.whole:
		s.write(ref, dev, verb)
		dev.isNew = true
	case dev.disk.Target:
		s.refuse(ref.pos, "the config %s all of %s, where CoreOS is installed; use a partition or another disk", verb, dev)
	default:
		s.wipe(ref, dev.disk, verb)
	}
}
