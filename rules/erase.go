package rules

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/piezo/inspect"
)

// MayWrite returns nil if this disk of the machine may be overwritten, else why not.
func (d *Decision) MayWrite(disk inspect.Disk) error {
	i := slices.IndexFunc(d.Facts.Disks, func(other inspect.Disk) bool { return other.Name == disk.Name })
	if i < 0 || i >= len(d.scope.disks.items) {
		return fmt.Errorf("%s is no disk of this machine", disk.Name)
	}
	disk, it := d.Facts.Disks[i], d.scope.disks.items[i]
	erase := d.Disks[it.role].Erase
	switch whose := d.foreign(disk); {
	case it.barred != "":
		return fmt.Errorf("%s is never written to: %s", it.name, it.barred)
	case it.role == "" && it.guarded != "":
		return fmt.Errorf("%s has no role, and %s", it.name, it.guarded)
	case disk.Unprobed:
		return fmt.Errorf("%s could hold anything: udev has no record of it, it cannot be read, or multipath claims it and has no map; check the disk and boot again", it.name)
	case whose != "":
		return fmt.Errorf("%s carries %s", it.name, whose)
	case d.Fleet.ownStamp(d.scope.machine, disk) || d.listed(OS, disk) && disk.Content == inspect.CoreOS:
		return nil // only a higher generation gets as far as writing
	}
	content, holds := d.content(disk, it.role)
	switch {
	case content == inspect.Empty, erase == EraseAny,
		erase == EraseCoreOS && content == inspect.CoreOS,
		erase == EraseOwn && d.listed(it.role, disk):
		return nil
	case it.role == "":
		return fmt.Errorf("%s holds %s and has no role; give it one whose erase allows that", it.name, holds)
	}
	enough := EraseAny
	if content == inspect.CoreOS {
		enough = EraseCoreOS
	} else if d.listed(it.role, disk) {
		enough = EraseOwn
	}
	return fmt.Errorf("%s holds %s and the role %s has erase: %s; if that may be lost, set erase: %s", it.name, holds, it.role, erase, enough)
}

// content is what overwriting the disk would lose. On a role's disk that leaves out the saved partitions.
func (d *Decision) content(disk inspect.Disk, role string) (inspect.Content, string) {
	saved := func(p inspect.Partition) bool { return role != "" && d.Settings.Saves(p) }
	content := disk.ContentWithout(saved)
	switch content {
	case inspect.CoreOS:
		return content, "a CoreOS install"
	case "":
		return content, "what its facts do not say (they lack content)"
	}
	return content, describeData(disk, slices.DeleteFunc(slices.Clone(disk.Partitions), saved))
}

// Saves reports whether save_partitions names the partition.
func (s Settings) Saves(p inspect.Partition) bool {
	return p.Label != "" && slices.ContainsFunc(s.SavePartitions, func(glob string) bool {
		ok, _ := path.Match(goGlob(glob), p.Label)
		return ok
	})
}

func describeData(disk inspect.Disk, lost []inspect.Partition) string {
	var found []string
	switch disk.FSType {
	case "":
	case "isw_raid_member", "ddf_raid_member":
		found = append(found, "a member of a firmware RAID")
	default:
		found = append(found, disk.FSType)
	}
	for _, p := range lost {
		if p.FSType == "" {
			found = append(found, "the partition "+p.Name)
		} else {
			found = append(found, p.FSType+" on "+p.Name)
		}
	}
	if found == nil {
		return "data"
	}
	return "data (" + brief(found) + ")"
}

// checkTarget comes after choosing, so that a full disk never shifts the choice to another.
func (d *Decision) checkTarget() {
	role := d.Disks[OS]
	for _, disk := range role.Disks {
		if err := d.MayWrite(disk); err != nil && d.foreign(disk) == "" { // a stamp is reported once, by judgeStamps
			d.scope.unsafe(role.Pos, "%v", err)
		} else if err == nil {
			d.checkSaved(disk)
		}
		shared := slices.ContainsFunc(d.Facts.Disks, func(other inspect.Disk) bool { return other.Name != disk.Name && other.Path == disk.Path })
		if disk.Path == "" || shared || kernelPath.MatchString(disk.Path) {
			d.scope.unsafe(role.Pos, "no stable link names %s alone, and its kernel name may change; choose another disk", diskName(disk))
		}
	}
}

// kernelPath matches the names that swap between boots. Xen's are fixed.
var kernelPath = regexp.MustCompile(`^/dev/(sd|vd|nvme|mmcblk|dm-)`)

// checkSaved refuses to erase a partition that save_partitions was surely meant to keep.
func (d *Decision) checkSaved(disk inspect.Disk) {
	var folded Settings
	for _, glob := range d.Settings.SavePartitions {
		folded.SavePartitions = append(folded.SavePartitions, strings.ToLower(glob))
	}
	for _, p := range disk.Partitions {
		for _, label := range []string{p.Label, p.FSLabel} {
			if !d.Settings.Saves(p) && folded.Saves(inspect.Partition{Label: strings.ToLower(label)}) {
				d.scope.unsafe(d.Disks[OS].Pos, "%s is labelled %s but would not be saved, since save_partitions matches GPT names only, in their letter case; correct the pattern, or name the partition",
					p.Name, quote(label))
				break
			}
		}
	}
}
