package firstboot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/dustin/go-humanize"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/guard"
)

func (s *simulation) createPartitions() {
	refs := s.findAll(len(s.storage.Disks), func(i int) string { return s.storage.Disks[i].Device })
	for i, ref := range refs {
		for _, dev := range ref.devices {
			s.partitionDisk(ref, dev, s.storage.Disks[i])
		}
	}
}

func (s *simulation) partitionDisk(ref reference, dev *device, entry types.Disk) {
	d, wipe := dev.disk, guard.On(guard.WipeTable) && util.IsTrue(entry.WipeTable)
	switch {
	case !wipe && len(entry.Partitions) == 0:
		return
	case dev != d.whole:
		s.overwrite(ref, dev, "puts a partition table on", inspect.Volume{})
		return
	case isECKD(d.Disk):
		s.fail(ref.pos(), "%s is an ECKD DASD, and Ignition can write only GPT partition tables; remove it from storage.disks", d.Name)
		return
	case wipe:
		s.wipe(ref, d, "wipes the partition table of")
	}
	s.checkMultipathPartitioning(ref, d)
	// Ignition handles the entries that have a number first.
	var numbered, unnumbered []wantedPartition
	for _, part := range entry.Partitions {
		want := wantedPartition{Partition: part, start: toBytes(part.StartMiB), size: toBytes(part.SizeMiB), old: d.partition(part.Number)}
		if part.Number != 0 {
			numbered = append(numbered, want)
		} else {
			unnumbered = append(unnumbered, want)
		}
	}
	if wanted := append(numbered, unnumbered...); s.resolveDefaults(ref, d, wanted) {
		s.applyPartitions(ref, d, wanted)
	}
}

// A wantedPartition is an entry of the config, with its place in bytes.
type wantedPartition struct {
	types.Partition
	start, size *uint64 // nil if the entry does not care
	old         *device // the existing partition with its number, if any
}

// toBytes turns a negative or absurd number into one that fits on no disk.
func toBytes(mebibytes *int) *uint64 {
	if mebibytes == nil {
		return nil
	}
	return new(min(uint64(*mebibytes), 1<<42) * mib)
}

func (w wantedPartition) String() string {
	if value(w.Label) != "" {
		return fmt.Sprintf("partition %q", *w.Label)
	}
	return fmt.Sprintf("partition %d", w.Number)
}

func (w wantedPartition) entry() inspect.Partition {
	return inspect.Partition{
		Number: w.Number, Start: value(w.start), Size: value(w.size),
		Label: value(w.Label), UUID: value(w.GUID), Type: cmp.Or(value(w.TypeGUID), linuxType),
	}
}

// resolveDefaults replaces a start or size of 0 in the numbered entries. Like Ignition,
// it works out where they would be if every partition in the config were created again.
func (s *simulation) resolveDefaults(ref reference, d *Disk, wanted []wantedPartition) bool {
	a := newAllocator(d, func(dev *device) bool {
		return slices.ContainsFunc(wanted, func(w wantedPartition) bool { return w.old == dev })
	})
	for i, w := range wanted {
		if util.IsFalse(w.ShouldExist) {
			continue
		}
		part := w.entry()
		if w.old != nil && !util.IsTrue(w.WipePartitionEntry) {
			part.Start, part.Size = *cmp.Or(w.start, &w.old.Start), *cmp.Or(w.size, &w.old.Size)
		}
		placed, err := a.add(part)
		if err != nil {
			s.failToCreate(ref, d, w, err)
			return false
		}
		if w.Number != 0 && w.start != nil {
			wanted[i].start = &placed.Start
		}
		if w.Number != 0 && w.size != nil {
			wanted[i].size = &placed.Size
		}
	}
	return true
}

func (s *simulation) failToCreate(ref reference, d *Disk, w wantedPartition, err error) {
	if twin := d.namesake(w); twin != nil {
		s.failOnNamesake(ref, twin)
		return
	}
	s.fail(ref.pos(), "Ignition cannot create %s on %s: %v; change its size_mib or start_mib, or those of the partitions before it", w, d.Name, err)
}

// namesake returns an existing partition that has the label of a new one.
func (d *Disk) namesake(w wantedPartition) *device {
	i := slices.IndexFunc(d.partitions, func(dev *device) bool { return !dev.isNew && dev.Label != "" && dev.Label == value(w.Label) })
	if i < 0 || w.old != nil {
		return nil
	}
	return d.partitions[i]
}

func (s *simulation) failOnNamesake(ref reference, twin *device) {
	s.fail(ref.pos(), "the config adds a second partition %q beside %s, because Ignition recognises a partition only by its number; "+
		"to reuse it, give the entry number: %d", twin.Label, twin, twin.Number)
}

// mismatch returns the key in which the existing partition differs from the entry, or "".
// A value that the facts lack counts as different only if Ignition may then change the partition.
func (w wantedPartition) mismatch() string {
	old, mayReplace := w.old, util.IsTrue(w.WipePartitionEntry)
	differs := func(want *uint64, have uint64, mayChange bool) bool {
		if want == nil || *want == 0 || have == 0 {
			return want != nil && mayChange
		}
		return *want != have
	}
	// An image's partitions have random GUIDs, which no config can know.
	differsID := func(want *string, have string) bool {
		return !sameID(want, have) && (have != "" || mayReplace || old.isNew)
	}
	switch {
	case differs(w.start, old.Start, mayReplace):
		return "start_mib"
	case differsID(w.GUID, old.UUID):
		return "guid"
	case differsID(w.TypeGUID, old.Type):
		return "type_guid"
	case w.Label != nil && *w.Label != old.Label:
		return "label"
	case differs(w.size, old.Size, mayReplace || util.IsTrue(w.Resize)):
		return "size_mib"
	}
	return ""
}

// applyPartitions follows the table "Partition Reuse Semantics" in Ignition's operator notes.
func (s *simulation) applyPartitions(ref reference, d *Disk, wanted []wantedPartition) {
	var deleted []*device
	var created []wantedPartition
	for _, w := range wanted {
		mayReplace := util.IsTrue(w.WipePartitionEntry)
		switch {
		case w.old == nil && util.IsFalse(w.ShouldExist):
		case w.old == nil:
			if twin := d.namesake(w); twin != nil && !slices.ContainsFunc(wanted, func(other wantedPartition) bool { return other.old == twin }) {
				s.failOnNamesake(ref, twin)
			}
			s.write(ref, d.whole, "adds a partition to")
			created = append(created, w)
		case util.IsFalse(w.ShouldExist) && !mayReplace:
			s.fail(ref.pos(), "%s exists and has should_exist: false, so the first boot would fail; add wipe_partition_entry: true to delete it", w.old.describe())
		case util.IsFalse(w.ShouldExist):
			s.write(ref, w.old, "deletes")
			deleted = append(deleted, w.old)
		case w.mismatch() == "" || !guard.On(guard.ChangedPartition):
		case mayReplace || w.mismatch() == "size_mib" && util.IsTrue(w.Resize):
			if !mayReplace {
				w.start, w.Label, w.GUID, w.TypeGUID = &w.old.Start, &w.old.Label, &w.old.UUID, &w.old.Type
			}
			s.write(ref, w.old, "repartitions")
			deleted, created = append(deleted, w.old), append(created, w)
		case w.mismatch() == "size_mib":
			s.fail(ref.pos(), "%s exists with a different size, so the first boot would fail; add resize: true, or remove size_mib", w.old.describe())
		default:
			s.fail(ref.pos(), "%s exists with a different %s, so the first boot would fail; correct or remove that key, or use a free partition number", w.old.describe(), w.mismatch())
		}
	}
	if deleted == nil && created == nil {
		return
	}
	if d.table == "dos" {
		s.fail(ref.pos(), "%s has an MBR partition table, which Ignition cannot change; set wipe_table: true if erase allows it", d.Name)
		return
	}
	a := newAllocator(d, func(dev *device) bool { return slices.Contains(deleted, dev) })
	d.leftovers = append(d.leftovers, deleted...)
	if d.newTable {
		d.whole.setVolume(inspect.Volume{})
	}
	for _, w := range created {
		dev, err := a.add(w.entry())
		if err != nil {
			s.failToCreate(ref, d, w, err)
			break
		}
		d.uncoverLeftover(dev, w.old)
		if dev.Size > 0 && dev.Size < mib {
			s.warn(ref.pos(), "%s gets only %s, because the partitions before it fill the disk; give those a size_mib", dev.describe(), humanize.IBytes(dev.Size))
		}
	}
	d.partitions = a.taken
}

// uncoverLeftover gives a new partition the contents of the one that started at the same
// place, since changing a partition table erases nothing. It replaces the partition old, if any.
func (d *Disk) uncoverLeftover(dev, old *device) {
	for _, before := range d.leftovers {
		samePlace := before.Start == dev.Start && (dev.Start != 0 || before == old)
		// The signature of an array or pool may be at the end.
		if samePlace && (before.Size == dev.Size || !strings.HasSuffix(before.FSType, "_member")) {
			dev.Volume, dev.fromImage, dev.truncated = before.Volume, before.fromImage, dev.Size != 0 && dev.Size < before.Size
		}
	}
}

// sameID reports whether a GUID or UUID is the wanted one, or none is wanted.
func sameID(want *string, have string) bool {
	return value(want) == "" || strings.EqualFold(strings.ReplaceAll(*want, "-", ""), strings.ReplaceAll(have, "-", ""))
}
