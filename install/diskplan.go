package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/install/internal/firstboot"
	"example.com/piezo/internal/guard"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// A diskPlan is what an install does to the machine's disks.
type diskPlan struct {
	disks  []*firstboot.Disk // as the first boot leaves them
	target inspect.Disk
	saved  []inspect.Partition // on the target
	// written has every disk that the installer or the config writes to.
	written []inspect.Disk
	// stopHolders has the md and device-mapper devices to stop.
	stopHolders []string
	// clearTarget is set when the target has signatures that the image would not overwrite.
	clearTarget bool
	// Piezo itself clears these disks, which the config wipes in any case,
	// before and after the installer runs.
	clearBefore, clearAfter []inspect.Disk
	effects                 []Effect
}

// isCleared reports whether piezo removes the signatures of a disk.
func (p *diskPlan) isCleared(disk inspect.Disk) bool {
	return hasDisk(p.clearBefore, disk) || hasDisk(p.clearAfter, disk) || p.clearTarget && disk.Name == p.target.Name
}

func hasDisk(disks []inspect.Disk, disk inspect.Disk) bool {
	return slices.ContainsFunc(disks, func(other inspect.Disk) bool { return other.Name == disk.Name })
}

// A diskPlanner makes a diskPlan from the facts alone.
type diskPlanner struct {
	diskPlan
	decision *rules.Decision
	role     rules.DiskRole
	problems problem.List
}

func planDisks(d *rules.Decision, config *render.Config) (diskPlan, problem.List) {
	p := &diskPlanner{decision: d, role: d.Disks[rules.OS]}
	p.target = p.role.Disks[0]
	for _, part := range p.target.Partitions {
		if d.Settings.Saves(part) {
			p.saved = append(p.saved, part)
		}
	}
	// Arrays and pools keep signatures at a device's end, past the image. If
	// partitions are saved, they cannot be cleared in one step, so only erase: any can
	// recover from a power cut in between.
	stale := slices.ContainsFunc(blockdev.Volumes(p.target), func(v inspect.Partition) bool {
		return !d.Settings.Saves(v) && (len(v.Holders) > 0 || strings.HasSuffix(v.FSType, "_member") && p.target.Stamp == nil)
	})
	p.clearTarget = (stale || p.target.FSType != "") && (len(p.saved) == 0 || p.role.Erase == rules.EraseAny)
	p.disks, p.problems = firstboot.Simulate(d, config, firstboot.Conditions{Clears: p.clears})
	p.checkTarget()
	p.written = make([]inspect.Disk, 0, len(p.disks))
	for _, disk := range p.disks {
		if disk.Target {
			p.planTarget(disk)
		} else {
			p.planOtherDisk(disk)
		}
	}
	return p.diskPlan, p.problems
}

// clears reports whether piezo clears the target, or another disk if the config wipes it.
func (p *diskPlanner) clears(disk inspect.Disk) bool {
	if disk.Name == p.target.Name {
		return p.clearTarget
	}
	return bootVolume(disk) != "" || p.needsOldStamp(disk)
}

func (p *diskPlanner) refuse(format string, args ...any) {
	p.problems.Add(problem.Unsafe, p.role.Pos, format, args...)
}

func (p *diskPlanner) addEffect(d *firstboot.Disk, format string, args ...any) {
	p.effects = append(p.effects, Effect{d.Name, fmt.Sprintf(format, args...)})
}

// checkTarget finds what the installer would notice only after wiping, or never.
func (p *diskPlanner) checkTarget() {
	liveImage := p.decision.Settings.Image == nil // a named image is checked against its real size later
	for _, disk := range p.role.Disks {
		if liveImage && disk.Size < firstboot.MinRootSize {
			p.refuse("%s has %s and CoreOS needs %s; choose a larger disk", disk.Name, humanize.IBytes(disk.Size), humanize.IBytes(firstboot.MinRootSize))
		}
		if len(p.role.Disks) > 1 && blockdev.IsMultipath(disk) {
			p.refuse("%s is a multipath disk, and piezo does not mirror those; set count: 1 for the os role, or match local disks", disk.Name)
		}
	}
	reserved := []string{"boot", "root", "EFI-SYSTEM"}
	for _, part := range p.saved {
		switch {
		case slices.Contains(reserved, part.FSLabel) || slices.Contains(reserved, part.Label):
			p.refuse("save_partitions keeps %s (%q), whose label CoreOS needs for itself; narrow the pattern, or relabel it", part.Name, part.Label)
		case liveImage && part.Start != 0 && part.Start < firstboot.MinRootSize:
			p.refuse("saved partition %s (%q) starts at %s and CoreOS needs the first %s; move its data, or remove it from save_partitions",
				part.Name, part.Label, humanize.IBytes(part.Start), humanize.IBytes(firstboot.MinRootSize))
		}
	}
}

func (p *diskPlanner) planTarget(d *firstboot.Disk) {
	p.written = append(p.written, d.Disk)
	p.checkNotInUse(d)
	p.planStopHolders(d)
	p.addEffect(d, "CoreOS is written to it")
	for _, part := range p.saved {
		p.addEffect(d, "%s (%q) is saved", part.Name, part.Label)
	}
	if d.Wiped && len(p.decision.Settings.SavePartitions) > 0 && len(p.saved) == 0 {
		p.problems.Add(problem.Advice, p.role.Pos, "the config wipes the partition table of the os disk, "+
			"so save_partitions will refuse a reinstall that finds something to save; keep such data on another disk")
	}
}

func (p *diskPlanner) planOtherDisk(d *firstboot.Disk) {
	boot := bootVolume(d.Disk)
	if guard.On(guard.SecondBootLabel) && boot != "" && !d.Wiped {
		remedy := ", or wipe " + d.Name + " in a template, if the erase setting of its role allows that"
		if d.Live || d.ReadOnly {
			remedy = ""
		}
		p.refuse("%s holds a filesystem labelled boot, and CoreOS cannot boot if there are two; remove or relabel it%s", boot, remedy)
	}
	if d.Unprobed && !d.Live && d.Size > 0 && !d.Written {
		// No refusal, or one failed disk would stop an install that never touches it.
		p.problems.Add(problem.Advice, problem.Pos{}, "%s could not be probed, and an older install on it would stop the new one from booting; check the disk", d.Name)
	}
	if !d.Written {
		return
	}
	p.written = append(p.written, d.Disk)
	p.checkNotInUse(d)
	switch {
	case !d.Wiped:
		p.addEffect(d, "the config writes to it at first boot")
		if p.needsOldStamp(d.Disk) {
			p.problems.Add(problem.Advice, problem.Pos{}, "only the old stamp lets the config change part of %s, so after a power cut "+
				"this reinstall would be refused; wipe all of that disk, or set erase: any for it", d.Name)
		}
	case guard.On(guard.ClearSecondBootLabel) && boot != "":
		// Afterwards, since the old stamp may be here and still be needed.
		p.planStopHolders(d)
		p.clearAfter = append(p.clearAfter, d.Disk)
		p.addEffect(d, "cleared before the reboot, because it has a boot filesystem")
	case p.needsOldStamp(d.Disk):
		p.planStopHolders(d)
		p.clearBefore = append(p.clearBefore, d.Disk)
		p.addEffect(d, "cleared before the install, while the old stamp allows it")
	default:
		p.addEffect(d, "the config wipes it at first boot")
	}
}

// needsOldStamp reports whether only the stamp that is about to be overwritten
// lets the config wipe a disk. A power cut would lose that permission, so the disk
// is cleared first: an empty disk needs no permission.
func (p *diskPlanner) needsOldStamp(d inspect.Disk) bool {
	if p.decision.Installed == nil || d.Content == inspect.Empty {
		return false
	}
	for _, role := range p.decision.Disks {
		if hasDisk(role.Disks, d) {
			return role.Erase != rules.EraseAny
		}
	}
	return false
}

// bootVolume names the volume on a disk that CoreOS would take for its boot filesystem, if there is one.
func bootVolume(disk inspect.Disk) string {
	for _, v := range blockdev.Volumes(disk) {
		// The boot loader reads half of a mirror as a plain filesystem.
		if v.FSLabel == "boot" || slices.Contains(v.HolderLabels, "boot") || v.FSType == "linux_raid_member" && strings.HasSuffix(v.FSLabel, "md-boot") {
			return v.Name
		}
	}
	if disk.Content == inspect.CoreOS && len(disk.Partitions) == 0 { // facts written by hand
		return disk.Name
	}
	return ""
}
