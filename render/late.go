package render

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	butaneutil "github.com/coreos/butane/base/util"
	"github.com/coreos/go-systemd/v22/unit"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/path"
	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/yamldoc"
)

// Most values that differ between machines are ones that Butane only copies.
// It gets a stand-in for each, so that one translation serves a whole fleet.
type lateKind int

const (
	early lateKind = iota
	lateFile
	lateUnit
	lateDevice
)

var lateFields = map[string]lateKind{
	"storage.files.contents.inline":  lateFile,
	"storage.files.append.inline":    lateFile,
	"systemd.units.contents":         lateUnit,
	"systemd.units.dropins.contents": lateUnit,
	"storage.disks.device":           lateDevice,
	"storage.filesystems.device":     lateDevice,
	"storage.luks.device":            lateDevice,
	"storage.raid.devices":           lateDevice,
	"boot_device.mirror.devices":     lateDevice,
}

const (
	standIn       = "piezo0late"
	deviceStandIn = "/dev/disk/by-id/" + standIn
)

type lateValue struct {
	kind lateKind
	text string
	node *yaml.Node
}

var diskLink = regexp.MustCompile(`^/dev/disk/by-(id|path)/\w[\w.:+@=#-]*$`)

// postpone returns what Butane is to see of a hole's text.
func (fl *filled) postpone(h hole, text string, f *fragment) string {
	name := strconv.Itoa(len(fl.late)) + "x"
	switch {
	case h.late == early || strings.Contains(f.out.Text, standIn):
		return text
	case h.late == lateFile:
		name = standIn + name
		fl.late["data:,"+name] = lateValue{h.late, text, h.node}
		return name
	case h.late == lateUnit:
		name = "[Install]\nAlias=" + standIn + name
	case !plainDevice(text, h.fields[0].entry, f):
		return text
	default:
		// Butane compares devices, so equal ones get equal stand-ins.
		for known, v := range fl.late {
			if v.kind == lateDevice && v.text == text {
				return known
			}
		}
		name = deviceStandIn + name
	}
	fl.late[name] = lateValue{h.late, text, h.node}
	return name
}

// plainDevice reports whether Butane would treat the device like any other.
func plainDevice(device string, entry *yaml.Node, f *fragment) bool {
	// A swap unit is named after its device.
	if format := yamldoc.Get(entry, "format"); format != nil && !slices.Contains([]string{"xfs", "ext4", "vfat", "btrfs", "none"}, format.Value) {
		return false
	}
	return diskLink.MatchString(device) && !strings.Contains(f.out.Text, device) &&
		!strings.Contains(device, "/coreos-boot-disk") && !strings.Contains(device, "/dm-name-")
}

// putLate replaces the stand-ins, in copies of the lists that hold them.
func (j *job) putLate(f *fragment, fl filled) {
	if len(fl.late) == 0 {
		return
	}
	s := &f.config.Storage
	s.Files = edited(s.Files, func(file *types.File) {
		fl.putSource(&file.Contents)
		file.Append = edited(file.Append, fl.putSource)
	})
	s.Disks = edited(s.Disks, func(d *types.Disk) { d.Device = fl.device(d.Device) })
	s.Filesystems = edited(s.Filesystems, func(fs *types.Filesystem) { fs.Device = fl.device(fs.Device) })
	s.Luks = edited(s.Luks, func(l *types.Luks) {
		if l.Device != nil {
			l.Device = new(fl.device(*l.Device))
		}
	})
	s.Raid = edited(s.Raid, func(r *types.Raid) {
		r.Devices = edited(r.Devices, func(d *types.Device) { *d = types.Device(fl.device(string(*d))) })
	})
	f.config.Systemd.Units = edited(f.config.Systemd.Units, func(u *types.Unit) {
		if n := fl.putContents(&u.Contents); n != nil {
			j.adopt(f, reported(u.Validate(path.New("yaml", "contents")), n, fl.secret))
		}
		u.Dropins = edited(u.Dropins, func(d *types.Dropin) {
			if n := fl.putContents(&d.Contents); n != nil {
				j.adopt(f, reported(d.Validate(path.New("yaml", "contents")), n, fl.secret))
			}
		})
	})
}

func edited[T any](list []T, edit func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		edit(&list[i])
	}
	return list
}

func (fl filled) device(name string) string {
	if v, ok := fl.late[name]; ok {
		return v.text
	}
	return name
}

func (fl filled) putSource(r *types.Resource) {
	if v, ok := fl.late[r.Key()]; ok {
		r.Source = dataURL(v.text)
	}
}

var mountDevice = regexp.MustCompile(`(?m)^What=(` + deviceStandIn + `\d+x)$`)

// putContents returns the template's scalar if the contents are new, and so are yet to be validated.
func (fl filled) putContents(contents **string) *yaml.Node {
	if *contents == nil || !strings.Contains(**contents, standIn) {
		return nil
	}
	text := **contents
	if v, ok := fl.late[text]; ok {
		*contents = &v.text
		return v.node
	}
	if m := mountDevice.FindStringSubmatch(text); m != nil {
		device := fl.device(m[1])
		text = strings.ReplaceAll(text, unit.UnitNamePathEscape(m[1]), unit.UnitNamePathEscape(device))
		*contents = new(strings.ReplaceAll(text, m[1], device))
	}
	return nil
}

func dataURL(contents string) *string {
	url, _, _ := butaneutil.MakeDataURL([]byte(contents), nil, false) // only compression can fail
	return &url
}
