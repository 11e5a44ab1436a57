package render

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	butaneutil "github.com/coreos/butane/base/util"
	"github.com/coreos/go-systemd/v22/unit"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/path"
	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/yamldoc"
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
	standIn      = "piezo0late"
	deviceFolder = "/dev/disk/by-id/"
)

type lateValue struct {
	text string
	node *yaml.Node
}

// postpone gives Butane a stand-in for each value that it would only copy.
func (fl *filled) postpone(s *shape, values map[*yaml.Node]string) {
	// Butane compares devices, so equal ones must all have one stand-in, or none.
	devices := map[string]string{}
	for _, h := range s.holes {
		text := values[h.node]
		if strings.Contains(text, standIn) || s.hasStandIn {
			return
		}
		if h.late == lateDevice && (s.devices[text] || !plainDevice(text)) || h.late == early && strings.HasPrefix(text, "/dev/") {
			devices[text] = text
		}
	}
	fl.late = make(map[string]lateValue, len(s.holes))
	for i, h := range s.holes {
		v, name := lateValue{values[h.node], h.node}, standIn+strconv.Itoa(i)+"x"
		switch h.late {
		case lateFile:
			fl.early[h.node], fl.late["data:,"+name] = name, v
		case lateUnit:
			name = "[Install]\nAlias=" + name
			fl.early[h.node], fl.late[name] = name, v
		case lateDevice:
			name = cmp.Or(devices[v.text], deviceFolder+name)
			fl.early[h.node], fl.late[name], devices[v.text] = name, v, name
		}
	}
}

// plainDevice reports whether Butane would treat the device like any other disk's link.
func plainDevice(device string) bool {
	name, ok := strings.CutPrefix(device, deviceFolder)
	if !ok {
		name, ok = strings.CutPrefix(device, "/dev/disk/by-path/")
	}
	odd := func(r rune) bool { return r <= ' ' || r > '~' || r == '/' || r == '\\' }
	return ok && name != "" && name[0] != '.' && !strings.ContainsFunc(name, odd) &&
		name != "coreos-boot-disk" && !strings.HasPrefix(name, "dm-name-")
}

// lateness says whether, and how, a scalar can be left until after Butane.
func lateness(at field) lateKind {
	// A swap unit is named after its device.
	if format := yamldoc.Get(at.entry, "format"); format != nil && (format.Value == "swap" || expand.HasToken(format.Value)) {
		return early
	}
	return lateFields[at.path]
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
	// It is a mount unit that Butane wrote.
	_, rest, _ := strings.Cut(text, "\nWhat=")
	name, _, _ := strings.Cut(rest, "\n")
	text = strings.ReplaceAll(text, unit.UnitNamePathEscape(name), unit.UnitNamePathEscape(fl.device(name)))
	*contents = new(strings.ReplaceAll(text, name, fl.device(name)))
	return nil
}

func dataURL(contents string) *string {
	url, _, _ := butaneutil.MakeDataURL([]byte(contents), nil, false) // only compression can fail
	return &url
}
