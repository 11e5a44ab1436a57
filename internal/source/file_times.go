package source

import (
	"io/fs"
	"os"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// FileTimes returns when each of these files of a local folder last changed. A checkout
// gives every file a new modification time, so for a file that is as it was committed,
// the time of that commit is used if it is earlier.
func FileTimes(dir string, names []string) map[string]time.Time {
	times, files := map[string]time.Time{}, os.DirFS(dir)
	for _, name := range names {
		if info, err := fs.Stat(files, name); err == nil && info.Mode().IsRegular() {
			times[name] = info.ModTime()
		}
	}
	w, err := openWorkTree(dir)
	if err != nil {
		return times
	}
	unchanged := map[string]plumbing.Hash{} // in all the commits seen so far
	for name := range times {
		if data, err := fs.ReadFile(files, name); err == nil {
			unchanged[name] = plumbing.ComputeHash(plumbing.BlobObject, data)
		}
	}
	// The loop also ends at the first commit, and at the edge of a shallow clone.
	for commit, err := w.commit("HEAD"); err == nil && len(unchanged) > 0; commit, err = commit.Parent(0) {
		var tree *object.Tree
		if tree, err = folderTree(commit, w.subdir); err != nil {
			break
		}
		for name, hash := range unchanged {
			if entry, err := tree.FindEntry(name); err != nil || entry.Hash != hash {
				delete(unchanged, name)
			} else if commit.Author.When.Before(times[name]) {
				times[name] = commit.Author.When
			}
		}
	}
	return times
}
