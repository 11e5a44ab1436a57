package firstboot

import (
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/dustin/go-humanize"
)

// luksHeaderSize is the room that cryptsetup takes by default.
const luksHeaderSize = 16 * mib

func (s *simulation) createLUKSVolumes() {
	refs := s.findAll(len(s.storage.Luks), func(i int) string { return value(s.storage.Luks[i].Device) })
	for i, ref := range refs {
		for _, dev := range ref.devices {
			s.createLUKS(ref, dev, &s.storage.Luks[i])
		}
	}
}

func (s *simulation) createLUKS(ref reference, dev *device, luks *types.Luks) {
	volume := &device{paths: []string{"/dev/mapper/" + luks.Name, "/dev/disk/by-id/dm-name-" + luks.Name}, members: []*device{dev}, luks: luks}
	volume.Name, volume.Size = volume.paths[0], dev.Size
	volume.reused = s.format(ref, dev, wantedVolume{"crypto_LUKS", luks.Label, luks.UUID, util.IsTrue(luks.WipeVolume)})
	switch {
	case volume.reused && (luks.Clevis.IsPresent() || util.NilOrEmpty(luks.KeyFile.Source)):
		s.fail(ref.pos(), "%s already holds a LUKS volume, which Ignition can reuse only with its key_file and not with clevis, so the first boot would fail; "+
			"give its key_file, or set wipe_volume if erase allows it", dev)
	case volume.reused:
	case dev.Size != 0 && dev.Size <= luksHeaderSize && len(luks.Options) == 0:
		s.fail(ref.pos(), "%s has %s, and a LUKS header alone takes 16 MiB, so the first boot would fail; make it larger", dev.describe(), humanize.IBytes(dev.Size))
	default:
		overwriteOptionDevices(s, ref.pos, luks.Options)
	}
	dev.usedBy, s.stacked = volume, append(s.stacked, volume)
}

// checkUnlocking finds Clevis settings with which Ignition cannot bind a key.
func (s *simulation) checkUnlocking() {
	for _, luks := range s.storage.Luks {
		clevis, pos := luks.Clevis, s.storage.reference(value(luks.Device)).pos()
		pins := len(clevis.Tang)
		if util.IsTrue(clevis.Tpm2) {
			pins++
		}
		if (util.IsTrue(clevis.Tpm2) || value(clevis.Custom.Pin) == "tpm2") && util.IsFalse(s.decision.Facts.Firmware.TPM) {
			s.refuse(pos, "the config binds a LUKS key to a TPM and this machine has none, so its first boot would fail; enable the TPM, or use Tang")
		}
		pin := value(clevis.Custom.Pin)
		if (pin == "tang" || pin == "sss" && strings.Contains(value(clevis.Custom.Config), `"tang"`)) && !util.IsTrue(clevis.Custom.NeedsNetwork) {
			s.warn(pos, "the LUKS volume %s uses Tang in a custom pin, so CoreOS does not know that it must start the network to unlock it; add needs_network: true", luks.Name)
		}
		if value(clevis.Threshold) > pins && util.NilOrEmpty(clevis.Custom.Pin) {
			s.refuse(pos, "the LUKS volume %s has a threshold of %d but only %d ways to unlock it, so the first boot would fail; lower the threshold, or add tpm2 or tang",
				luks.Name, *clevis.Threshold, pins)
		}
	}
}
