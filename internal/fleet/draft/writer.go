package draft

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// A writer stops at its first error, and lists what it created so that it can be removed.
type writer struct {
	dir              string
	created, written []string
	err              error
}

func (w *writer) mkdir(dir string) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		if w.mkdir(filepath.Dir(dir)); w.err != nil {
			return
		}
		if w.err = os.Mkdir(dir, 0o777); w.err == nil {
			w.created = append(w.created, dir)
		}
	}
}

func (w *writer) create(file File) {
	path := filepath.Join(w.dir, file.Path)
	if w.err == nil {
		w.mkdir(filepath.Dir(path))
	}
	if w.err != nil {
		return
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if w.err = err; err == nil {
		w.created, w.written = append(w.created, path), append(w.written, file.Path)
		_, err = out.Write(file.Data)
		w.err = errors.Join(err, out.Close())
	}
}

// replace goes through a rename, so that a full disk cannot cut the old file short.
func (w *writer) replace(file File) {
	path, err := filepath.EvalSymlinks(filepath.Join(w.dir, file.Path))
	if err != nil {
		w.create(file)
		return
	}
	if w.err == nil {
		w.err = renameio.WriteFile(path, file.Data, 0o666, renameio.WithTempDir(filepath.Dir(path)))
	}
	w.written = append(w.written, file.Path)
}
