package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/object"

	"example.com/piezo/internal/text/problem"
)

// OpenAt returns the folder dir as it was at a revision of its git repository.
// If the folder did not exist then, the error is fs.ErrNotExist.
func (f *Fetcher) OpenAt(ctx context.Context, dir, revision string) (*Set, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	src, w, err := openHistory(dir)
	if err != nil {
		return nil, err
	}
	commit, err := w.commit(revision)
	if err != nil {
		return nil, err
	}
	var incomplete error // matters only if files are still missing afterwards
	if w.partial() {
		incomplete = w.fetchMissing(ctx, commit.Hash)
		// go-git lists the packs only once.
		if src, w, err = openHistory(dir); err != nil {
			return nil, err
		}
		if commit, err = w.CommitObject(commit.Hash); err != nil {
			return nil, err
		}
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
		return nil, withSource(src.name, cmp.Or(incomplete, err))
	}
	snap.Commit, snap.Fetched = commit.Hash.String(), false
	return f.newSet(src, snap), nil
}

// SplitRange returns the two revisions that git diff compares for REV, A..B or
// A...B, in the repository around dir. An empty to means the working tree.
func SplitRange(dir, revisions string) (from, to string, err error) {
	a, b, sinceFork := strings.Cut(revisions, "...")
	if !sinceFork {
		a, b, _ = strings.Cut(revisions, "..")
		return cmp.Or(a, "HEAD"), b, nil
	}
	_, w, err := openHistory(dir)
	if err != nil {
		return "", "", err
	}
	var ends [2]*object.Commit
	for i, revision := range []string{a, b} {
		if ends[i], err = w.commit(cmp.Or(revision, "HEAD")); err != nil {
			return "", "", err
		}
	}
	base := w.mergeBase(ends[0].Hash, ends[1].Hash)
	if base == nil {
		return "", "", problem.Invalidf("the two sides of %q have no common commit in this clone; in a shallow clone, run git fetch --unshallow", revisions)
	}
	return base.Hash.String(), b, nil
}

func openHistory(dir string) (location, *workTree, error) {
	src, err := parseLocation(dir)
	if err != nil || src.kind != folder {
		return src, nil, problem.Invalidf("%s is not a folder; clone the fleet and run this in the clone", src.name)
	}
	w, err := openWorkTree(src.url.Path)
	if errors.Is(err, git.ErrRepositoryNotExists) {
		return src, nil, problem.Invalidf("%s is not in a git repository; run git init and commit the fleet", src.name)
	} else if err != nil {
		return src, nil, problem.Invalidf("%s: cannot read its git repository: %v; use a clone in git's default format", src.name, err)
	}
	return src, w, nil
}

func (w *workTree) commit(revision string) (*object.Commit, error) {
	// go-git ignores the parts of these forms that it does not know, and answers with another commit.
	if !strings.Contains(revision, "@{") && !strings.Contains(revision, ":") {
		if hash, err := w.ResolveRevision(plumbing.Revision(revision)); err == nil {
			return w.CommitObject(*hash)
		}
	}
	return nil, problem.Invalidf("the repository has no revision %q; check the name, and in a shallow clone fetch it first", revision)
}

// mergeBase returns the newest common ancestor, or nil. go-git's own fails in a shallow clone.
func (w *workTree) mergeBase(a, b plumbing.Hash) (base *object.Commit) {
	ofA, common := w.ancestors(a), w.ancestors(b)
	older := map[plumbing.Hash]bool{}
	for hash, commit := range common {
		if ofA[hash] == nil {
			delete(common, hash)
			continue
		}
		for _, parent := range commit.ParentHashes {
			older[parent] = true
		}
	}
	for hash, commit := range common {
		if !older[hash] && (base == nil || cmp.Or(commit.Committer.When.Compare(base.Committer.When), bytes.Compare(hash[:], base.Hash[:])) > 0) {
			base = commit
		}
	}
	return base
}

// ancestors returns a commit and as much of its history as the clone has.
func (w *workTree) ancestors(tip plumbing.Hash) map[plumbing.Hash]*object.Commit {
	found := map[plumbing.Hash]*object.Commit{}
	for queue := []plumbing.Hash{tip}; len(queue) > 0; queue = queue[1:] {
		if found[queue[0]] != nil {
			continue
		}
		if commit, err := w.CommitObject(queue[0]); err == nil {
			found[commit.Hash] = commit
			queue = append(queue, commit.ParentHashes...)
		}
	}
	return found
}

// partial reports whether the clone was made with --filter, and so may lack the files of other commits.
func (w *workTree) partial() bool {
	c, err := w.Config()
	return err == nil && slices.ContainsFunc(c.Raw.Section("remote").Subsections, func(remote *config.Subsection) bool {
		return remote.HasOption("promisor")
	})
}

// fetchMissing has git complete a commit, since only git knows the clone's
// credentials. A diff against the empty tree fetches all files in one request.
func (w *workTree) fetchMissing(ctx context.Context, commit plumbing.Hash) error {
	emptyTree := plumbing.ComputeHash(plumbing.TreeObject, nil)
	cmd := exec.CommandContext(ctx, "git", "-C", w.top, "diff", "--shortstat", "--no-ext-diff", "--no-textconv", emptyTree.String(), commit.String())
	cmd.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0")
	// git's own message is left out, because it may quote a URL with a token.
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("this partial clone lacks files of commit %.12s, and git cannot fetch them (%v); check that git fetch works, or clone without --filter", commit, err)
	}
	return nil
}
