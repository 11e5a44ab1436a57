package install

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// A binder plays a config's storage section against the machine's disks, in
// Ignition's order, and holds each write to the disk's erase.
type binder struct {
	decision *rules.Decision
	drives   []*drive
	// stacked has the arrays and LUKS volumes of the config by device name.
	// The value is the slot beneath a volume that is reused, else nil.
	stacked  map[string]*slot
	problems problem.List
}

// An entry is one mention of a device in the config.
type entry struct {
	device string
	pos    problem.Pos
}

func bind(d *rules.Decision, drives []*drive, inputs []render.Storage) problem.List {
	b := &binder{decision: d, drives: drives, stacked: map[string]*slot{}}
	storage := mergeStorage(inputs)
	for _, disk := range storage.Disks {
		b.disk(storage.entry(disk.Device), disk)
	}
	for _, raid := range storage.Raid {
		for _, member := range raid.Devices {
			e := storage.entry(string(member))
			b.claim(e, "makes a RAID member of")
			claimOptions(b, e, raid.Options)
		}
		b.stacked[path.Join("/dev/md", strings.TrimPrefix(raid.Name, "/dev/md/"))] = nil
		b.stacked["/dev/disk/by-id/md-name-any:"+raid.Name] = nil
	}
	for _, luks := range storage.Luks {
		b.luks(storage.entry(value(luks.Device)), luks)
	}
	for _, fs := range storage.Filesystems {
		b.filesystem(storage.entry(fs.Device), fs)
	}
	b.checkFirstBoot(storage)
	return b.problems
}

func (b *binder) refuse(e entry, format string, args ...any) {
	b.problems.Add(problem.Unsafe, e.pos, format, args...)
}

// resolve returns the slots that an entry may touch: none for a device that
// the config itself stacks up, since its members have been checked.
func (b *binder) resolve(e entry) []*slot {
	if _, ok := b.stacked[path.Clean(e.device)]; ok {
		return nil
	}
	slots := resolve(b.drives, e.device)
	if len(slots) == 0 {
		b.refuse(e, "the config names %s, which this machine will not have, so its first boot would fail; "+
			"name the disk by a role, as in {{ .disks.data.path }}", e.device)
	}
	// The members of one btrfs all carry its label, and each is checked.
	other := func(s *slot) bool { return s.FSUUID == "" || s.FSUUID != slots[0].FSUUID || s.FSType != "btrfs" }
	if len(slots) > 1 && slices.ContainsFunc(slots, other) {
		names := make([]string, len(slots))
		for i, s := range slots {
			names[i] = s.String()
		}
		remedy := "name the disk by a role, as in {{ .disks.data.path }}"
		if slices.ContainsFunc(slots, func(s *slot) bool { return s.fresh && s.drive.target }) && strings.Contains(e.device, "label/") {
			remedy = "give one of them another label"
		}
		b.refuse(e, "the config names %s, which at first boot could be any of %s; %s", e.device, strings.Join(names, ", "), remedy)
		return nil
	}
	return slots
}

// claim replaces what a device holds, also where that lies inside a reused volume.
func (b *binder) claim(e entry, verb string) {
	b.writeInside(e, verb)
	for _, s := range b.resolve(e) {
		b.overwrite(e, s, verb)
	}
}

// writeInside holds a write to a reused LUKS volume against the disk beneath it.
func (b *binder) writeInside(e entry, verb string) {
	if beneath := b.stacked[path.Clean(e.device)]; beneath != nil {
		b.write(e, beneath, verb+" the encrypted volume on")
	}
}

// write records that the config changes a slot, and refuses that where it may not.
func (b *binder) write(e entry, s *slot, verb string) {
	d := s.drive
	first := !d.written
	if s != d.whole && s.Name != "" {
		d.changed = append(d.changed, s.Name)
	}
	d.written = true
	if s.saved {
		b.refuse(e, "the config %s %s (%q), which save_partitions keeps; drop one or the other", verb, s, s.Label)
	}
	if d.target {
		return // the os role's own erase has been checked
	}
	if err := b.decision.MayWrite(d.Disk); err != nil && first { // once is enough for a disk
		b.refuse(e, "the config %s %s: %v", verb, s, err)
	}
}

// wipe is a write that drops all of a disk's partitions.
func (b *binder) wipe(e entry, d *drive, verb string) {
	b.write(e, d.whole, verb)
	for _, s := range d.slots {
		if s.saved {
			b.refuse(e, "the config %s %s, so %s (%q) cannot be saved; move its data, or drop it from save_partitions",
				verb, d.Name, s, s.Label)
		}
	}
	d.replaced = true
	d.whole.fresh = true
	// The target's labels come back: CoreOS moves its own filesystems to the new table.
	d.slots = slices.DeleteFunc(d.slots, func(s *slot) bool { return !d.target || !s.fresh })
}

// overwrite is a write that replaces what a slot holds.
func (b *binder) overwrite(e entry, s *slot, verb string) {
	switch {
	case s != s.drive.whole:
		b.write(e, s, verb)
		s.fresh = true
	case s.drive.target:
		b.refuse(e, "the config %s all of %s, where CoreOS itself goes; use a partition or another disk", verb, s)
	default:
		b.wipe(e, s.drive, verb)
	}
}

func (b *binder) disk(e entry, disk types.Disk) {
	b.writeInside(e, "puts a partition table in")
	for _, s := range b.resolve(e) {
		if s != s.drive.whole {
			b.overwrite(e, s, "puts a partition table on")
			continue
		}
		if util.IsTrue(disk.WipeTable) {
			b.wipe(e, s.drive, "wipes the partition table of")
		}
		for _, part := range disk.Partitions {
			b.partition(e, s.drive, part)
		}
		b.checkFit(e, s.drive, disk.Partitions)
	}
}

func (b *binder) partition(e entry, d *drive, part types.Partition) {
	old := d.partition(part.Number)
	switch {
	case util.IsFalse(part.ShouldExist):
		if old != nil {
			b.write(e, old, "deletes")
			d.slots = slices.DeleteFunc(d.slots, func(s *slot) bool { return s == old })
		}
	case old == nil:
		b.write(e, d.whole, "adds a partition to")
		added := &slot{drive: d, fresh: true}
		added.Number, added.Label, added.UUID = part.Number, value(part.Label), value(part.GUID)
		// A label of the image's is that partition in its new place.
		if i := slices.IndexFunc(d.slots, func(s *slot) bool { return s.Label != "" && s.Label == added.Label }); i >= 0 {
			if twin := d.slots[i]; !twin.fresh {
				b.refuse(e, "the config adds a partition %q beside %s, which has that name, since Ignition knows a partition only by its number; "+
					"to reuse it, give the entry number: %d", added.Label, twin, twin.Number)
			}
			added.Label = ""
		}
		d.slots = append(d.slots, added)
	case old.fresh || !sameEntry(old, part):
		b.write(e, old, "repartitions")
		old.Label = cmp.Or(value(part.Label), old.Label)
		old.UUID = cmp.Or(value(part.GUID), old.UUID)
	}
}

// sameEntry reports whether Ignition will leave an existing partition as it is.
func sameEntry(old *slot, part types.Partition) bool {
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

func value(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
