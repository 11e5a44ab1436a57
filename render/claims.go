package render

import (
	"iter"
	"slices"
)

// owner is the last fragment with an entry of that name, else the first fragment.
func owner(parts []*fragment, name string) *fragment {
	for _, f := range slices.Backward(parts) {
		for c := range f.claims() {
			if c.name == name {
				return f
			}
		}
	}
	return parts[0]
}

// A claim is something on the machine that a fragment writes or uses.
type claim struct {
	kind, name string
	path       string // where it lies in the filesystem, if it does
}

const unitFolder = "/etc/systemd/system/"

func (f *fragment) claims() iter.Seq[claim] {
	return func(yield func(claim) bool) {
		more := true
		add := func(kind, name, path string) { more = more && yield(claim{kind, name, path}) }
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
			// A pool's file has its contents stripped, so a name must do.
			if u.Contents != nil || u.Enabled != nil || u.Mask != nil || f.role == poolRole {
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
		for _, r := range inlineCandidates(f.config) {
			add("config", r.Key(), "")
		}
	}
}
