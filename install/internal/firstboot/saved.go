package firstboot

import (
	"slices"

	"github.com/clarketm/json"
	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/inspect"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// ReuseSavedPartitions returns a config whose entries for saved partitions match
// those partitions, or the same config if they already do.
//
// CoreOS documents a separate /var as a partition with a label and no number. Ignition
// recognises a partition only by its number, so at a reinstall it would try to add a
// second one. The entry therefore gets the saved partition's number. It also loses a
// start or size of 0, which Ignition would work out again and could find different.
func ReuseSavedPartitions(d *rules.Decision, config *render.Config) (*render.Config, error) {
	if len(d.Settings.SavePartitions) == 0 || len(config.Storage) == 0 {
		return config, nil
	}
	s := &simulation{decision: d, config: config}
	layout := coreOSPartitions(d.Facts.CPU.Arch, d.Disks[rules.OS].Disks[0], rootSizes[0])
	s.disks = disksAfterInstall(d, layout, func(inspect.Disk) bool { return true })

	// The first input is the machine's own config. The others are merged by Ignition, and cannot be changed.
	disks, changed := slices.Clone(config.Storage[0].Disks), false
	for i, entry := range disks {
		found := s.lookUp(entry.Device)
		if len(found) != 1 || found[0] != found[0].disk.whole || util.IsTrue(entry.WipeTable) {
			continue
		}
		disks[i].Partitions = slices.Clone(entry.Partitions)
		for _, saved := range found[0].disk.partitions {
			changed = saved.saved && matchSavedPartition(disks[i].Partitions, saved) || changed
		}
	}
	if !changed {
		return config, nil
	}
	var whole types.Config
	if err := json.Unmarshal(config.Ignition, &whole); err != nil {
		return nil, err
	}
	next := *config
	next.Storage = slices.Clone(config.Storage)
	whole.Storage.Disks, next.Storage[0].Disks = disks, disks
	var err error
	next.Ignition, err = json.Marshal(whole)
	return &next, err
}

// matchSavedPartition changes the entry that means a saved partition, and reports whether it did.
func matchSavedPartition(entries []types.Partition, saved *device) bool {
	i := slices.IndexFunc(entries, func(e types.Partition) bool { return e.Number == saved.Number })
	if i < 0 {
		i = slices.IndexFunc(entries, func(e types.Partition) bool { return e.Number == 0 && value(e.Label) == saved.Label })
	}
	if i < 0 {
		return false
	}
	entry, before := &entries[i], entries[i]
	entry.Number = saved.Number
	if value(entry.StartMiB) == 0 {
		entry.StartMiB = nil
	}
	if value(entry.SizeMiB) == 0 {
		entry.SizeMiB = nil
	}
	return *entry != before
}
