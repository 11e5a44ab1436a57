package firstboot

import (
	"path"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/inspect"
)

// raidLevels gives the fewest active members that mdadm accepts, and how many members' worth of data n of them hold.
var raidLevels = map[string]struct {
	minimum  int
	capacity func(n uint64) uint64
}{
	"0":  {1, func(n uint64) uint64 { return n }},
	"1":  {1, func(uint64) uint64 { return 1 }},
	"4":  {2, func(n uint64) uint64 { return n - 1 }},
	"5":  {2, func(n uint64) uint64 { return n - 1 }},
	"6":  {4, func(n uint64) uint64 { return n - 2 }},
	"10": {2, func(n uint64) uint64 { return (n + 1) / 2 }},
}

var raidLevelNumber = strings.NewReplacer("raid", "", "linear", "0", "stripe", "0", "mirror", "1")

func (s *simulation) createArrays() {
	members := make([][]reference, len(s.storage.Raid))
	for i, raid := range s.storage.Raid {
		members[i] = s.findAll(len(raid.Devices), func(j int) string { return string(raid.Devices[j]) })
	}
	for i, raid := range s.storage.Raid {
		if len(members[i]) > 0 {
			s.createArray(raid, members[i])
		}
	}
}

func (s *simulation) createArray(raid types.Raid, members []reference) {
	array := &device{paths: []string{path.Join("/dev/md", raid.Name), "/dev/disk/by-id/md-name-any:" + path.Base(raid.Name)}}
	if strings.HasPrefix(raid.Name, "/dev") {
		array.paths[0] = path.Clean(raid.Name)
	}
	array.Name = array.paths[0]
	var sizes []uint64
	for _, ref := range members {
		for _, dev := range ref.devices {
			s.overwrite(ref, dev, "makes a RAID member of", inspect.Volume{FSType: "linux_raid_member"})
			dev.usedBy, array.members, sizes = array, append(array.members, dev), append(sizes, dev.Size)
		}
	}
	overwriteOptionDevices(s, members[0].pos, raid.Options)
	number := raidLevelNumber.Replace(value(raid.Level))
	level, known := raidLevels[number]
	switch active := len(members) - value(raid.Spares); {
	case !known || len(sizes) == 0:
	case active < level.minimum:
		s.fail(members[0].pos(), "the array %s needs at least %d devices besides its spares for level %s, so the first boot would fail; add devices, or change the level",
			raid.Name, level.minimum, *raid.Level)
	case number == "0" && slices.Min(sizes) > 0:
		for _, size := range sizes {
			array.Size += size
		}
	default:
		array.Size = slices.Min(sizes) * level.capacity(uint64(active))
	}
	s.stacked = append(s.stacked, array)
}
