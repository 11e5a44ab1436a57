package source

import (
	"io"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"example.com/piezo/internal/text/problem"
)

// export writes the files of a commit's folder, and returns warnings.
func export(objects storer.EncodedObjectStorer, commit *object.Commit, subdir string, u *unpacker) (warnings []string, err error) {
	tree, err := folderTree(commit, subdir)
	if err != nil {
		return nil, err
	}
	// A few small trees that repeat each other can expand to billions of files,
	// so count before writing any.
	var count usage
	err = walk(objects, tree.Hash, "", func(name string, entry object.TreeEntry) error {
		if !entry.Mode.IsFile() {
			return count.add(name, 0)
		}
		blob, err := objects.EncodedObject(plumbing.BlobObject, entry.Hash)
		if err != nil {
			return err
		}
		return count.add(name, blob.Size())
	})
	if err != nil {
		return nil, err
	}

	err = walk(objects, tree.Hash, "", func(name string, entry object.TreeEntry) error {
		switch {
		case entry.Mode == filemode.Dir:
			return u.folder(name)
		case entry.Mode != filemode.Submodule:
			return exportFile(objects, name, entry, u)
		}
		p := submoduleProblem(name)
		if !p.Warning {
			return p
		}
		warnings = append(warnings, p.Message)
		return nil
	})
	return warnings, err
}

func folderTree(commit *object.Commit, subdir string) (*object.Tree, error) {
	tree, err := commit.Tree()
	if err != nil || subdir == "." {
		return tree, err
	}
	if tree, err = tree.Tree(subdir); err != nil {
		return nil, notFound("commit %.12s has no folder %s; check its name", commit.Hash, subdir)
	}
	return tree, nil
}

func walk(objects storer.EncodedObjectStorer, hash plumbing.Hash, dir string, visit func(string, object.TreeEntry) error) error {
	tree, err := object.GetTree(objects, hash)
	if err != nil {
		return err
	}
	for _, entry := range tree.Entries {
		if strings.Contains(entry.Name, "/") || slices.Contains([]string{"", ".", "..", ".git"}, strings.ToLower(entry.Name)) {
			return problem.Invalidf("the commit has a file named %q, which points outside its folder; remove it", entry.Name)
		}
		name := path.Join(dir, entry.Name)
		err := visit(name, entry)
		if err == nil && entry.Mode == filemode.Dir {
			err = walk(objects, entry.Hash, name, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func exportFile(objects storer.EncodedObjectStorer, name string, entry object.TreeEntry, u *unpacker) error {
	blob, err := objects.EncodedObject(plumbing.BlobObject, entry.Hash)
	if err != nil {
		return err
	}
	content, err := blob.Reader()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	if entry.Mode != filemode.Symlink {
		return u.file(name, entry.Mode == filemode.Executable, blob.Size(), content)
	}
	target, err := io.ReadAll(io.LimitReader(content, maxPath+1))
	if err != nil {
		return err
	}
	return u.symlink(name, string(target))
}
