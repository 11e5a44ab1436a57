package render

import (
	"iter"
	"slices"
)

// fragmentWith returns the last fragment that has an entry of that name, or else the first fragment.
func fragmentWith(fragments []*fragment, name string) *fragment {
	for _, f := range slices.Backward(fragments) {
		if f.hasEntry(name) {
			return f
		}
	}
	return fragments[0]
}

func (f *fragment) hasEntry(name string) bool {
	for e := range f.entries() {
		if e.name == name {
			return true
		}
	}
	return false
}

// An entry is something on the machine that a fragment writes or uses.
type entry struct {
	kind, name string
	path       string // its location in the filesystem, if it has one
}

const unitFolder = "/etc/systemd/system/"

func (f *fragment) entries() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		more := true
		add := func(kind, name, path string) { more = more && yield(entry{kind, name, path}) }
		s := &f.config.Storage
		for _, n := range s.Files {
			add("file", n.Path, n.Path)
		}
		for _, n := range s.Directories {
			add("directory", n.Path, n.Path)
		}
		for _, n := range s.Links {
			add("link", n.Path, n.Path)
		}
		for _, u := range f.config.Systemd.Units {
			// A pool file has no unit contents, so there the name alone counts.
			if u.Contents != nil || u.Enabled != nil || u.Mask != nil || f.kind == poolKind {
				add("unit", u.Name, unitFolder+u.Name)
			}
			for _, d := range u.Dropins {
				add("drop-in", d.Name, unitFolder+u.Name+".d/"+d.Name)
			}
		}
		for _, d := range s.Disks {
			add("disk", d.Device, "")
		}
		for _, fs := range s.Filesystems {
			add("filesystem", fs.Device, "")
		}
		for _, r := range s.Raid {
			add("RAID array", r.Name, "")
			for _, d := range r.Devices {
				add("device", string(d), "")
			}
		}
		for _, l := range s.Luks {
			if add("LUKS volume", l.Name, ""); l.Device != nil {
				add("device", *l.Device, "")
			}
		}
		for _, r := range referencedConfigs(f.config) {
			add("config", r.Key(), "")
		}
	}
}

func hasKey[T interface{ Key() string }](list []T, key string) bool {
	return slices.ContainsFunc(list, func(item T) bool { return item.Key() == key })
}
