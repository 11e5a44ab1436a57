package source

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// A gitStore reads a local repository. It also reads the objects that a clone made
// with --shared or --reference borrows. go-git would reload the other repository's
// pack index for every such object, and does not find one by a short hash.
type gitStore struct {
	*filesystem.Storage
	all   []*filesystem.Storage // the repository itself, then those that it borrows from
	cache cache.Object
}

func newGitStore(files billy.Filesystem, gitDir string) *gitStore {
	s := &gitStore{cache: cache.NewObjectLRU(8 * cache.MiByte)}
	options := filesystem.Options{LargeObjectThreshold: maxListing}
	s.Storage = filesystem.NewStorageWithOptions(files, s.cache, options)
	s.all = append(s.all, s.Storage)
	for _, dir := range borrowedFolders(filepath.Join(gitDir, "objects")) {
		s.all = append(s.all, filesystem.NewStorageWithOptions(osfs.New(filepath.Dir(dir)), s.cache, options))
	}
	return s
}

// borrowedFolders follows the "alternates" files from one folder of objects to the others.
func borrowedFolders(objects string) []string {
	const limit = 64 // links can give one folder endless names
	dirs := []string{objects}
	for i := 0; i < min(len(dirs), limit); i++ {
		list, _ := os.ReadFile(filepath.Join(dirs[i], "info", "alternates")) // most repositories have none
		for line := range strings.Lines(string(list)) {
			dir := filepath.Clean(strings.TrimSpace(line))
			if !filepath.IsAbs(dir) {
				dir = filepath.Join(dirs[i], dir)
			}
			if !strings.HasPrefix(line, "#") && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs[1:]
}

func (s *gitStore) EncodedObject(kind plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	// go-git opens the object's file before it looks in the cache.
	if object, ok := s.cache.Get(hash); ok && object.Type() == kind {
		return object, nil
	}
	for _, store := range s.all {
		if object, err := store.EncodedObject(kind, hash); !errors.Is(err, plumbing.ErrObjectNotFound) {
			return object, err
		}
	}
	return nil, plumbing.ErrObjectNotFound
}

func (s *gitStore) HashesWithPrefix(prefix []byte) (hashes []plumbing.Hash, err error) {
	for _, store := range s.all {
		found, err := store.HashesWithPrefix(prefix)
		if err != nil {
			return nil, err
		}
		hashes = append(hashes, found...)
	}
	return hashes, nil
}

// Config hides the extensions that go-git refuses but that do not matter to a reader.
func (s *gitStore) Config() (*config.Config, error) {
	c, err := s.Storage.Config()
	if err == nil {
		for _, name := range []string{"worktreeConfig", "partialClone", "preciousObjects", "relativeWorktrees"} {
			c.Raw.Section("extensions").RemoveOption(name)
		}
	}
	return c, err
}
