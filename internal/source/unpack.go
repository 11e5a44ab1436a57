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

	"example.com/piezo/internal/text/problem"
)

// An unpacker writes untrusted files below one folder, within the limits.
type unpacker struct {
	root    *os.Root
	usage   usage
	folders map[string]bool
	links   []link // made last, so that nothing is written through one
}

type link struct{ name, target string }

// usage counts what a fleet has used of the limits.
type usage struct {
	bytes int64
	files int
}

func (u *usage) add(name string, size int64) error {
	switch u.files++; {
	case size < 0 || size > maxBytes-u.bytes:
		return errTooBig
	case u.files > maxFiles:
		return errTooManyFiles
	case len(name) > maxPath || strings.Count(name, "/") >= maxDepth:
		return problem.Invalidf("the path %.60q... exceeds the limit of %d bytes or %d folders; shorten it", name, maxPath, maxDepth)
	case !filepath.IsLocal(name):
		return problem.Invalidf("the path %q points outside the fleet; pack the fleet with relative paths", name)
	}
	u.bytes += size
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
	if err := u.reserve(name, 0); err != nil {
		return err
	}
	u.folders[name] = true
	return nameError(name, u.root.Mkdir(name, 0o755))
}

// reserve counts an entry against the limits and creates its parent folder.
func (u *unpacker) reserve(name string, size int64) error {
	if err := u.usage.add(name, size); err != nil {
		return err
	}
	return u.folder(path.Dir(name))
}

// file keeps the executable bit, which Butane's trees copy into a config.
func (u *unpacker) file(name string, executable bool, size int64, content io.Reader) error {
	if err := u.reserve(name, size); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if executable {
		mode = 0o755
	}
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nameError(name, err)
	}
	_, err = io.CopyN(file, content, size)
	return errors.Join(err, file.Close())
}

func (u *unpacker) symlink(name, target string) error {
	if err := u.reserve(name, int64(len(target))); err != nil {
		return err
	}
	if !localTarget(name, target) {
		return linkError(name)
	}
	u.links = append(u.links, link{path.Clean(name), target})
	return nil
}

func (u *unpacker) makeLinks(top string) error {
	for _, l := range u.links {
		if err := u.root.Symlink(l.target, l.name); err != nil {
			return nameError(l.name, err)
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
			return linkError(l.name)
		}
	}
	return nil
}

func linkError(name string) error {
	return problem.Invalidf("the link %q points outside the fleet or forms a loop; commit the file itself instead of a link", name)
}

// nameError explains errors that a file's name causes. It returns other errors unchanged.
func nameError(name string, err error) error {
	switch {
	case errors.Is(err, fs.ErrExist):
		return problem.Invalidf("the path %q occurs twice; pack each file once", name)
	case errors.Is(err, syscall.ENAMETOOLONG), errors.Is(err, syscall.EINVAL), errors.Is(err, fs.ErrNotExist):
		return problem.Invalidf("%q is not a valid file name; rename it", name)
	}
	return err
}
