package source

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

func (f *Fetcher) folder(src location) (*snapshot, error) {
	dir := src.url.Path
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, invalid("no such folder; give --fleet a folder, a git URL or a .tar.gz")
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
		return nil, untrusted("the folder is not a clean git checkout, and --trust-key requires a signed commit; commit with git commit -S")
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
	ref := src.ref
	if ref == "" {
		ref = "HEAD"
	}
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

// OpenAt returns the folder dir as it was at a revision of its git repository.
// If the folder did not exist then, the error is fs.ErrNotExist.
func (f *Fetcher) OpenAt(_ context.Context, dir, revision string) (*Set, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	src, err := parseLocation(dir)
	if err != nil || src.kind != folder {
		return nil, invalid("%s is not a folder; clone the fleet and run this in the clone", src.name)
	}
	w, err := openWorkTree(src.url.Path)
	if errors.Is(err, git.ErrRepositoryNotExists) {
		return nil, invalid("%s is not in a git repository; run git init and commit the fleet", src.name)
	} else if err != nil {
		return nil, invalid("%s: cannot read its git repository: %v; use a clone in git's default format", src.name, err)
	}
	commit, err := w.commit(revision)
	if err != nil {
		return nil, invalid("the repository has no revision %q; check the name, and in a shallow clone fetch it first", revision)
	}
	exportFolder := func(top, fleet string) (*snapshot, error) {
		snap, err := f.unpack(src, "", func(_ *snapshot, u *unpacker) (string, error) {
			_, err := export(w.Storer, commit, top, u)
			if err == nil && !u.folders[fleet] {
				err = notFoundError("")
			}
			return ".", err
		})
		if err != nil {
			return nil, err
		}
		snap.Dir = filepath.Join(snap.Dir, fleet)
		return snap, snap.refusal
	}
	// The fleet may include folders beside it, so take the whole repository if it fits.
	snap, err := exportFolder(".", w.subdir)
	if err != nil && w.subdir != "." {
		snap, err = exportFolder(w.subdir, ".")
	}
	if err != nil {
		return nil, withSource(src.name, err)
	}
	snap.Commit, snap.Fetched = commit.Hash.String(), false
	return f.newSet(src, snap), nil
}
