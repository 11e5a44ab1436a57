package source

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// openRepository opens a checkout's top folder or a bare repository. Unlike
// git.PlainOpen, it accepts what CI systems create: shared objects and sparse checkouts.
func openRepository(top string) (*git.Repository, error) {
	own, common := gitFolders(top)
	files := dotgit.NewRepositoryFilesystem(osfs.New(own), osfs.New(common))
	return git.Open(newGitStore(files, common), regularFiles{osfs.New(top)})
}

// gitFolders returns where git keeps a checkout's own files, and those that linked checkouts share.
func gitFolders(top string) (own, common string) {
	own = filepath.Join(top, ".git")
	if _, err := os.Stat(own); err != nil {
		own = top
	}
	own = readGitPath(own, "gitdir:", own)
	return own, readGitPath(filepath.Join(own, "commondir"), "", own)
}

// readGitPath returns the folder that one of git's files points to, or fallback if there is no such file.
func readGitPath(file, prefix, fallback string) string {
	data, err := os.ReadFile(file)
	if err != nil {
		return fallback
	}
	dir := strings.TrimSpace(strings.TrimPrefix(string(data), prefix))
	if filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(filepath.Dir(file), dir)
}

// A workTree is the git checkout around a fleet's folder.
type workTree struct {
	*git.Repository
	top    string
	subdir string // the fleet's folder within it
}

func openWorkTree(dir string) (*workTree, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	for top := dir; ; top = filepath.Dir(top) {
		if _, err := os.Stat(filepath.Join(top, ".git")); err == nil {
			repo, err := openRepository(top)
			subdir, _ := filepath.Rel(top, dir) // both are absolute
			return &workTree{repo, top, subdir}, err
		}
		if top == filepath.Dir(top) {
			return nil, git.ErrRepositoryNotExists
		}
	}
}

// cleanCommit returns HEAD if the fleet's folder is in it and nothing has changed since.
func (w *workTree) cleanCommit() *object.Commit {
	commit, err := w.commit("HEAD")
	if err != nil {
		return nil
	}
	if _, err := folderTree(commit, w.subdir); err != nil {
		return nil
	}
	files, err := w.Worktree()
	if err != nil {
		return nil
	}
	// By itself, go-git reads only the .gitignore files.
	if files.Excludes, err = w.ignorePatterns(); err != nil {
		return nil
	}
	if status, err := files.Status(); err != nil || !status.IsClean() {
		return nil
	}
	return commit
}
