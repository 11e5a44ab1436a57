package source

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

const embeddedIndex = "sources.json"

// An embeddedSource is one entry of the index. Its position names its folder.
type embeddedSource struct {
	Source string `json:"source"`
	Commit string `json:"commit,omitempty"`
	Absent bool   `json:"absent,omitempty"` // an optional include that did not exist
}

// Save copies the fleet and its includes into dir, for [Options.Embedded].
func (s *Set) Save(dir string) error {
	snaps := s.all()
	var index []embeddedSource
	for i, raw := range slices.Sorted(maps.Keys(snaps)) {
		snap := snaps[raw].snap
		if snap == nil {
			index = append(index, embeddedSource{Source: Redact(raw), Absent: true})
			continue
		}
		index = append(index, embeddedSource{Source: snap.Source, Commit: snap.Commit})
		if err := copyFolder(snap.Checkout, filepath.Join(dir, strconv.Itoa(i))); err != nil {
			return err
		}
	}
	data, _ := json.Marshal(index) // strings and booleans cannot fail
	return os.WriteFile(filepath.Join(dir, embeddedIndex), data, 0o644)
}

// copyFolder leaves out git's own files, those that it ignores, and the copy itself if it lies inside.
func copyFolder(from Checkout, to string) error {
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	self, err := os.Stat(filepath.Dir(to))
	if err != nil {
		return err
	}
	ignored := func(string, bool) bool { return false }
	if !from.Fetched {
		view, err := newGitView(from.Dir)
		if err != nil {
			return err
		}
		ignored = view.ignores
	}
	files := os.DirFS(from.Dir)
	_, err = unpackInto(to, func(u *unpacker) (string, error) {
		return ".", fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			info, err := entry.Info()
			switch {
			case err != nil:
				return err
			case entry.IsDir() && (entry.Name() == ".git" || os.SameFile(info, self) || ignored(name, true)):
				return fs.SkipDir
			case !entry.IsDir() && ignored(name, false):
				return nil
			case entry.IsDir():
				return u.folder(name)
			case entry.Type() == fs.ModeSymlink:
				target, err := fs.ReadLink(files, name)
				if err != nil {
					return err
				}
				return u.symlink(name, target)
			case !entry.Type().IsRegular():
				return nil
			}
			file, err := files.Open(name)
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
			return u.file(name, info.Mode()&0o100 != 0, info.Size(), file)
		})
	})
	return err
}

func readEmbedded(dir string) (map[string]*snapshot, error) {
	if dir == "" {
		return nil, nil
	}
	var index []embeddedSource
	data, err := os.ReadFile(filepath.Join(dir, embeddedIndex))
	if err == nil {
		err = json.Unmarshal(data, &index)
	}
	if err != nil {
		return nil, fmt.Errorf("--embedded: %w; create the boot media again", err)
	}
	snaps := map[string]*snapshot{}
	for i, e := range index {
		snap := &snapshot{Checkout: Checkout{Dir: filepath.Join(dir, strconv.Itoa(i)), Source: e.Source, Commit: e.Commit, Fetched: true}}
		if e.Absent {
			snap.refusal = notFoundError("it did not exist when the boot media were made")
		}
		snaps[e.Source] = snap
	}
	return snaps, nil
}
