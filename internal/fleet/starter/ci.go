package starter

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"

	"example.com/piezo/internal/text/problem"
)

// The values of [Options.CI].
const (
	AutoCI = "auto" // GitLab if the repository appears to be there, otherwise GitHub
	GitHub = "github"
	GitLab = "gitlab"
	NoCI   = "none"
)

const gitLabMainFile = ".gitlab-ci.yml"

// A workflow is the CI configuration for one fleet. CI systems read it only from
// the top of the repository, which can be above the fleet's folder.
type workflow struct {
	System string // GitHub or GitLab
	File   string // relative to the top of the repository
	Folder string // the fleet's folder, relative to the top of the repository
	Job    string // a name that other fleets in the repository do not use
	path   string // File, relative to the fleet's folder
}

// NeedsInclude reports whether the user must add File to an existing .gitlab-ci.yml.
func (w *workflow) NeedsInclude() bool { return w.System == GitLab && w.File != gitLabMainFile }

func newWorkflow(system, dir, fleetName string) (*workflow, error) {
	top, folder, err := locateInRepository(dir)
	if err != nil {
		return nil, err
	}
	if strings.Contains(folder, "$") {
		return nil, problem.Invalidf("CI would read the $ in the path %q as a variable; choose another folder, or use --ci none", folder)
	}
	w := &workflow{System: system, Folder: ".", Job: "fleet"}
	if folder != "." {
		w.Folder, w.Job = "./"+filepath.ToSlash(folder), "fleet-"+fleetName
	}
	hasGitLabFile := exists(filepath.Join(top, gitLabMainFile))
	if system == "" || system == AutoCI {
		w.System = GitHub
		if hasGitLabFile || hasGitLabRemote(top) {
			w.System = GitLab
		}
	}
	switch {
	case w.System == GitHub:
		w.File = ".github/workflows/" + w.Job + ".yml"
	case hasGitLabFile:
		w.File = ".gitlab/" + w.Job + ".yml"
	default:
		w.File = gitLabMainFile
	}
	w.path, err = filepath.Rel(folder, w.File)
	return w, err
}

// locateInRepository returns the top of the git repository that contains dir, and
// dir relative to it. A folder outside any repository will be the top of a new one.
func locateInRepository(dir string) (top, folder string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return "", "", err
	}
	for top = dir; !exists(filepath.Join(top, ".git")); top = filepath.Dir(top) {
		// git does not follow a link, so what is below one is not in the repository above it.
		if _, err := os.Readlink(top); err == nil || top == filepath.Dir(top) {
			return dir, ".", nil
		}
	}
	folder, err = filepath.Rel(top, dir)
	return top, folder, err
}

func hasGitLabRemote(top string) bool {
	repository, err := git.PlainOpenWithOptions(top, &git.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return false
	}
	remotes, _ := repository.Remotes() // without remotes, the default applies
	return slices.ContainsFunc(remotes, func(remote *git.Remote) bool {
		urls := strings.ToLower(strings.Join(remote.Config().URLs, " "))
		return strings.Contains(urls, "gitlab") && !strings.Contains(urls, "github")
	})
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
