package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// minRoot is the least that CoreOS's root filesystem needs.
const minRoot = 8 << 30

// work is what an install does to the machine's disks.
type work struct {
	target inspect.Disk
	saved  []inspect.Partition // on the target
	// written has every disk that the installer or the config writes to.
	written []inspect.Disk
	// release has the md and device-mapper devices to stop.
	release []string
	// scrub is set when the target has signatures that would outlive the image.
	scrub bool
	// Piezo itself clears these disks, which the config wipes in any case,
	// before and after the installer runs.
	clearBefore, clearAfter []inspect.Disk
	effects                 []Effect
}

// A planner works out the work from the facts alone.
type planner struct {
	work
	decision *rules.Decision
	role     rules.DiskRole
	drives   []*drive
	problems problem.List
}

func planWork(d *rules.Decision, config *render.Config) (work, problem.List) {
	p := &planner{decision: d, role: d.Disks[rules.OS]}
	p.target = p.role.Disks[0]
	for _, part := range p.target.Partitions {
		if d.Settings.Saves(part) {
			p.saved = append(p.saved, part)
		}
	}
	p.drives = firstBoot(d.Facts.Disks, p.target.Name, d.Settings.Saves)
	p.problems = bind(d, p.drives, config.Storage)
	p.checkTarget()
	for _, drive := range p.drives {
		if drive.target {
			p.planTarget(drive)
		} else {
			p.planOther(drive)
		}
	}
	return p.work, p.problems
}

func (p *planner) refuse(format string, args ...any) {
	p.problems.Add(problem.Unsafe, p.role.Pos, format, args...)
}

func (p *planner) effect(d *drive, format string, args ...any) {
	p.effects = append(p.effects, Effect{d.Name, fmt.Sprintf(format, args...)})
}

// checkTarget finds what the installer would notice only after wiping, or never.
func (p *planner) checkTarget() {
	ownImage := p.decision.Settings.Image == nil // a named one is held to its real size
	for _, disk := range p.role.Disks {
		if ownImage && disk.Size < minRoot {
			p.refuse("%s has %s and CoreOS needs %s; choose a larger disk", disk.Name, size(disk.Size), size(minRoot))
		}
		if len(p.role.Disks) > 1 && isMultipath(disk) {
			p.refuse("%s has several paths, and piezo does not mirror those; give os a count of 1, or match local disks", disk.Name)
		}
	}
	reserved := []string{"boot", "root", "EFI-SYSTEM"}
	for _, part := range p.saved {
		switch {
		case slices.Contains(reserved, part.FSLabel) || slices.Contains(reserved, part.Label):
			p.refuse("save_partitions keeps %s (%q), whose label CoreOS needs for itself; narrow the pattern, or relabel it", part.Name, part.Label)
		case ownImage && part.Start != 0 && part.Start < minRoot:
			p.refuse("saved partition %s (%q) starts at %s and CoreOS needs the first %s; move its data, or drop it from save_partitions",
				part.Name, part.Label, size(part.Start), size(minRoot))
		}
	}
}

func (p *planner) planTarget(d *drive) {
	p.written = append(p.written, d.Disk)
	p.checkFree(d)
	p.planRelease(d)
	p.effect(d, "CoreOS is written to it")
	for _, part := range p.saved {
		p.effect(d, "%s (%q) is saved", part.Name, part.Label)
	}
	if d.replaced && len(p.decision.Settings.SavePartitions) > 0 && len(p.saved) == 0 {
		p.problems.Add(problem.Advice, p.role.Pos, "the config wipes the partition table of the os disk, "+
			"so save_partitions will refuse a reinstall that finds something to save; keep such data on another disk")
	}
	// Arrays and pools keep signatures at a device's end, past the image. Beside
	// saved partitions they cannot go in one step, so only erase: any can
	// recover from a power cut in between.
	stale := slices.ContainsFunc(volumes(d.Disk), func(v inspect.Partition) bool {
		return !p.decision.Settings.Saves(v) && (len(v.Holders) > 0 || strings.HasSuffix(v.FSType, "_member") && d.Stamp == nil)
	})
	p.scrub = (stale || d.FSType != "") && (len(p.saved) == 0 || p.role.Erase == rules.EraseAny)
}

func (p *planner) planOther(d *drive) {
	boot := bootVolume(d.Disk)
	if boot != "" && !d.replaced {
		remedy := ", or have a template wipe " + d.Name + " within its role's erase"
		if d.Live || d.ReadOnly {
			remedy = ""
		}
		p.refuse("%s holds a filesystem labelled boot, and CoreOS cannot start beside a second one; remove or relabel it%s", boot, remedy)
	}
	if d.Unprobed && !d.Live && d.Size > 0 && !d.written {
		// No refusal, or one failed disk would stop an install that never touches it.
		p.problems.Add(problem.Advice, problem.Pos{}, "%s could hold anything, and an older install on it would stop the new one from starting; check the disk", d.Name)
	}
	if !d.written {
		return
	}
	p.written = append(p.written, d.Disk)
	p.checkFree(d)
	switch {
	case !d.replaced:
		p.effect(d, "the config writes to it at first boot")
		if p.needsOldStamp(d) {
			p.problems.Add(problem.Advice, problem.Pos{}, "only the old stamp lets the config change part of %s, so after a power cut "+
				"this reinstall would be refused; wipe all of that disk, or set erase: any for it", d.Name)
		}
	case boot != "":
		// Afterwards, since the old stamp may be here and still be needed.
		p.planRelease(d)
		p.clearAfter = append(p.clearAfter, d.Disk)
		p.effect(d, "cleared before the reboot, for its boot filesystem")
	case p.needsOldStamp(d):
		p.planRelease(d)
		p.clearBefore = append(p.clearBefore, d.Disk)
		p.effect(d, "cleared before the install, while the old stamp allows it")
	default:
		p.effect(d, "the config wipes it at first boot")
	}
}

// needsOldStamp reports whether only the stamp that is about to be overwritten
// lets the config wipe a disk. A power cut would lose that leave, and an empty
// disk needs none.
func (p *planner) needsOldStamp(d *drive) bool {
	for _, role := range p.decision.Disks {
		if slices.ContainsFunc(role.Disks, func(disk inspect.Disk) bool { return disk.Name == d.Name }) {
			return p.decision.Installed != nil && d.Content != inspect.Empty && role.Erase != rules.EraseAny
		}
	}
	return false
}

// bootVolume names what on a disk passes for CoreOS's boot filesystem, if anything.
func bootVolume(disk inspect.Disk) string {
	for _, v := range volumes(disk) {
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

// volumes lists a disk's partitions, after the disk itself as one without a number.
func volumes(disk inspect.Disk) []inspect.Partition {
	return append([]inspect.Partition{{Name: disk.Name, Size: disk.Size, Volume: disk.Volume}}, disk.Partitions...)
}

func size(bytes uint64) string { return humanize.IBytes(bytes) }
