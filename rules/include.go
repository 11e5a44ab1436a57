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

// A party is the fleet's own repository or an included one.
type party struct {
	Checkout
	name     string
	prefix   string // of its files in messages
	top      string // the checkout that it lies in
	url      string // of that checkout, ending in //, unless it is the fleet's own
	defaults *layer
	includes []inclusion // that lead here
	barriers map[permission]*inclusion
	loading  bool
}

// An inclusion is one entry of include.
type inclusion struct {
	by    *party
	allow []permission
	pos   problem.Pos
}

// barrier returns an inclusion on the way to the party that does not grant p, or nil.
func (q *party) barrier(p permission) *inclusion { return q.barriers[p] }

// findBarriers runs once a party, however many ways lead to it.
func (q *party) findBarriers() {
	if q.barriers != nil {
		return
	}
	q.barriers = map[permission]*inclusion{}
	for i, in := range q.includes {
		in.by.findBarriers()
		for _, name := range mayErase.values() {
			p := permission(name)
			found := in.by.barrier(p)
			if !slices.Contains(in.allow, p) {
				found = &q.includes[i]
			}
			q.barriers[p] = cmp.Or(q.barriers[p], found)
		}
	}
}

// remote matches a URL, or git's user@host:path.
var remote = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*://|[^/]+:)`)

func (l *loader) include(by *party, spec *includeSpec, depth int) {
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
	if !remote.MatchString(source) {
		key = realPath(folderOf(by, source))
	}
	p, known := l.parties[key]
	if known && p.loading {
		l.Problems.Add(problem.Invalid, pos, "an include cycle: %s includes itself through this entry; remove it", p.Source)
		return
	}
	if !known {
		var err error
		if p, err = l.open(by, source); err != nil {
			l.absent(spec, err)
			return
		}
		p.name = string(spec.Name.or(""))
		l.parties[key] = p
	}
	in := inclusion{by: by, pos: pos}
	for _, allow := range spec.Allow {
		in.allow = append(in.allow, allow.val)
	}
	p.includes = append(p.includes, in)
	if !known {
		l.party(p, depth)
	}
}

func (l *loader) absent(spec *includeSpec, err error) {
	p := problem.New(problem.Failed, spec.Source.pos, "%v", err)
	if errors.Is(err, fs.ErrNotExist) {
		if spec.Optional.or(false) {
			l.skipped = true
			return
		}
		p.Kind = problem.Invalid
	} else if cause, ok := errors.AsType[problem.Problem](err); ok {
		p.Kind = cause.Kind
	}
	p.Message = "cannot include " + p.Message
	l.Problems = append(l.Problems, p)
}

func (l *loader) open(by *party, source string) (*party, error) {
	if remote.MatchString(source) {
		if isFileURL(source) && by.url != "" && !isFileURL(by.url) {
			return nil, problem.New(problem.Invalid, problem.Pos{}, "%s: a repository on a server may not include this machine's files", source)
		}
		if l.fetch == nil {
			return nil, errors.New("a URL: nothing can be fetched here")
		}
		c, err := l.fetch(source)
		c.Fetched = true
		return &party{Checkout: c, prefix: c.Source + "//", top: c.Dir, url: c.Source + "//"}, err
	}
	p := &party{Checkout: by.Checkout, top: by.top, url: by.url}
	p.Dir = folderOf(by, source)
	p.Source, p.prefix = source, path.Clean(source)+"/"
	if inside, err := filepath.Rel(by.top, p.Dir); err == nil && !filepath.IsAbs(source) {
		p.Source = by.url + inside
		p.prefix = p.Source + "/"
	}
	if inside, err := filepath.Rel(realPath(by.top), realPath(p.Dir)); by.Fetched && (err != nil || !filepath.IsLocal(inside)) {
		return nil, problem.New(problem.Invalid, problem.Pos{}, "%s: it is outside the fetched repository; include it by its URL", source)
	}
	entries, err := os.ReadDir(p.Dir)
	if err == nil && len(entries) == 0 { // as a submodule is before it is fetched
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, &fs.PathError{Op: "the folder", Path: source, Err: problem.Cause(err)}
	}
	return p, nil
}

func isFileURL(source string) bool { return strings.HasPrefix(strings.ToLower(source), "file:") }

func folderOf(by *party, source string) string {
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

// repository drops what may differ between two names of one repository.
func repository(source string) string {
	source, _, _ = strings.Cut(source, "#")
	return strings.TrimSuffix(strings.TrimRight(source, "/"), ".git")
}

func baseName(source string) string {
	return strings.TrimSuffix(path.Base(repository(source)), ".tar.gz")
}
