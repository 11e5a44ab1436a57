package source

import (
	"cmp"
	"errors"
	"os"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"example.com/piezo/internal/text/problem"
)

func (f *Fetcher) folder(src location) (*snapshot, error) {
	dir := src.url.Path
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, problem.Invalidf("no such folder; give --fleet a folder, a git URL or a .tar.gz")
	}
	snap := &snapshot{Checkout: Checkout{Dir: dir, Source: src.name}}
	var commit *object.Commit
	w, err := openWorkTree(dir)
	if err == nil {
		commit = w.cleanCommit()
	}
	switch {
	case f.keyring == nil && commit != nil:
		snap.Commit = commit.Hash.String()
	case f.keyring != nil && commit == nil:
		return nil, problem.Unsafef("the folder is not a clean git checkout, and --trust-key requires a signed commit; commit with git commit -S")
	case f.keyring != nil:
		// Read the commit and not the folder, where ignored files are unsigned.
		src.subdir = w.subdir
		return f.updateCache(src, func(old *snapshot) (*snapshot, error) { return f.localCommit(w.Repository, commit.Hash, src, old) })
	}
	return snap, nil
}

// localGit reads a file:// URL without the git program.
func (f *Fetcher) localGit(src location, old *snapshot) (*snapshot, error) {
	repo, err := openRepository(src.url.Path)
	if errors.Is(err, git.ErrRepositoryNotExists) {
		return nil, notFoundError("no such repository; check the path, or remove file:// for a plain folder")
	} else if err != nil {
		return nil, err
	}
	ref := cmp.Or(src.ref, "HEAD")
	hash, err := repo.ResolveRevision(plumbing.Revision(ref))
	if err != nil || src.pinned() && *hash != src.pin() {
		return nil, noRef(ref)
	}
	return f.localCommit(repo, *hash, src, old)
}

func (f *Fetcher) localCommit(repo *git.Repository, hash plumbing.Hash, src location, old *snapshot) (*snapshot, error) {
	if old != nil && old.version == hash.String() {
		return old, nil
	}
	return f.unpack(src, hash.String(), func(snap *snapshot, u *unpacker) (string, error) {
		return ".", f.verifyAndExport(repo.Storer, hash, src, snap, u)
	})
}
