// Package outdir writes generated files to a folder and removes stale ones,
// without touching any other file there. Start with [Write].
package outdir

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// checksumFile lists the files of the last Write, in the format of sha256sum.
// Only files that it lists are ever removed.
const checksumFile = ".piezo-files"

// Write puts files, named with slashes, below dir readable only by the owner,
// and removes what an earlier Write made and this one does not. It returns the
// stale files that it left because they have been edited since.
func Write(dir string, files map[string][]byte) (edited []string, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close() //nolint:errcheck // nothing is written through it

	earlier, err := root.ReadFile(checksumFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var checksums []byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		checksums = fmt.Appendf(checksums, "%s  %s\n", digest(files[name]), name)
	}
	files = maps.Clone(files)
	files[checksumFile] = checksums
	if err := replace(root, files); err != nil {
		return nil, err
	}

	for line := range strings.Lines(string(earlier)) {
		sum, name, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "  ")
		if _, current := files[name]; current {
			continue
		}
		switch data, err := root.ReadFile(name); {
		case err != nil: // already gone
		case digest(data) != sum:
			edited = append(edited, name)
		default:
			if err := root.Remove(name); err != nil {
				return edited, err
			}
			_ = root.Remove(path.Dir(name)) // succeeds only for a folder left empty
		}
	}
	return edited, nil
}

// replace writes every file to a temporary folder before it moves any into place, so that a
// full disk or a name that is taken leaves the folder's files as they were.
func replace(root *os.Root, files map[string][]byte) error {
	stage := ".piezo-" + rand.Text()
	if err := root.Mkdir(stage, 0o700); err != nil {
		return err
	}
	defer root.RemoveAll(stage) //nolint:errcheck // empty after a success

	names := slices.Sorted(maps.Keys(files))
	staged := func(i int) string { return fmt.Sprint(stage, "/", i) }
	for i, name := range names {
		info, err := root.Lstat(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err == nil && info.IsDir() {
			return fmt.Errorf("cannot write %s because it is a folder; move or delete it", name)
		}
		if err := root.WriteFile(staged(i), files[name], 0o600); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
	}
	for i, name := range names {
		if err := root.Rename(staged(i), name); err != nil {
			return err
		}
	}
	return nil
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
