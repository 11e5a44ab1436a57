package butane

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/path"
	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/unitname"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render/internal/ignition"
	"example.com/piezo/render/internal/yamlpath"
)

// Most values that differ between machines are only copied by Butane. It gets a
// placeholder for each of those, so that one translation serves a whole fleet.
type placeholderKind int

const (
	noPlaceholder placeholderKind = iota
	filePlaceholder
	unitPlaceholder
	devicePlaceholder
)

var copiedFields = map[string]placeholderKind{
	"storage.files.contents.inline":  filePlaceholder,
	"storage.files.append.inline":    filePlaceholder,
	"systemd.units.contents":         unitPlaceholder,
	"systemd.units.dropins.contents": unitPlaceholder,
	"storage.disks.device":           devicePlaceholder,
	"storage.filesystems.device":     devicePlaceholder,
	"storage.luks.device":            devicePlaceholder,
	"storage.raid.devices":           devicePlaceholder,
	"boot_device.mirror.devices":     devicePlaceholder,
}

const (
	placeholderPrefix = "piezo0placeholder"
	deviceFolder      = "/dev/disk/by-id/"
)

// placeholders remembers the real values during one translation.
type placeholders struct {
	originals map[string]original // by placeholder, as it appears in Butane's result
	secret    map[*yaml.Node]bool
}

type original struct {
	text string
	node *yaml.Node
}

// insert returns the values with a placeholder for each one that Butane would only copy.
func (p *placeholders) insert(doc *Document, values map[*yaml.Node]string) map[*yaml.Node]string {
	// Butane compares devices, so equal devices must all get the same placeholder, or none.
	devices := map[string]string{}
	for _, s := range doc.Dynamic {
		text := values[s.Node]
		if doc.containsPlaceholder || strings.Contains(text, placeholderPrefix) {
			return values
		}
		if s.placeholder == devicePlaceholder && (doc.literalDevices[text] || !isOrdinaryDiskLink(text)) || s.placeholder == noPlaceholder && strings.HasPrefix(text, "/dev/") {
			devices[text] = text
		}
	}
	actual := values
	values, p.originals = make(map[*yaml.Node]string, len(doc.Dynamic)), make(map[string]original, len(doc.Dynamic))
	for i, s := range doc.Dynamic {
		o, name := original{actual[s.Node], s.Node}, placeholderPrefix+strconv.Itoa(i)+"x"
		switch s.placeholder {
		case noPlaceholder:
			values[s.Node] = o.text
		case filePlaceholder:
			values[s.Node], p.originals["data:,"+name] = name, o
		case unitPlaceholder:
			name = "[Install]\nAlias=" + name
			values[s.Node], p.originals[name] = name, o
		case devicePlaceholder:
			name = cmp.Or(devices[o.text], deviceFolder+name)
			values[s.Node], p.originals[name], devices[o.text] = name, o, name
		}
	}
	return values
}

// isOrdinaryDiskLink reports whether Butane would treat the device like any other disk's link.
func isOrdinaryDiskLink(device string) bool {
	name, ok := strings.CutPrefix(device, deviceFolder)
	if !ok {
		name, ok = strings.CutPrefix(device, "/dev/disk/by-path/")
	}
	unusual := func(r rune) bool { return r <= ' ' || r > '~' || r == '/' || r == '\\' }
	return ok && name != "" && name[0] != '.' && !strings.ContainsFunc(name, unusual) &&
		name != "coreos-boot-disk" && !strings.HasPrefix(name, "dm-name-")
}

// placeholderFor says which kind of placeholder a field can take.
func placeholderFor(at yamlpath.Field) placeholderKind {
	// A swap unit is named after its device.
	if format := yamldoc.Get(at.Entry, "format"); format != nil && (format.Value == "swap" || expand.HasToken(format.Value)) {
		return noPlaceholder
	}
	return copiedFields[at.Path]
}

// restore puts the real values back, in copies of the lists that contain them,
// and validates the units that Butane did not see.
func (p placeholders) restore(c *types.Config) (problems problem.List) {
	s := &c.Storage
	s.Files = editedCopy(s.Files, func(file *types.File) {
		p.restoreSource(&file.Contents)
		file.Append = editedCopy(file.Append, p.restoreSource)
	})
	s.Disks = editedCopy(s.Disks, func(d *types.Disk) { d.Device = p.device(d.Device) })
	s.Filesystems = editedCopy(s.Filesystems, func(fs *types.Filesystem) { fs.Device = p.device(fs.Device) })
	s.Luks = editedCopy(s.Luks, func(l *types.Luks) {
		if l.Device != nil {
			l.Device = new(p.device(*l.Device))
		}
	})
	s.Raid = editedCopy(s.Raid, func(r *types.Raid) {
		r.Devices = editedCopy(r.Devices, func(d *types.Device) { *d = types.Device(p.device(string(*d))) })
	})
	c.Systemd.Units = editedCopy(c.Systemd.Units, func(u *types.Unit) {
		if n := p.restoreUnitText(&u.Contents); n != nil {
			problems = append(problems, reportProblems(u.Validate(path.New("yaml", "contents")), n, p.secret)...)
		}
		u.Dropins = editedCopy(u.Dropins, func(d *types.Dropin) {
			if n := p.restoreUnitText(&d.Contents); n != nil {
				problems = append(problems, reportProblems(d.Validate(path.New("yaml", "contents")), n, p.secret)...)
			}
		})
	})
	return problems
}

func editedCopy[T any](list []T, edit func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		edit(&list[i])
	}
	return list
}

func (p placeholders) device(name string) string {
	if v, ok := p.originals[name]; ok {
		return v.text
	}
	return name
}

func (p placeholders) restoreSource(r *types.Resource) {
	if v, ok := p.originals[r.Key()]; ok {
		r.Source = ignition.DataURL(v.text)
	}
}

// restoreUnitText returns the template's scalar if the contents came from it and still need validation.
func (p placeholders) restoreUnitText(contents **string) *yaml.Node {
	if *contents == nil || !strings.Contains(**contents, placeholderPrefix) {
		return nil
	}
	text := **contents
	if v, ok := p.originals[text]; ok {
		*contents = &v.text
		return v.node
	}
	// It is a mount unit that Butane wrote.
	_, rest, _ := strings.Cut(text, "\nWhat=")
	name, _, _ := strings.Cut(rest, "\n")
	text = strings.ReplaceAll(text, unitname.FromPath(name), unitname.FromPath(p.device(name)))
	*contents = new(strings.ReplaceAll(text, name, p.device(name)))
	return nil
}
