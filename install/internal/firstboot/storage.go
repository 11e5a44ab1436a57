package firstboot

import (
	"slices"

	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/text/problem"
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

// A reference is a device name in the config, with the place where it is written.
type reference struct {
	name    string
	pos     func() problem.Pos // searching for it is slow, so that waits until there is a problem
	devices []*device          // what it means, once that is found
}

// reference finds the last input that names a device.
func (s storage) reference(name string) reference {
	inputs := s.inputs
	return reference{name: name, pos: func() problem.Pos {
		for _, in := range slices.Backward(inputs) {
			if in.Pos != nil && namesDevice(in, name) {
				return in.Pos(name)
			}
		}
		return problem.Pos{}
	}}
}

func namesDevice(in render.Storage, device string) bool {
	return slices.ContainsFunc(in.Disks, func(d types.Disk) bool { return d.Device == device }) ||
		slices.ContainsFunc(in.Raid, func(r types.Raid) bool { return slices.Contains(r.Devices, types.Device(device)) }) ||
		slices.ContainsFunc(in.Luks, func(l types.Luks) bool { return value(l.Device) == device }) ||
		slices.ContainsFunc(in.Filesystems, func(fs types.Filesystem) bool { return fs.Device == device })
}
