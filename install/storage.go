package install

import (
	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/render"
)

// storage is the storage sections of all inputs as one. Ignition merges entries
// field by field, so one input can say what to make and another say to wipe.
type storage struct {
	types.Storage
	inputs []render.Storage
}

func mergeStorage(inputs []render.Storage) storage {
	var merged types.Config
	for i, in := range inputs {
		next := types.Config{Storage: types.Storage{Disks: in.Disks, Raid: in.Raid, Luks: in.Luks, Filesystems: in.Filesystems}}
		if i == 0 {
			merged = next
		} else {
			merged = v3_5.Merge(merged, next)
		}
	}
	return storage{merged.Storage, inputs}
}

// entry places a device at the last input that names it.
func (s storage) entry(device string) entry {
	e := entry{device: device}
	for _, in := range s.inputs {
		if in.Pos != nil && names(in, device) {
			e.pos = in.Pos(device)
		}
	}
	return e
}

func names(in render.Storage, device string) bool {
	found := false
	for _, disk := range in.Disks {
		found = found || disk.Device == device
	}
	for _, raid := range in.Raid {
		for _, member := range raid.Devices {
			found = found || string(member) == device
		}
	}
	for _, luks := range in.Luks {
		found = found || value(luks.Device) == device
	}
	for _, fs := range in.Filesystems {
		found = found || fs.Device == device
	}
	return found
}
