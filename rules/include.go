package rules

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/piezo/internal/text/problem"
)

const maxIncludeDepth = 8

// A repository is the fleet's own folder or an included one.
type repository struct {
	Checkout
	name     string
	prefix   string // put before its file names in messages
	top      string // the folder of the checkout that contains it
	url      string // that checkout's URL followed by //; empty for the fleet's own
	defaults *layer
	includes []inclusion // the entries that include it
	denials  map[permission]*inclusion
	loading  bool
}

// An inclusion is one entry of include.
type inclusion struct {
	by    *repository
	allow []permission
	pos   problem.Pos
}

// deniedBy returns an include entry that leads to the repository and does not grant p, or nil.
func (repo *repository) deniedBy(p permission) *inclusion { return repo.denials[p] }

// findDenials runs once for each repository, however many include entries lead to it.
func (repo *repository) findDenials() {
	if repo.denials != nil {
		return
	}
	repo.denials = map[permission]*inclusion{}
	for i, in := range repo.includes {
		in.by.findDenials()
		for _, name := range mayErase.values() {
			p := permission(name)
			found := in.by.deniedBy(p)
			if !slices.Contains(in.allow, p) {
				found = &repo.includes[i]
			}
			repo.denials[p] = cmp.Or(repo.denials[p], found)
		}
	}
}

// remoteSource matches a URL, or git's user@host:path.
var remoteSource = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*://|[^/]+:)`)

func (l *loader) include(by *repository, spec *includeSpec, depth int) {
	source := strings.TrimSpace(string(spec.Source.or("")))
	if source == "" {
		if spec.Source != nil && spec.Source.ok {
			l.Problems.Add(problem.Invalid, spec.Source.pos, "the source is empty; name a folder or a URL")
		}
		return
	}
	pos := spec.Source.pos
	if depth > maxIncludeDepth {
		l.Problems.Add(problem.Invalid, pos, "includes are nested deeper than the limit of %d; include this one higher up", maxIncludeDepth)
		return
	}
	key := source
	if !remoteSource.MatchString(source) {
		key = realPath(folderOf(by, source))
	}
	repo, known := l.repositories[key]
	if known && repo.loading {
		l.Problems.Add(problem.Invalid, pos, "the includes form a cycle: %s includes itself through this entry; remove it", repo.Source)
		return
	}
	if !known {
		var err error
		if repo, err = l.open(by, source); err != nil {
			l.includeFailed(spec, err)
			return
		}
		repo.name = string(spec.Name.or(""))
		l.repositories[key] = repo
	}
	in := inclusion{by: by, pos: pos}
	for _, allow := range spec.Allow {
		in.allow = append(in.allow, allow.val)
	}
	repo.includes = append(repo.includes, in)
	if !known {
		l.loadRepository(repo, depth)
	}
}

func (l *loader) includeFailed(spec *includeSpec, err error) {
	p := problem.New(problem.Failed, spec.Source.pos, "%v", err)
	if errors.Is(err, fs.ErrNotExist) {
		if spec.Optional.or(false) {
			l.rulesMissing = true
			l.skipped.Add(problem.Advice, spec.Source.pos, "this optional include does not exist, so none of its rules or protections apply; if that is not intended, check its source")
			return
		}
		p.Kind = problem.Invalid
	} else if cause, ok := errors.AsType[problem.Problem](err); ok {
		p.Kind = cause.Kind
	}
	p.Message = "cannot include " + p.Message
	l.Problems = append(l.Problems, p)
}

func (l *loader) open(by *repository, source string) (*repository, error) {
	if remoteSource.MatchString(source) {
		if isFileURL(source) && by.url != "" && !isFileURL(by.url) {
			return nil, problem.New(problem.Invalid, problem.Pos{}, "%s: a repository on a server may not include local files", source)
		}
		if l.fetch == nil {
			return nil, errors.New("a URL: fetching is not available here")
		}
		c, err := l.fetch(source)
		c.Fetched = true
		return &repository{Checkout: c, prefix: c.Source + "//", top: c.Dir, url: c.Source + "//"}, err
	}
	repo := &repository{Checkout: by.Checkout, top: by.top, url: by.url}
	repo.Dir = folderOf(by, source)
	repo.Source, repo.prefix = source, path.Clean(source)+"/"
	if inside, err := filepath.Rel(by.top, repo.Dir); err == nil && !filepath.IsAbs(source) {
		repo.Source = by.url + inside
		repo.prefix = repo.Source + "/"
	}
	if inside, err := filepath.Rel(realPath(by.top), realPath(repo.Dir)); by.Fetched && (err != nil || !filepath.IsLocal(inside)) {
		return nil, problem.New(problem.Invalid, problem.Pos{}, "%s: it is outside the fetched repository; include it by its URL", source)
	}
	entries, err := os.ReadDir(repo.Dir)
	if err == nil && len(entries) == 0 { // for example a git submodule that was not fetched
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, &fs.PathError{Op: "the folder", Path: source, Err: problem.Cause(err)}
	}
	return repo, nil
}

func isFileURL(source string) bool { return strings.HasPrefix(strings.ToLower(source), "file:") }

func folderOf(by *repository, source string) string {
	if filepath.IsAbs(source) {
		return source
	}
	return filepath.Join(by.Dir, source)
}

// realPath resolves links where the folder exists.
func realPath(dir string) string {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}

// canonicalSource drops what may differ between two names of one repository.
func canonicalSource(source string) string {
	source, _, _ = strings.Cut(source, "#")
	return strings.TrimSuffix(strings.TrimRight(source, "/"), ".git")
}

func baseName(source string) string {
	return strings.TrimSuffix(path.Base(canonicalSource(source)), ".tar.gz")
}
