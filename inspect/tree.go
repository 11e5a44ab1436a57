package inspect

import (
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// maxAttribute bounds a file of the kernel's or udev's; a long mount table is the largest.
const maxAttribute = 16 << 20

// A tree reads a machine's files by their absolute names: the host's own, or
// those under a root that no link can leave.
type tree struct{ root *os.Root }

func (t tree) open(name string) (*os.File, error) {
	if t.root == nil {
		return os.Open(name)
	}
	return t.root.OpenFile("."+name, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

func (t tree) read(name string) (string, error) {
	if t.root == nil {
		return readRaw(name)
	}
	f, err := t.open(name)
	if err != nil {
		return "", err
	}
	data, err := readAndClose(f, maxAttribute)
	return string(data), err
}

// readRaw makes four system calls where os.ReadFile makes ten, for each of
// some thousand attributes.
func readRaw(name string) (string, error) {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd) //nolint:errcheck // only read
	var chunk [4096]byte
	var all strings.Builder
	for {
		n, err := unix.Read(fd, chunk[:])
		if n <= 0 {
			return all.String(), err
		}
		all.Write(chunk[:n])
	}
}

// attr is an attribute's text, or "" where the kernel has none to give.
func (t tree) attr(name string) string {
	s, _ := t.read(name)
	return strings.TrimSpace(s)
}

func (t tree) number(name string) uint64 {
	n, _ := strconv.ParseUint(t.attr(name), 10, 63)
	return n
}

// flag is nil unless the attribute says 0 or 1.
func (t tree) flag(name string) *bool {
	value, err := strconv.ParseBool(t.attr(name))
	if err != nil {
		return nil
	}
	return &value
}

func (t tree) stat(name string) error {
	if t.root == nil {
		return unix.Access(name, unix.F_OK)
	}
	_, err := t.root.Stat("." + name)
	return err
}

func (t tree) exists(name string) bool { return t.stat(name) == nil }

func (t tree) list(dir string) ([]string, error) {
	f, err := t.open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // only read
	names, err := f.Readdirnames(0)
	return sortedSet(names), err
}

// names lists a folder that need not exist.
func (t tree) names(dir string) []string {
	names, _ := t.list(dir)
	return names
}

func (t tree) readlink(name string) (target string) {
	if t.root == nil {
		target, _ = os.Readlink(name)
	} else {
		target, _ = t.root.Readlink("." + name)
	}
	return target
}

// follow is where one of sysfs's links leads, or name itself if it is no link.
func (t tree) follow(name string) string {
	if target := t.readlink(name); target != "" && !path.IsAbs(target) {
		return path.Join(path.Dir(name), target)
	}
	return name
}

// driver names the driver bound to a device.
func (t tree) driver(device string) string {
	if target := t.readlink(device + "/driver"); target != "" {
		return path.Base(target)
	}
	return ""
}
