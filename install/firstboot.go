package install

import (
	"slices"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/text/problem"
)

// The checks here find configs that harm no other disk, but would stop the first
// boot, when the old install is already gone.

func (b *binder) checkFirstBoot(s storage) {
	for _, luks := range s.Luks {
		if tpm := b.decision.Facts.Firmware.TPM; util.IsTrue(luks.Clevis.Tpm2) && util.IsFalse(tpm) {
			b.refuse(s.entry(value(luks.Device)), "the config binds a LUKS key to a TPM and this machine has none, so its first boot would fail; enable the TPM, or use tang")
		}
	}
	target := b.drives[slices.IndexFunc(b.drives, func(d *drive) bool { return d.target })]
	made := func(label string) int {
		return slices.IndexFunc(s.Filesystems, func(fs types.Filesystem) bool { return value(fs.Label) == label })
	}
	for i, fs := range s.Filesystems {
		moved := target.replaced && i == made("boot")
		own := func(at *slot) bool { return at.drive.target && at.FSLabel == "boot" }
		if value(fs.Label) == "boot" && !moved && (target.replaced || !slices.ContainsFunc(resolve(b.drives, fs.Device), own)) {
			b.refuse(s.entry(fs.Device), "the config makes a second filesystem labelled boot on %s, and CoreOS cannot start beside one; "+
				"relabel it, or for a mirror give the os role count: 2", fs.Device)
		}
	}
	if target.replaced && (made("boot") < 0 || made("root") < 0) {
		b.problems.Add(problem.Advice, problem.Pos{}, "the config wipes the partition table of %s, where CoreOS goes, and does not make boot and root again; its first boot will fail", target.Name)
	}
}

func (b *binder) checkFit(e entry, d *drive, parts []types.Partition) {
	var total, end uint64
	for _, part := range parts {
		if part.SizeMiB != nil && *part.SizeMiB > 0 {
			total += uint64(*part.SizeMiB)
			if part.StartMiB != nil && *part.StartMiB > 0 {
				end = max(end, uint64(*part.StartMiB+*part.SizeMiB))
			}
			b.checkClear(e, d, part)
		}
	}
	if need := max(total, end); need > d.Size>>20 {
		b.refuse(e, "the config's partitions take %d MiB and do not fit on %s, which has %s; shrink them, or choose a larger disk", need, d.Name, size(d.Size))
	}
}

// checkClear refuses a partition of a given size that would run into a saved one.
func (b *binder) checkClear(e entry, d *drive, part types.Partition) {
	start := uint64(headSize) // the least for one of the image's, which all lie before the saved ones
	if part.StartMiB != nil && *part.StartMiB > 0 {
		start = uint64(*part.StartMiB) << 20
	} else if !d.target || part.Number == 0 || part.Number > len(imagePartitions) {
		return // Ignition looks for room
	}
	for _, s := range d.slots {
		if s.saved && s.Number != part.Number && start < s.Start+s.Size && s.Start < start+uint64(*part.SizeMiB)<<20 {
			b.refuse(e, "the config's partition of %d MiB would run into %s (%q), which is saved and starts at %s, so the first boot would fail; shrink or move it",
				*part.SizeMiB, s, s.Label, size(s.Start))
		}
	}
}
