package render

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"example.com/piezo/internal/text/yamldoc"
)

var errAbsent = errors.New("there is no such file; check the name")

// confine resolves a name, and its links, from a folder of the root. It
// returns the real root, and the file's path below it.
func confine(root, folder, name string) (realRoot, below string, err error) {
	below = filepath.Join(folder, name)
	if filepath.IsAbs(name) || !filepath.IsLocal(below) {
		return "", "", errors.New("the path leaves the repository; keep the file inside it")
	}
	if realRoot, err = filepath.Abs(root); err == nil {
		realRoot, err = filepath.EvalSymlinks(realRoot)
	}
	if err != nil {
		return "", "", plain(err)
	}
	target, err := filepath.EvalSymlinks(filepath.Join(realRoot, below))
	if err != nil {
		return "", "", plain(err)
	}
	if below, err = filepath.Rel(realRoot, target); err != nil || !filepath.IsLocal(below) {
		return "", "", errors.New("a symbolic link leads out of the repository; keep the file inside it")
	}
	if slices.Contains(strings.Split(below, string(filepath.Separator)), ".git") {
		return "", "", errors.New("git's own files are no part of the fleet; name a committed file")
	}
	return realRoot, below, nil
}

func readFile(root, folder, name string) ([]byte, error) {
	root, below, err := confine(root, folder, name)
	if err != nil {
		return nil, err
	}
	data, err := yamldoc.ReadFile(filepath.Join(root, below))
	return data, plain(err)
}

// plain drops the checkout's path from an error: it differs from run to run.
func plain(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errAbsent
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%w; check the file", e.Err)
	}
	return err
}

// localFiles vets what one template has Butane read, since Butane follows
// links out of its folder and reads files of any size.
type localFiles struct {
	root, folder string
	size         int64
}

// resolve returns the name that Butane is to read, below the root.
func (l *localFiles) resolve(name string, tree bool) (string, error) {
	root, below, err := confine(l.root, l.folder, name)
	if err != nil {
		return "", err
	}
	l.root = root
	start := filepath.Join(root, below)
	return below, plain(filepath.Walk(start, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
			return err
		case !tree && !info.Mode().IsRegular():
			return errors.New("it is not a regular file; for a folder, use storage.trees")
		case path != start && info.Name() == ".git":
			return errors.New("the tree holds git's own files; name a folder below it")
		}
		if l.size += info.Size(); l.size > yamldoc.MaxSize {
			return errors.New("the template's local files pass the limit of 16 MiB; give large files a source URL")
		}
		return nil
	}))
}
