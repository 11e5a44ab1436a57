package firstboot

import (
	"cmp"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/dustin/go-humanize"

	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/internal/guard"
)

func (s *simulation) partitionDisk(ref reference, disk types.Disk) {
	s.writeInside(ref, "puts a partition table in")
	for _, dev := range s.resolve(ref) {
		if dev != dev.disk.whole {
			s.overwrite(ref, dev, "puts a partition table on")
			continue
		}
		if guard.On(guard.WipeTable) && util.IsTrue(disk.WipeTable) {
			s.wipe(ref, dev.disk, "wipes the partition table of")
		}
		for _, part := range disk.Partitions {
			s.applyPartition(ref, dev.disk, part)
		}
		s.checkFit(ref, dev.disk, disk.Partitions)
	}
}

func (s *simulation) applyPartition(ref reference, d *Disk, part types.Partition) {
	old := d.partition(part.Number)
	switch {
	case util.IsFalse(part.ShouldExist):
		if old != nil {
			s.write(ref, old, "deletes")
			d.partitions = slices.DeleteFunc(d.partitions, func(dev *device) bool { return dev == old })
		}
	case old == nil:
		s.write(ref, d.whole, "adds a partition to")
		added := &device{disk: d, isNew: true}
		added.Number, added.Label, added.UUID = part.Number, value(part.Label), value(part.GUID)
		// A label of the image's is that partition in its new place.
		if i := slices.IndexFunc(d.partitions, func(dev *device) bool { return dev.Label != "" && dev.Label == added.Label }); i >= 0 {
			if twin := d.partitions[i]; !twin.isNew {
				s.refuse(ref.pos, "the config adds a partition %q beside %s, which has that name, since Ignition knows a partition only by its number; "+
					"to reuse it, give the entry number: %d", added.Label, twin, twin.Number)
			}
			added.Label = ""
		}
		d.partitions = append(d.partitions, added)
	case old.isNew || guard.On(guard.ChangedPartition) && !sameEntry(old, part):
		s.write(ref, old, "repartitions")
		old.Label = cmp.Or(value(part.Label), old.Label)
		old.UUID = cmp.Or(value(part.GUID), old.UUID)
	}
}

// sameEntry reports whether Ignition will leave an existing partition as it is.
func sameEntry(old *device, part types.Partition) bool {
	// Zero means as large or as early as fits, which only Ignition can work out.
	mayChange := util.IsTrue(part.WipePartitionEntry) || util.IsTrue(part.Resize)
	same := func(mib *int, bytes uint64) bool {
		return mib == nil || *mib == 0 && !mayChange || *mib != 0 && uint64(*mib)<<20 == bytes
	}
	return (part.Label == nil || *part.Label == old.Label) && sameID(part.GUID, old.UUID) && sameID(part.TypeGUID, old.Type) &&
		same(part.StartMiB, old.Start) && same(part.SizeMiB, old.Size)
}

func sameID(want *string, have string) bool {
	return value(want) == "" || strings.EqualFold(strings.ReplaceAll(*want, "-", ""), strings.ReplaceAll(have, "-", ""))
}

func (s *simulation) checkFit(ref reference, d *Disk, parts []types.Partition) {
	var total, end uint64
	for _, part := range parts {
		if part.SizeMiB != nil && *part.SizeMiB > 0 {
			total += uint64(*part.SizeMiB)
			if part.StartMiB != nil && *part.StartMiB > 0 {
				end = max(end, uint64(*part.StartMiB+*part.SizeMiB))
			}
			s.checkSavedOverlap(ref, d, part)
		}
	}
	if need := max(total, end); need > d.Size>>20 {
		s.refuse(ref.pos, "the config's partitions take %d MiB and do not fit on %s, which has %s; shrink them, or choose a larger disk", need, d.Name, humanize.IBytes(d.Size))
	}
}

// checkSavedOverlap refuses a partition of a given size that would run into a saved one.
func (s *simulation) checkSavedOverlap(ref reference, d *Disk, part types.Partition) {
	start := uint64(blockdev.HeadSize) // the least for one of the image's, which all lie before the saved ones
	if part.StartMiB != nil && *part.StartMiB > 0 {
		start = uint64(*part.StartMiB) << 20
	} else if !d.Target || part.Number == 0 || part.Number > len(imagePartitions) {
		return // Ignition looks for room
	}
	for _, dev := range d.partitions {
		if dev.saved && dev.Number != part.Number && start < dev.Start+dev.Size && dev.Start < start+uint64(*part.SizeMiB)<<20 {
			s.refuse(ref.pos, "the config's partition of %d MiB would run into %s (%q), which is saved and starts at %s, so the first boot would fail; shrink or move it",
				*part.SizeMiB, dev, dev.Label, humanize.IBytes(dev.Start))
		}
	}
}
