package firstboot

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/dustin/go-humanize"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/guard"
)

func (s *simulation) createFilesystems() {
	// Like Ignition, find all devices before any of them changes.
	refs := make([]reference, len(s.storage.Filesystems))
	for i, fs := range s.storage.Filesystems {
		if refs[i] = s.storage.reference(fs.Device); util.IsTrue(fs.WipeFilesystem) || !s.useExistingArray(refs[i], fs) {
			refs[i] = s.find(refs[i])
		}
	}
	for i, ref := range refs {
		if fs := &s.storage.Filesystems[i]; util.NotEmpty(fs.Format) {
			s.createFilesystem(ref, fs)
		}
	}
}

func (s *simulation) createFilesystem(ref reference, fs *types.Filesystem) {
	want := wantedVolume{*fs.Format, fs.Label, fs.UUID, util.IsTrue(fs.WipeFilesystem)}
	created := false
	for _, dev := range ref.devices {
		switch {
		case dev.reused && !want.wipe: // Ignition reuses the filesystem inside, which the facts do not show
		case s.format(ref, dev, want):
			if dev.truncated && util.NotEmpty(fs.Path) {
				s.fail(ref.pos(), "%s still holds the %s of a larger partition that started at the same place, and cannot be mounted; set wipe_filesystem: true", dev.describe(), dev.FSType)
			}
		default:
			dev.formatted, created = fs, true
			s.checkMkfs(ref, dev, fs)
		}
	}
	if guard.On(guard.DeviceInOptions) && created {
		overwriteOptionDevices(s, ref.pos, fs.Options)
	}
}

// A wantedVolume is a filesystem or LUKS header that the config asks for.
type wantedVolume struct {
	format      string
	label, uuid *string
	wipe        bool
}

// format creates a volume, and reports whether the one already there is reused.
func (s *simulation) format(ref reference, dev *device, want wantedVolume) (reused bool) {
	verb, flag := "formats", "wipe_filesystem"
	if want.format == "crypto_LUKS" {
		verb, flag = "encrypts", "wipe_volume"
	}
	volume := inspect.Volume{FSType: want.format, FSLabel: value(want.label), FSUUID: value(want.uuid)}
	if want.format == "none" {
		volume = inspect.Volume{}
	}
	matches := dev.FSType == volume.FSType && (want.label == nil || *want.label == dev.FSLabel) && sameID(want.uuid, dev.FSUUID)
	switch {
	case guard.On(guard.WipeFilesystem) && want.wipe, !matches && (dev.FSType == "" || dev.usedBy != nil):
		s.overwrite(ref, dev, verb, volume)
	case matches:
		return true
	default:
		held := dev.FSType
		if dev.FSLabel != "" {
			held += fmt.Sprintf(" labelled %q", dev.FSLabel)
		}
		if dev.isNew && !dev.fromImage {
			held += " from an old partition at the same place"
		}
		s.fail(ref.pos(), "%s holds %s, which is not the %s that the config asks for, so its first boot would fail; "+
			"match its format, label and UUID, or set %s if erase allows it", dev, held, want.format, flag)
	}
	return false
}

var (
	validUUID     = regexp.MustCompile(`^(?i)([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|random|time|clear)$`)
	validVolumeID = regexp.MustCompile(`^(?i)[0-9a-f]{1,4}-?[0-9a-f]{0,4}$`)
)

// checkMkfs finds what makes mkfs fail.
func (s *simulation) checkMkfs(ref reference, dev *device, fs *types.Filesystem) {
	valid, example := validUUID, "3f2b8c1e-5d47-4a90-b6e2-7c18d94a05f3"
	if *fs.Format == "vfat" {
		valid, example = validVolumeID, "3F2B-8C1E"
	}
	if util.NotEmpty(fs.UUID) && *fs.Format != "none" && !valid.MatchString(*fs.UUID) {
		s.fail(ref.pos(), "%q is not a valid UUID for %s, so the first boot would fail; write it like %s", *fs.UUID, *fs.Format, example)
	}
	minimum := map[string]uint64{"xfs": 300 * mib, "btrfs": 109 * mib}[*fs.Format]
	if dev.Size == 0 || dev.Size >= minimum {
		return
	}
	report := s.fail
	// Options can lower the limit, and so does the older mkfs.xfs of RHCOS.
	if dev.Size >= 16*mib && (len(fs.Options) > 0 || len(s.config.Manifests) > 0) {
		report = s.warn
	}
	report(ref.pos(), "%s has %s, and mkfs.%s needs at least %d MiB; make it larger, or use ext4", dev.describe(), humanize.IBytes(dev.Size), *fs.Format, minimum/mib)
}

// checkMounts finds a device name that formatting has removed. Ignition looks the name up again to mount it.
func (s *simulation) checkMounts() {
	for _, dev := range s.devices() {
		fs := dev.formatted
		if fs != nil && util.NotEmpty(fs.Path) && *fs.Format != "swap" && *fs.Format != "none" && len(s.lookUp(fs.Device)) == 0 {
			s.fail(s.storage.reference(fs.Device).pos(), "%s no longer exists once %s is formatted, so Ignition cannot mount it; "+
				"give the new filesystem the same label and UUID, or refer to the partition", fs.Device, dev)
		}
	}
}

var contentName = regexp.MustCompile(`^/dev/disk/by-(label|uuid)/`)

func isStackedName(name string) bool {
	return slices.ContainsFunc([]string{"/dev/md/", "/dev/mapper/", "/dev/disk/by-id/md-", "/dev/disk/by-id/dm-"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// useExistingArray handles an entry that may mean an array or logical volume which the
// machine has already, and reports whether it does. The facts show only the members.
func (s *simulation) useExistingArray(ref reference, fs types.Filesystem) bool {
	members := slices.DeleteFunc(s.devices(), func(dev *device) bool {
		return dev.disk == nil || dev.usedBy != nil || !strings.HasSuffix(dev.FSType, "_member")
	})
	switch name := path.Clean(ref.name); {
	case len(s.lookUp(name)) > 0:
		return false
	case contentName.MatchString(name) && (len(members) > 0 || slices.ContainsFunc(s.stacked, func(dev *device) bool { return dev.reused })):
		// Only a filesystem has such a name, and Ignition reuses it or stops.
		s.warn(ref.pos(), "no disk has %s, so the first boot fails unless an old array or volume does; check the name", ref.name)
	case isStackedName(name) && len(members) > 0:
		for _, dev := range members {
			if err := s.decision.MayWrite(dev.disk.Disk); err != nil || dev.saved {
				s.refuse(ref.pos(), "the config names %s, which Ignition formats if it holds no filesystem, and which may be on %s; "+
					"refer to the filesystem through /dev/disk/by-label or by-uuid", ref.name, dev)
			}
			dev.disk.Written = true
		}
		overwriteOptionDevices(s, ref.pos, fs.Options)
	default:
		return false
	}
	return true
}
