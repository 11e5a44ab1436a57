package source

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"

	"example.com/piezo/internal/text/problem"
)

type kind int

const (
	folder kind = iota
	repository
	tarball
)

// A location is a parsed --fleet or include.
type location struct {
	kind     kind
	raw      string // may hold credentials
	name     string // does not
	url      url.URL
	user     *url.Userinfo
	ref      string // empty for the default branch
	subdir   string // of a repository; "." for its top
	included bool
}

var (
	// As in git, a colon before any slash means SSH.
	scpStyle    = regexp.MustCompile(`^(?:([^/:]+)@)?(\[[^/]+\]|[^/:]+):(.*)$`)
	fullCommit  = regexp.MustCompile(`^[0-9a-fA-F]{40}$`)
	shortCommit = regexp.MustCompile(`^[0-9a-fA-F]{7,40}$`)
)

// Redact returns a source without its password, token or query.
func Redact(source string) string {
	src, _ := parseLocation(source)
	return src.name
}

// Check says what is wrong with the way a source is written. It contacts nothing.
func Check(source string) error {
	src, err := parseLocation(source)
	if err != nil {
		return withSource(src.name, err)
	}
	return nil
}

// Remote reports whether a source is on a server.
func Remote(source string) bool {
	src, err := parseLocation(source)
	return err != nil || !src.local()
}

// Tarball reports whether a source is an archive, which cannot be signed.
func Tarball(source string) bool {
	src, _ := parseLocation(source)
	return src.kind == tarball
}

// IsFolder reports whether a source is a folder on this machine.
func IsFolder(source string) bool {
	src, err := parseLocation(source)
	return err == nil && src.kind == folder
}

// parseLocation sets a name that is safe to print, even when it fails.
func parseLocation(raw string) (location, error) {
	text := strings.TrimSpace(raw)
	src := location{raw: raw, name: text, subdir: "."}
	address, fragment, _ := strings.Cut(text, "#")
	switch scp := scpStyle.FindStringSubmatch(address); {
	case strings.Contains(text, "://"):
		if err := src.parseURL(address, fragment); err != nil {
			scheme, rest, _ := strings.Cut(text, "://")
			rest, _, _ = strings.Cut(rest[strings.LastIndex(rest, "@")+1:], "?")
			src.name = scheme + "://" + rest
			return src, err
		}
	case scp != nil && (scp[3] == "" || strings.Contains(scp[3], "@")):
		src.name = text[strings.LastIndex(text, "@")+1:] // it may be USER:TOKEN@HOST/PATH
		return src, problem.Invalidf("not a valid URL; write https://HOST/PATH or git@HOST:PATH")
	case scp != nil:
		src.url = url.URL{Scheme: "ssh", Host: scp[2], Path: scp[3]}
		src.user = url.User(scp[1])
	default:
		src.url = url.URL{Scheme: "file", Path: cmp.Or(raw, ".")}
		src.name = src.url.Path
		if isTarball(raw) {
			src.kind = tarball
		}
		return src, nil
	}

	if strings.ContainsFunc(src.url.Path, unicode.IsControl) || strings.HasPrefix(src.url.Path, "-") {
		return src, problem.Invalidf("the path starts with a dash or contains a control character; check the URL")
	}
	if isTarball(src.url.Path) && src.url.Scheme != "ssh" && src.url.Scheme != "git" {
		src.kind = tarball
		if fragment != "" {
			return src, problem.Invalidf("a tarball has no branches; remove #%s", fragment)
		}
		return src, nil
	}
	src.kind = repository
	ref, subdir, _ := strings.Cut(fragment, ":")
	src.ref, src.subdir = ref, path.Clean(subdir)
	if !filepath.IsLocal(src.subdir) {
		return src, problem.Invalidf("the folder %q is outside the repository; write #REF:FOLDER with a path from the top of the repository", subdir)
	}
	return src, nil
}

func (src *location) parseURL(address, fragment string) error {
	// url.Parse's errors quote the password. An "@" in the path, or no path, is
	// what a password with a slash, "?" or "#" in it looks like.
	u, err := url.Parse(address)
	if err != nil || u.Path == "" || u.Scheme != "file" && (u.Host == "" || strings.Contains(u.EscapedPath(), "@")) {
		return problem.Invalidf("not a valid URL; write https://HOST/PATH, and percent-encode any of / ? # @ %% in a password")
	}
	if !slices.Contains([]string{"https", "ssh", "file", "http", "git"}, u.Scheme) {
		return problem.Invalidf("unknown scheme %q; use https, ssh, file, http or git", u.Scheme)
	}
	if u.Scheme == "file" && u.Host != "" && u.Host != "localhost" {
		return problem.Invalidf("a file URL needs an absolute path; write file:///PATH")
	}
	src.user, u.User = u.User, nil
	src.url = *u

	// Over HTTP a user name alone is a token, and so is a signed link's query.
	u.RawQuery, u.ForceQuery = "", false
	if u.Scheme == "ssh" && src.user != nil {
		u.User = url.User(src.user.Username())
	}
	src.name = u.String()
	if fragment != "" {
		src.name += "#" + fragment
	}
	return nil
}

func isTarball(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".tar.gz") || strings.HasSuffix(name, ".tgz")
}

func (src location) local() bool { return src.url.Scheme == "file" }

// pinned reports whether the source names a full commit hash, which fixes every file.
func (src location) pinned() bool { return fullCommit.MatchString(src.ref) }

func (src location) pin() plumbing.Hash { return plumbing.NewHash(src.ref) }

// cleartext reports whether the protocol is unencrypted.
func (src location) cleartext() bool { return src.url.Scheme == "http" || src.url.Scheme == "git" }

const cleartextWarning = "the connection is not encrypted, so anyone on the network can change what is installed; use https or ssh, a full commit hash, or --trust-key"
