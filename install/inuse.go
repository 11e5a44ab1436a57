package install

import (
	"slices"
	"strings"

	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/install/internal/firstboot"
	"example.com/piezo/internal/guard"
)

// checkNotInUse refuses to overwrite what is mounted, or shares an md or
// device-mapper device with something that stays.
func (p *diskPlanner) checkNotInUse(d *firstboot.Disk) {
	if p.decision.MayWrite(d.Disk) != nil {
		return // refused already
	}
	explained := false
	for _, v := range blockdev.Volumes(d.Disk) {
		explained = explained || len(v.Mounts)+len(v.Holders) > 0
		if !d.Target && (!d.Loses(v) || !guard.On(guard.WipedVolumesInUse)) {
			continue
		}
		if guard.On(guard.Mounted) && len(v.Mounts) > 0 {
			p.refuse("%s is mounted at %s; unmount it, or choose another disk", v.Name, strings.Join(v.Mounts, ", "))
			continue
		}
		for _, holder := range v.Holders {
			if kept := p.keptVolumeBelow(holder); guard.On(guard.HoldersOfKeptDisks) && kept != "" {
				p.refuse("%s is held by %s, which uses %s, and that must be kept; stop %s manually, or choose another disk", v.Name, holder, kept, holder)
			}
		}
	}
	if d.Busy && !explained {
		p.refuse("%s is in use; stop what uses it, or choose another disk", d.Name)
	}
}

// planStopHolders lists the holders of a disk that is written to before the reboot.
func (p *diskPlanner) planStopHolders(d *firstboot.Disk) {
	for _, v := range blockdev.Volumes(d.Disk) {
		for _, holder := range v.Holders {
			switch {
			case !strings.HasPrefix(holder, "dm-") && !strings.HasPrefix(holder, "md"):
				p.refuse("%s is held by %s, which piezo cannot stop; stop it manually", v.Name, holder)
			case !slices.Contains(p.stopHolders, holder):
				p.stopHolders = append(p.stopHolders, holder)
				p.addEffect(d, "%s, which holds it, is stopped", holder)
			}
		}
	}
}

// keptVolumeBelow names a disk or partition that a holder uses and that the install keeps.
func (p *diskPlanner) keptVolumeBelow(holder string) string {
	for _, d := range p.disks {
		for _, v := range blockdev.Volumes(d.Disk) {
			erased := (d.Target || d.Loses(v)) && !p.decision.Settings.Saves(v)
			if !erased && slices.Contains(v.Holders, holder) {
				return v.Name
			}
		}
	}
	return ""
}
