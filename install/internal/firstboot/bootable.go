package firstboot

import (
	"slices"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
)

func (s *simulation) checkTPM() {
	for _, luks := range s.storage.Luks {
		if util.IsTrue(luks.Clevis.Tpm2) && util.IsFalse(s.decision.Facts.Firmware.TPM) {
			s.refuse(s.storage.reference(value(luks.Device)).pos, "the config binds a LUKS key to a TPM and this machine has none, so its first boot would fail; enable the TPM, or use Tang")
		}
	}
}

// checkBootFilesystem checks that the machine ends up with exactly one filesystem labelled boot.
func (s *simulation) checkBootFilesystem() {
	target := s.disks[slices.IndexFunc(s.disks, func(d *Disk) bool { return d.Target })]
	made := func(label string) int {
		return slices.IndexFunc(s.storage.Filesystems, func(fs types.Filesystem) bool { return value(fs.Label) == label })
	}
	for i, fs := range s.storage.Filesystems {
		moved := target.Wiped && i == made("boot")
		own := func(at *device) bool { return at.disk.Target && at.FSLabel == "boot" }
		if value(fs.Label) == "boot" && !moved && (target.Wiped || !slices.ContainsFunc(resolve(s.disks, fs.Device), own)) {
			s.refuse(s.storage.reference(fs.Device).pos, "the config makes a second filesystem labelled boot on %s, and CoreOS cannot boot if there are two; "+
				"change the label, or for a mirror set count: 2 for the os role", fs.Device)
		}
	}
	if target.Wiped && (made("boot") < 0 || made("root") < 0) {
		s.warn(problem.Pos{}, "the config wipes the partition table of %s, where CoreOS is installed, and does not create boot and root again; its first boot will fail", target.Name)
	}
}

// RootIsStacked reports whether the config puts the root filesystem on a RAID array or LUKS volume.
func RootIsStacked(config *render.Config) bool {
	return slices.ContainsFunc(mergeStorage(config.Storage).Filesystems, func(fs types.Filesystem) bool {
		return value(fs.Label) == "root" && stackedName.MatchString(fs.Device)
	})
}
