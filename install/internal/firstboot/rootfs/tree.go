package rootfs

import (
	"iter"
	"maps"
	"path"
	"strings"
)

// lookup returns what is at a real path now.
func (s *simulation) lookup(name string) node {
	if n, ok := s.written[name]; ok {
		return n
	}
	for _, directory := range s.replaced {
		if isBelow(name, directory) {
			return node{}
		}
	}
	return s.image.lookup(name)
}

// parents yields the directories above a path, from the top, without "/".
func parents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 1; i < len(name); i++ {
			if name[i] == '/' && !yield(name[:i]) {
				return
			}
		}
	}
}

// maxLinks is the kernel's limit on the links in one path.
const maxLinks = 40

// resolve follows the links in a path's parents. As in Ignition, a link at the path itself stays.
func (s *simulation) resolve(name string) string {
	name = path.Clean(name)
	for range maxLinks {
		parent, n := s.firstNonDirectory(name)
		if n.kind != link {
			break
		}
		name = path.Join(linkTarget(parent, n), name[len(parent):])
	}
	return name
}

// resolveAll also follows a link at the path itself.
func (s *simulation) resolveAll(name string) string {
	return path.Dir(s.resolve(name + "/x"))
}

func linkTarget(name string, n node) string {
	if path.IsAbs(n.target) {
		return n.target
	}
	return path.Join(path.Dir(name), n.target)
}

// firstNonDirectory returns the topmost parent of a path that is a file or a link, if there is one.
func (s *simulation) firstNonDirectory(name string) (string, node) {
	for parent := range parents(name) {
		if n := s.lookup(parent); n.kind == file || n.kind == link {
			return parent, n
		}
	}
	return "", node{}
}

// put records a node, and the directories that Ignition creates above it.
func (s *simulation) put(name string, n node) {
	for parent := range parents(name) {
		if s.lookup(parent).kind == absent {
			s.written[parent] = node{kind: directory, origin: n.origin}
		}
	}
	s.written[name] = n
}

// emptyDirectory forgets everything below a directory.
func (s *simulation) emptyDirectory(name string) {
	maps.DeleteFunc(s.written, func(other string, _ node) bool { return isBelow(other, name) })
	s.written[name] = node{kind: directory, origin: byConfig}
	s.replaced = append(s.replaced, name)
}

const byConfig = "another entry of the config creates"

// mountPoint returns the mount that a real path is on. OSTree mounts /etc, /usr and /var separately.
func (s *simulation) mountPoint(name string) string {
	if m := s.mountOf(name); m != nil {
		return m.path
	}
	top, _, _ := strings.Cut(name[1:], "/")
	return name[:1+len(top)]
}

// checkWritable reports whether Ignition can create or change a real path. The
// message calls it by what, and is placed at the entry with that name.
func (s *simulation) checkWritable(name, what, resolved string) bool {
	if parent, n := s.firstNonDirectory(resolved); n.kind == file {
		s.report(s.isSure(n.presence), name, "%s cannot be created, because %s is a file, not a directory; choose another path", what, parent)
		return false
	}
	switch top := s.mountPoint(resolved); {
	case top == "/etc" || top == "/var" || s.mountOf(resolved) != nil:
		return true
	case top == "/usr":
		s.refuse(name, "%s is under /usr, which is read-only on CoreOS; use /usr/local, /etc or /var", what)
	case top == resolved || s.lookup(top).kind == absent:
		s.refuse(name, "%s needs a change directly under /, which is read-only on CoreOS; use a path under /var, such as /var%s", what, resolved)
	case top == "/boot":
		s.warn(name, "%s will not reach the boot partition, which is not mounted while Ignition runs; add a filesystem with device /dev/disk/by-label/boot, format ext4 and path /boot", what)
	default:
		s.warn(name, "%s is under %s, which Ignition cannot write to, or which is empty again when the system starts; use /etc or /var, or create it with tmpfiles.d", what, top)
	}
	return false
}
