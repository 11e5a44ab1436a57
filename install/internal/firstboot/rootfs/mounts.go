package rootfs

import (
	"path"
	"slices"
	"strings"

	"example.com/piezo/internal/text/unitname"
)

// A mount is a filesystem that Ignition mounts before it writes files.
type mount struct {
	path  string
	wiped bool
	// firstWrite is the first thing that the config puts on it.
	firstWrite string
}

// mountOf returns the innermost mount that contains a real path, or nil.
func (s *simulation) mountOf(name string) *mount {
	for ; len(s.mounts) > 0 && name != ""; name = name[:max(strings.LastIndexByte(name, '/'), 0)] {
		if m := s.mounts[name]; m != nil {
			return m
		}
	}
	return nil
}

// mountFilesystems is Ignition's mount stage.
func (s *simulation) mountFilesystems() {
	var wanted []mount
	for _, f := range s.config.Storage.Filesystems {
		if format := value(f.Format); value(f.Path) != "" && *f.Path != "/" && format != "" && format != "swap" && format != "none" {
			wanted = append(wanted, mount{path: *f.Path, wiped: value(f.WipeFilesystem)})
		}
	}
	slices.SortStableFunc(wanted, func(a, b mount) int { return depth(a.path) - depth(b.path) })
	s.mounts = make(map[string]*mount, len(wanted))
	for _, m := range wanted {
		if !s.checkMountPoint(m.path) {
			continue
		}
		m.path = path.Clean(m.path)
		s.put(m.path, node{kind: directory, origin: byConfig})
		s.mounts[m.path] = &m
	}
}

func depth(name string) int { return strings.Count(name, "/") }

func (s *simulation) checkMountPoint(name string) bool {
	resolved := path.Clean(name)
	parent, blocker := s.firstNonDirectory(resolved + "/")
	switch existing := s.lookup(resolved); {
	case blocker.kind == link:
		s.refuse(name, "the mount point %s goes through the link %s, and Ignition does not mount through links; use %s",
			name, parent, persistentPath(s.resolveAll(resolved)))
	case blocker.kind == file:
		s.report(s.isSure(blocker.presence), name, "the mount point %s cannot be created, because %s is a file; choose another path", name, parent)
	case resolved == "/etc" || resolved == "/usr":
		s.refuse(name, "a filesystem at %s would hide the operating system's own files; mount it under /var", name)
	case existing.kind == directory:
		return true
	case isBelow(resolved, "/usr") && depth(resolved) > 2 && !s.image.isComplete(resolved):
		s.warn(name, "the mount point %s is under /usr, which is read-only, so the boot stops unless the image has this directory; mount it under /var", name)
		return true
	default:
		return s.checkWritable(name, "the mount point "+name, resolved)
	}
	return false
}

// persistentPath suggests a place under /var for a path that is not on a lasting filesystem.
func persistentPath(resolved string) string {
	if isBelow(resolved, "/var") {
		return resolved
	}
	return "/var/mnt/" + path.Base(resolved)
}

// noteWrite records that the config puts something at a real path.
func (s *simulation) noteWrite(name, resolved string) *mount {
	m := s.mountOf(resolved)
	if m != nil && m.firstWrite == "" && resolved != m.path {
		m.firstWrite = name
	}
	return m
}

// checkMountsPersist warns about files on a filesystem that only Ignition mounts.
func (s *simulation) checkMountsPersist() {
	if s.config.Incomplete || s.written["/etc/fstab"].kind != absent {
		return
	}
	for _, m := range s.mounts {
		if m.firstWrite != "" && !isBelow(m.path, "/boot") && s.written[unitDirectory+unitname.FromPath(m.path)+".mount"].kind == absent {
			s.warn(m.path, "%s is written to the filesystem at %s, but nothing mounts that filesystem after Ignition; add with_mount_unit: true", m.firstWrite, m.path)
		}
	}
}
