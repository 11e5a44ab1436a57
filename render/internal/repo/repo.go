// Package repo reads the files that a fleet names, and keeps every path and
// symbolic link inside the fleet's repository. Start with [Folder].
package repo

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"example.com/piezo/internal/text/yamldoc"
)

// ErrNotExist means that a named file is missing.
var ErrNotExist = errors.New("there is no such file; check the name")

// ErrLFSPointer means that git has only a pointer to the file.
var ErrLFSPointer = errors.New("it is a Git LFS pointer, and machines do not fetch from Git LFS; commit the file itself, or give it a source URL")

// IsLFSPointer reports whether a file that starts with head stands for one in Git LFS.
func IsLFSPointer(head []byte) bool {
	return bytes.HasPrefix(head, []byte("version https://git-lfs.github.com/spec/")) && bytes.Contains(head, []byte("\noid sha256:"))
}

// A Folder is where relative names start. Path is relative to the repository's Root.
type Folder struct{ Root, Path string }

// Resolve follows a name's symbolic links. It returns the repository's real
// path, and the file's path relative to that.
func (f Folder) Resolve(name string) (root, relative string, err error) {
	relative = filepath.Join(f.Path, name)
	if filepath.IsAbs(name) || !filepath.IsLocal(relative) {
		return "", "", errors.New("the path leaves the repository; keep the file inside it")
	}
	if root, err = filepath.Abs(f.Root); err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return "", "", WithoutPath(err)
	}
	target, err := filepath.EvalSymlinks(filepath.Join(root, relative))
	if err != nil {
		return "", "", WithoutPath(err)
	}
	if relative, err = filepath.Rel(root, target); err != nil || !filepath.IsLocal(relative) {
		return "", "", errors.New("a symbolic link leads out of the repository; keep the file inside it")
	}
	if slices.Contains(strings.Split(relative, string(filepath.Separator)), ".git") {
		return "", "", errors.New("files inside .git are not part of the fleet; name a committed file")
	}
	return root, relative, nil
}

// Read returns the contents of a file.
func (f Folder) Read(name string) ([]byte, error) {
	root, relative, err := f.Resolve(name)
	if err != nil {
		return nil, err
	}
	data, err := yamldoc.ReadFile(filepath.Join(root, relative))
	if IsLFSPointer(data) {
		return nil, ErrLFSPointer
	}
	return data, WithoutPath(err)
}

// WithoutPath removes the checkout's path from an error, since it differs from run to run.
func WithoutPath(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNotExist
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%w; check the file", e.Err)
	}
	return err
}
