package source

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// An unpacker writes a stranger's files below one folder, within the limits.
type unpacker struct {
	root    *os.Root
	budget  budget
	folders map[string]bool
	links   []link // made last, so that nothing is written through one
}

type link struct{ name, target string }

// A budget counts what a fleet has used of the limits.
type budget struct {
	bytes int64
	files int
}

func (b *budget) spend(name string, size int64) error {
	switch b.files++; {
	case size < 0 || size > maxBytes-b.bytes:
		return errTooBig
	case b.files > maxFiles:
		return errTooMany
	case len(name) > maxPath || strings.Count(name, "/") >= maxDepth:
		return invalid("the path %.60q... is past the limit of %d bytes or %d folders; shorten it", name, maxPath, maxDepth)
	case !filepath.IsLocal(name):
		return invalid("the path %q points outside the fleet; pack the fleet with relative paths", name)
	}
	b.bytes += size
	return nil
}

// unpackInto runs fill, and returns the folder that it names.
func unpackInto(dir string, fill func(*unpacker) (string, error)) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	u := &unpacker{root: root, folders: map[string]bool{".": true}}
	sub, err := fill(u)
	if err != nil {
		return "", err
	}
	if err := u.makeLinks(sub); err != nil {
		return "", err
	}
	return filepath.Join(dir, sub), nil
}

func (u *unpacker) folder(name string) error {
	if name = path.Clean(name); u.folders[name] {
		return nil
	}
	if err := u.admit(name, 0); err != nil {
		return err
	}
	u.folders[name] = true
	return clash(name, u.root.Mkdir(name, 0o755))
}

// admit charges for an entry and makes its folder.
func (u *unpacker) admit(name string, size int64) error {
	if err := u.budget.spend(name, size); err != nil {
		return err
	}
	return u.folder(path.Dir(name))
}

// file keeps the executable bit, which Butane's trees copy into a config.
func (u *unpacker) file(name string, executable bool, size int64, content io.Reader) error {
	if err := u.admit(name, size); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if executable {
		mode = 0o755
	}
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return clash(name, err)
	}
	_, err = io.CopyN(file, content, size)
	return errors.Join(err, file.Close())
}

func (u *unpacker) symlink(name, target string) error {
	if err := u.admit(name, int64(len(target))); err != nil {
		return err
	}
	if target == "" || len(target) > maxPath || path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(name), target)) {
		return escapes(name)
	}
	u.links = append(u.links, link{path.Clean(name), target})
	return nil
}

func (u *unpacker) makeLinks(top string) error {
	for _, l := range u.links {
		if err := u.root.Symlink(l.target, l.name); err != nil {
			return clash(l.name, err)
		}
	}
	fleet, err := u.root.OpenRoot(top)
	if err != nil {
		return err
	}
	defer func() { _ = fleet.Close() }()
	// Links that each look harmless can lead outside together.
	for _, l := range u.links {
		if _, err := fleet.Stat(strings.TrimPrefix(l.name, top+"/")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return escapes(l.name)
		}
	}
	return nil
}

func escapes(name string) error {
	return invalid("the link %q points outside the fleet or in a circle; commit the file itself", name)
}

// clash tells an archive's faults from the disk's.
func clash(name string, err error) error {
	switch {
	case errors.Is(err, fs.ErrExist):
		return invalid("the path %q occurs twice; pack each file once", name)
	case errors.Is(err, syscall.ENAMETOOLONG), errors.Is(err, syscall.EINVAL), errors.Is(err, fs.ErrNotExist):
		return invalid("%q cannot be a file's name; rename it", name)
	}
	return err
}
