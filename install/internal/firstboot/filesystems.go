package firstboot

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/guard"
)

func (s *simulation) createRAID(raid types.Raid) {
	for _, member := range raid.Devices {
		ref := s.storage.reference(string(member))
		s.overwriteAll(ref, "makes a RAID member of")
		overwriteOptionDevices(s, ref, raid.Options)
	}
	s.stacked[path.Join("/dev/md", strings.TrimPrefix(raid.Name, "/dev/md/"))] = nil
	s.stacked["/dev/disk/by-id/md-name-any:"+raid.Name] = nil
}

func (s *simulation) createLUKS(ref reference, luks types.Luks) {
	wipe := util.IsTrue(luks.WipeVolume)
	reused := s.stacked[path.Clean(ref.name)]
	if guard.On(guard.LUKSInsideReusedLUKS) && wipe {
		s.writeInside(ref, "creates a new LUKS volume in")
		reused = nil
	}
	for _, dev := range s.resolve(ref) {
		if s.format(ref, dev, wantedVolume{"crypto_LUKS", luks.Label, luks.UUID, wipe}) {
			reused = dev
		}
	}
	if reused == nil {
		overwriteOptionDevices(s, ref, luks.Options)
	} else if luks.Clevis.IsPresent() && reused.FSType == "crypto_LUKS" {
		s.refuse(ref.pos, "Ignition cannot reuse the LUKS volume on %s with clevis, so the first boot would fail; "+
			"open it with a key_file, or set wipe_volume if erase allows it", reused)
	}
	s.stacked["/dev/mapper/"+luks.Name] = reused
	s.stacked["/dev/disk/by-id/dm-name-"+luks.Name] = reused
}

func (s *simulation) createFilesystem(ref reference, fs types.Filesystem) {
	wipe, format := util.IsTrue(fs.WipeFilesystem), value(fs.Format)
	if wipe {
		s.writeInside(ref, "formats")
	} else if s.useExistingArray(ref, fs) {
		return
	}
	reused := false
	for _, dev := range s.resolve(ref) {
		// For format none, Ignition leaves a device alone only if it has no signature and no label is asked for.
		satisfied := format == "none" && dev.FSType == "" && fs.Label == nil && fs.UUID == nil
		if wipe || format != "" && !satisfied {
			reused = s.format(ref, dev, wantedVolume{format, fs.Label, fs.UUID, wipe})
		}
	}
	if guard.On(guard.DeviceInOptions) && !reused {
		overwriteOptionDevices(s, ref, fs.Options)
	}
}

var (
	stackedName = regexp.MustCompile(`^/dev/(md/|mapper/|disk/by-id/(md|dm)-)`)
	contentName = regexp.MustCompile(`^/dev/disk/by-(label|uuid)/`)
)

// useExistingArray handles an entry that may mean an array or logical volume which the
// machine has already, and reports whether it does. The facts show only the members.
func (s *simulation) useExistingArray(ref reference, fs types.Filesystem) bool {
	var members []*device
	for _, d := range s.disks {
		for _, dev := range d.all() {
			if !dev.isNew && strings.HasSuffix(dev.FSType, "_member") {
				members = append(members, dev)
			}
		}
	}
	name := path.Clean(ref.name)
	switch _, own := s.stacked[name]; {
	case own || members == nil || len(resolve(s.disks, name)) > 0:
		return false
	case contentName.MatchString(name):
		// Only a filesystem has such a name, and Ignition reuses it or stops.
		s.warn(ref.pos, "no disk has %s, so the first boot fails unless an old array or volume does; check the name", ref.name)
	case stackedName.MatchString(name):
		for _, dev := range members {
			if err := s.decision.MayWrite(dev.disk.Disk); err != nil || dev.saved {
				s.refuse(ref.pos, "the config names %s, which Ignition formats if it holds no filesystem, and which may be on %s; "+
					"refer to the filesystem through /dev/disk/by-label or by-uuid", ref.name, dev)
			}
			dev.disk.Written = true
		}
		overwriteOptionDevices(s, ref, fs.Options)
	default:
		return false
	}
	return true
}

// A wantedVolume is a filesystem or LUKS header that the config asks for.
type wantedVolume struct {
	format      string
	label, uuid *string
	wipe        bool
}

// format creates a volume, and reports whether the one already there is reused.
func (s *simulation) format(ref reference, dev *device, want wantedVolume) bool {
	verb, flag := "formats", "wipe_filesystem"
	if want.format == "crypto_LUKS" {
		verb, flag = "encrypts", "wipe_volume"
	}
	if guard.On(guard.WipeFilesystem) && want.wipe || dev.isNew || dev.FSType == "" {
		s.overwrite(ref, dev, verb)
		return false
	}
	if dev.FSType == want.format && (want.label == nil || *want.label == dev.FSLabel) && sameID(want.uuid, dev.FSUUID) {
		return true
	}
	held := dev.FSType
	if dev.FSLabel != "" {
		held += fmt.Sprintf(" labelled %q", dev.FSLabel)
	}
	s.refuse(ref.pos, "%s holds %s, which is not the %s that the config asks for, so its first boot would fail; "+
		"match its format, label and UUID, or set %s if erase allows it", dev, held, want.format, flag)
	return false
}

var deviceInOption = regexp.MustCompile(`/dev/[^\s,]+`)

// overwriteOptionDevices treats a device among a tool's options, such as a journal or a second btrfs disk, as overwritten.
func overwriteOptionDevices[T ~string](s *simulation, ref reference, options []T) {
	for _, option := range options {
		for _, name := range deviceInOption.FindAllString(string(option), -1) {
			if !slices.Contains([]string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"}, name) {
				s.overwriteAll(reference{name, ref.pos}, "has among its options")
			}
		}
	}
}
