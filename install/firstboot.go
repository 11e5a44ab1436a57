package install

import (
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/problem"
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
	if i := made("boot"); i >= 0 && !target.replaced {
		device := s.Filesystems[i].Device
		if !slices.ContainsFunc(resolve(b.drives, device), func(at *slot) bool { return at.drive.target && at.FSLabel == "boot" }) {
			b.refuse(s.entry(device), "the config makes a second filesystem labelled boot on %s, and CoreOS cannot start beside one; "+
				"relabel it, or for a mirror give the os role count: 2", device)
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

var assembledName = regexp.MustCompile(`^/dev/(md/|mapper/|disk/by-id/(md|dm)-)`)

// mayAssemble reports whether a name could be an array or logical volume that
// the machine has already. The facts show only its members.
func (b *binder) mayAssemble(device string) bool {
	_, own := b.stacked[device]
	return !own && assembledName.MatchString(device) && len(resolve(b.drives, device)) == 0 &&
		slices.ContainsFunc(b.drives, func(d *drive) bool {
			return !d.target && !d.replaced && slices.ContainsFunc(volumes(d.Disk), func(v inspect.Partition) bool { return strings.HasSuffix(v.FSType, "_member") })
		})
}
