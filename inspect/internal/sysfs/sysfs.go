// Package sysfs reads the small text files of /sys, /proc and /run, on this
// machine or in a copy of one. Start with [Tree].
package sysfs

import (
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// maxFileSize limits each read. The largest real file is a long mount table.
const maxFileSize = 16 << 20

// A Tree reads a machine's files by absolute name. The zero value reads this machine.
type Tree struct {
	Copy *os.Root // a folder with a copy of the files; links cannot leave it
}

func (t Tree) open(name string) (*os.File, error) {
	if t.Copy == nil {
		return os.Open(name)
	}
	return t.Copy.OpenFile("."+name, os.O_RDONLY|unix.O_NONBLOCK, 0) // do not hang on a FIFO
}

// Read returns a file's contents.
func (t Tree) Read(name string) (string, error) {
	f, err := t.open(name)
	if err != nil {
		return "", err
	}
	defer f.Close() //nolint:errcheck // only read
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize))
	return string(data), err
}

// Attr returns an attribute without outer spaces, or "" if it cannot be read.
func (t Tree) Attr(name string) string {
	s, _ := t.Read(name)
	return strings.TrimSpace(s)
}

// Number returns a decimal attribute, or 0.
func (t Tree) Number(name string) uint64 {
	n, _ := strconv.ParseUint(t.Attr(name), 10, 63)
	return n
}

// Flag is nil unless the attribute says 0 or 1.
func (t Tree) Flag(name string) *bool {
	value, err := strconv.ParseBool(t.Attr(name))
	if err != nil {
		return nil
	}
	return &value
}

// Stat returns the reason why a file cannot be reached, or nil.
func (t Tree) Stat(name string) error {
	if t.Copy == nil {
		return unix.Access(name, unix.F_OK)
	}
	_, err := t.Copy.Stat("." + name)
	return err
}

// Exists reports whether a file can be reached.
func (t Tree) Exists(name string) bool { return t.Stat(name) == nil }

// List returns the sorted names in a folder.
func (t Tree) List(dir string) ([]string, error) {
	f, err := t.open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // only read
	names, err := f.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

// Names lists a folder that need not exist.
func (t Tree) Names(dir string) []string {
	names, _ := t.List(dir)
	return names
}

// Readlink returns a link's target, or "".
func (t Tree) Readlink(name string) (target string) {
	if t.Copy == nil {
		target, _ = os.Readlink(name)
	} else {
		target, _ = t.Copy.Readlink("." + name)
	}
	return target
}

// Follow returns the target of a relative link, or name itself if it is not one.
func (t Tree) Follow(name string) string {
	if target := t.Readlink(name); target != "" && !path.IsAbs(target) {
		return path.Join(path.Dir(name), target)
	}
	return name
}

// Driver names the driver bound to a device.
func (t Tree) Driver(device string) string {
	if target := t.Readlink(device + "/driver"); target != "" {
		return path.Base(target)
	}
	return ""
}
