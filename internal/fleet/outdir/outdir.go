// Package outdir keeps a folder in step with a set of generated files, without
// touching anything else that a person has put there.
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

// ledgerFile lists what the last Write made, as sha256sum would. It is how a stale
// file is told from somebody else's.
const ledgerFile = ".piezo-files"

// Write puts files, named with slashes, below dir for the owner's eyes only,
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

	earlier, err := root.ReadFile(ledgerFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ledger []byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		ledger = fmt.Appendf(ledger, "%s  %s\n", digest(files[name]), name)
	}
	files = maps.Clone(files)
	files[ledgerFile] = ledger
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

// replace writes every file aside before it moves any into place, so that a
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
			return fmt.Errorf("%s is a folder; move it away", name)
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
