// Package bootfs reads the stamp from a CoreOS boot filesystem, directly from the
// device. Even a read-only mount through a loop device would show udev a second
// filesystem labelled boot, or a RAID member to assemble. Start with [Read].
package bootfs

import (
	"errors"
	"io"
	"io/fs"
)

// StampFile is the path of the stamp in the filesystem.
const StampFile = "piezo/stamp.json"

// A State is what a boot filesystem says about its install.
type State struct {
	Stamp     []byte // nil if there is none
	FirstBoot bool   // there is no stamp, and the first boot has not finished
	Dirty     bool   // the journal may hold changes that were not seen
}

// Read also works on one member of a boot mirror, whose RAID metadata is at the end.
func Read(device io.ReaderAt) (State, error) {
	volume, err := openExt4(device)
	if err != nil {
		return State{}, err
	}
	state := State{Dirty: volume.has(featureNeedsRecovery)}
	stamp, err := volume.readFile(StampFile)
	if err == nil {
		state.Stamp = stamp
	} else if errors.Is(err, fs.ErrNotExist) {
		_, err = volume.lookup("ignition.firstboot")
		state.FirstBoot = err == nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return state, err
}
