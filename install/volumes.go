package install

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/text/problem"
)

func (b *binder) luks(e entry, luks types.Luks) {
	wipe := util.IsTrue(luks.WipeVolume)
	reused := b.stacked[path.Clean(e.device)]
	if wipe {
		b.writeInside(e, "encrypts anew what is in")
		reused = nil
	}
	for _, s := range b.resolve(e) {
		if b.format(e, s, volume{"crypto_LUKS", luks.Label, luks.UUID, wipe}) {
			reused = s
		}
	}
	if reused == nil {
		claimOptions(b, e, luks.Options)
	} else if luks.Clevis.IsPresent() && reused.FSType == "crypto_LUKS" {
		b.refuse(e, "Ignition cannot reuse the LUKS volume on %s with clevis, so the first boot would fail; "+
			"open it with a key_file, or set wipe_volume where erase allows", reused)
	}
	b.stacked["/dev/mapper/"+luks.Name] = reused
	b.stacked["/dev/disk/by-id/dm-name-"+luks.Name] = reused
}

func (b *binder) filesystem(e entry, fs types.Filesystem) {
	wipe, format := util.IsTrue(fs.WipeFilesystem), value(fs.Format)
	if wipe {
		b.writeInside(e, "formats")
	} else if b.inOldVolume(e, fs) {
		return
	}
	reused := false
	for _, s := range b.resolve(e) {
		// To Ignition, none is there already only on a device without a signature or a label.
		satisfied := format == "none" && s.FSType == "" && fs.Label == nil && fs.UUID == nil
		if wipe || format != "" && !satisfied {
			reused = b.format(e, s, volume{format, fs.Label, fs.UUID, wipe})
		}
	}
	if !reused {
		claimOptions(b, e, fs.Options)
	}
}

var (
	assembledName = regexp.MustCompile(`^/dev/(md/|mapper/|disk/by-id/(md|dm)-)`)
	contentName   = regexp.MustCompile(`^/dev/disk/by-(label|uuid)/`)
)

// inOldVolume plays an entry that may mean an array or logical volume which the
// machine has already, and reports whether it does. The facts show only the members.
func (b *binder) inOldVolume(e entry, fs types.Filesystem) bool {
	var members []*slot
	for _, d := range b.drives {
		for _, s := range d.all() {
			if !s.fresh && strings.HasSuffix(s.FSType, "_member") {
				members = append(members, s)
			}
		}
	}
	device := path.Clean(e.device)
	switch _, own := b.stacked[device]; {
	case own || members == nil || len(resolve(b.drives, device)) > 0:
		return false
	case contentName.MatchString(device):
		// Only a filesystem has such a name, and Ignition reuses it or stops.
		b.problems.Add(problem.Advice, e.pos, "no disk has %s, so the first boot fails unless an old array or volume does; check the name", e.device)
	case assembledName.MatchString(device):
		for _, s := range members {
			if err := b.decision.MayWrite(s.drive.Disk); err != nil || s.saved {
				b.refuse(e, "the config names %s, which Ignition formats if it holds no filesystem, and which may lie on %s; "+
					"name the filesystem under /dev/disk/by-label or by-uuid", e.device, s)
			}
			s.drive.written = true
		}
		claimOptions(b, e, fs.Options)
	default:
		return false
	}
	return true
}

// A volume is a filesystem or LUKS header that the config asks for.
type volume struct {
	format      string
	label, uuid *string
	wipe        bool
}

// format plays the making of a volume, and reports whether the one already there is reused.
func (b *binder) format(e entry, s *slot, want volume) bool {
	verb, flag := "formats", "wipe_filesystem"
	if want.format == "crypto_LUKS" {
		verb, flag = "encrypts", "wipe_volume"
	}
	if want.wipe || s.fresh || s.FSType == "" {
		b.overwrite(e, s, verb)
		return false
	}
	if s.FSType == want.format && (want.label == nil || *want.label == s.FSLabel) && sameID(want.uuid, s.FSUUID) {
		return true
	}
	held := s.FSType
	if s.FSLabel != "" {
		held += fmt.Sprintf(" labelled %q", s.FSLabel)
	}
	b.refuse(e, "%s holds %s, which is not the %s that the config asks for, so its first boot would fail; "+
		"match its format, label and UUID, or set %s where erase allows", s, held, want.format, flag)
	return false
}

var deviceInOption = regexp.MustCompile(`/dev/[^\s,]+`)

// claimOptions treats a device among a tool's options, such as a journal or a second btrfs disk, as overwritten.
func claimOptions[T ~string](b *binder, e entry, options []T) {
	for _, option := range options {
		for _, device := range deviceInOption.FindAllString(string(option), -1) {
			if !slices.Contains([]string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"}, device) {
				b.claim(entry{device, e.pos}, "has among its options")
			}
		}
	}
}
