package butane

import (
	"errors"
	"io/fs"
	"path/filepath"

	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render/internal/repo"
)

// localFiles checks the files that one template asks Butane to read. Butane
// itself follows links out of its folder, and reads files of any size.
type localFiles struct {
	folder repo.Folder
	size   int64 // of all files so far
}

// resolve returns the name to give Butane, relative to the repository's root.
func (l *localFiles) resolve(name string, isTree bool) (string, error) {
	root, relative, err := l.folder.Resolve(name)
	if err != nil {
		return "", err
	}
	l.folder.Root = root
	start := filepath.Join(root, relative)
	return relative, repo.WithoutPath(filepath.Walk(start, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
			return err
		case !isTree && !info.Mode().IsRegular():
			return errors.New("it is not a regular file; for a folder, use storage.trees")
		case path != start && info.Name() == ".git":
			return errors.New("the tree contains .git; name a subfolder instead")
		}
		if l.size += info.Size(); l.size > yamldoc.MaxSize {
			return errors.New("the template's local files exceed the limit of 16 MiB; give large files a source URL")
		}
		return nil
	}))
}
