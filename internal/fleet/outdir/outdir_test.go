package outdir

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || name == checksumFile {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	})
	must(t, err)
	return files
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWriteRemovesOnlyItsOwn(t *testing.T) {
	dir := t.TempDir()
	_, err := Write(dir, map[string][]byte{"config": {'1'}, "net/stale": {'1'}, "net/edited": {'1'}, "gone/stale": {'1'}})
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "net/edited"), []byte("mine"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "net/foreign"), []byte("mine"), 0o600))
	must(t, os.Chmod(filepath.Join(dir, "config"), 0o644))

	edited, err := Write(dir, map[string][]byte{"config": {'2'}})
	must(t, err)
	want := map[string]string{"config": "2", "net/edited": "mine", "net/foreign": "mine"}
	if got := contents(t, dir); !maps.Equal(got, want) || !slices.Equal(edited, []string{"net/edited"}) {
		t.Errorf("got %v, edited %v", got, edited)
	}
	if _, err := os.Stat(filepath.Join(dir, "gone")); err == nil {
		t.Error("an emptied folder is left")
	}
	if info, err := os.Stat(filepath.Join(dir, "config")); err != nil || info.Mode() != 0o600 {
		t.Errorf("config is not private: %v, %v", info, err)
	}
}

func TestFailedWriteChangesNothing(t *testing.T) {
	for name, obstruct := range map[string]func(dir, outside string) error{
		"a file for a folder": func(dir, _ string) error { return os.WriteFile(filepath.Join(dir, "net"), nil, 0o600) },
		"a folder for a file": func(dir, _ string) error { return os.MkdirAll(filepath.Join(dir, "net/new"), 0o700) },
		"a link that leaves":  func(dir, outside string) error { return os.Symlink(outside, filepath.Join(dir, "net")) },
	} {
		t.Run(name, func(t *testing.T) {
			dir, outside := t.TempDir(), t.TempDir()
			_, err := Write(dir, map[string][]byte{"config": {'1'}})
			must(t, err)
			must(t, obstruct(dir, outside))
			before := contents(t, dir)
			if _, err := Write(dir, map[string][]byte{"config": {'2'}, "net/new": {'2'}}); err == nil {
				t.Error("no error")
			}
			if after := contents(t, dir); !maps.Equal(before, after) || len(contents(t, outside)) > 0 {
				t.Errorf("files went from %v to %v", before, after)
			}
		})
	}
}
