package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/guard"
	"example.com/piezo/rules/internal/match"
	"example.com/piezo/rules/internal/scalar"
)

// MayWrite returns nil if this disk of the machine may be overwritten, and otherwise the reason why not.
func (d *Decision) MayWrite(disk inspect.Disk) error {
	refusal, decided := d.writeRefusals[disk.Name]
	if !decided {
		return fmt.Errorf("%s is not a disk of this machine", disk.Name)
	}
	return refusal
}

// decideWrites records the answer of [Decision.MayWrite] for every disk.
func (e *evaluation) decideWrites() {
	e.writeRefusals = map[string]error{}
	for i, dev := range slices.Backward(e.resolver.disks.devices) {
		disk := e.Facts.Disks[i]
		refusal := e.writeRefusal(disk, dev)
		if refusal == nil && dev.role != "" {
			refusal = e.almostSaved(disk)
		}
		e.writeRefusals[disk.Name] = refusal
	}
}

func (e *evaluation) writeRefusal(disk inspect.Disk, dev *device) error {
	erase := e.Disks[dev.role].Erase
	switch whose := e.foreignStamp(disk); {
	case guard.On(guard.ExcludedInConfig) && dev.excluded != "":
		return fmt.Errorf("%s is never written to: %s", dev.name, dev.excluded)
	case guard.On(guard.USBAndSANInConfig) && dev.role == "" && dev.mustBeNamed != "":
		return fmt.Errorf("%s has no role, and %s", dev.name, dev.mustBeNamed)
	case dev.almostProtected != nil:
		return dev.almostProtected[0]
	case dev.maybeProtected != "" && disk.Content != inspect.Empty:
		return fmt.Errorf("%s is not empty, and %s; protect disks by a fact that all of them report", dev.name, dev.maybeProtected)
	case disk.Unprobed:
		return fmt.Errorf("%s could hold anything: udev has no record of it, it cannot be read, or multipath claims it and has no map; check the disk and boot again", dev.name)
	case whose != "":
		return fmt.Errorf("%s carries %s", dev.name, whose)
	case e.Fleet.hasOwnStamp(e.resolver.machine, disk) || e.stampLists(OS, disk) && disk.Content == inspect.CoreOS:
		return nil // its own install, which is written only after the generation was raised
	}
	content, holds := e.contentAtRisk(disk, dev.role)
	switch {
	case content == inspect.Empty || !guard.On(guard.EraseNever), erase == EraseAny,
		erase == EraseCoreOS && (content == inspect.CoreOS || !guard.On(guard.EraseCoreOS)),
		erase == EraseOwn && (e.stampLists(dev.role, disk) || !guard.On(guard.EraseOwn)):
		return nil
	case content == "" && dev.role == "":
		return fmt.Errorf("%s holds %s and has no role; if the disk is empty, add content: empty to it in the facts file; otherwise give it a role with erase: any", dev.name, holds)
	case content == "":
		return fmt.Errorf("%s holds %s and the role %s has erase: %s; if the disk is empty, add content: empty to it in the facts file; to erase whatever it holds, set erase: any", dev.name, holds, dev.role, erase)
	case dev.role == "":
		return fmt.Errorf("%s holds %s and has no role; give it one whose erase allows that", dev.name, holds)
	case erase == EraseOwn && e.Installed == nil && dev.role != OS:
		return fmt.Errorf("%s holds %s, and the role %s has erase: own, but this machine has no stamp that lists the disk. "+
			"This is expected after the os disk was replaced, because the stamp was on it. To keep the data, reuse the filesystem: in the template, "+
			"keep its format and label, and set wipe_filesystem, wipe_table and wipe_volume to false. To discard the data, set erase: any", dev.name, holds, dev.role)
	}
	enough := EraseAny
	if content == inspect.CoreOS {
		enough = EraseCoreOS
	} else if e.stampLists(dev.role, disk) {
		enough = EraseOwn
	}
	return fmt.Errorf("%s holds %s and the role %s has erase: %s; to allow erasing it, set erase: %s", dev.name, holds, dev.role, erase, enough)
}

// contentAtRisk is what overwriting the disk would destroy. If the disk has a role, saved partitions do not count.
func (e *evaluation) contentAtRisk(disk inspect.Disk, role string) (inspect.Content, string) {
	saved := func(p inspect.Partition) bool { return role != "" && e.Settings.Saves(p) }
	content := disk.ContentWithout(saved)
	switch content {
	case inspect.Empty:
		return content, "nothing"
	case inspect.CoreOS:
		return content, "a CoreOS install"
	case "":
		return content, "unknown content (its facts have no content field)"
	}
	return content, describeData(disk, slices.DeleteFunc(slices.Clone(disk.Partitions), saved))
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
		// Facts that were written by hand may give a partition no name.
		if name := cmp.Or(p.Name, fmt.Sprint("number ", p.Number)); p.FSType == "" {
			found = append(found, "the partition "+name)
		} else {
			found = append(found, p.FSType+" on "+cmp.Or(p.Name, "the partition "+name))
		}
	}
	if found == nil {
		return "data"
	}
	return "data (" + scalar.List(found) + ")"
}

// checkOSDisks runs after the disks are chosen, so that data on one disk never shifts the choice to another.
func (e *evaluation) checkOSDisks() {
	role := e.Disks[OS]
	for _, disk := range role.Disks {
		if err := e.MayWrite(disk); guard.On(guard.OSDiskErase) && err != nil && e.foreignStamp(disk) == "" && !errors.As(err, new(Problem)) { // the others are already reported
			e.resolver.unsafe(role.Pos, "%v", err)
		}
		shared := slices.ContainsFunc(e.Facts.Disks, func(other inspect.Disk) bool { return other.Name != disk.Name && other.Path == disk.Path })
		if disk.Path == "" || shared || match.IsKernelPath(disk.Path) {
			e.resolver.unsafe(role.Pos, "%s has no stable link of its own under /dev/disk, and its kernel name may change; choose another disk", diskName(disk))
		}
	}
}
