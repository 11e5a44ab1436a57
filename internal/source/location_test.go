package source

import (
	"net/url"
	"strings"
	"testing"
)

func TestParseLocation(t *testing.T) {
	for _, c := range []struct {
		raw       string
		kind      kind
		name, ref string
	}{
		{"", folder, ".", ""},
		{"../fleet#2", folder, "../fleet#2", ""},
		{"host:fleet", repository, "host:fleet", ""},
		{"./a@b:c", folder, "./a@b:c", ""},
		{"fleet.tgz", tarball, "fleet.tgz", ""},
		{"git@example.com:ops/fleet.git#v1", repository, "git@example.com:ops/fleet.git#v1", "v1"},
		{"example.com:fleet", repository, "example.com:fleet", ""},
		{" HTTPS://example.com/fleet#pkg@1\n", repository, "https://example.com/fleet#pkg@1", "pkg@1"},
		{"https://token@example.com/fleet.git#a/b:dc1", repository, "https://example.com/fleet.git#a/b:dc1", "a/b"},
		{"ssh://git:secret@[::1]:2222/fleet", repository, "ssh://git@[::1]:2222/fleet", ""},
		{"https://a:b@example.com/f.tar.gz?sig=secret", tarball, "https://example.com/f.tar.gz", ""},
	} {
		if src, err := parseLocation(c.raw); err != nil || src.kind != c.kind || src.name != c.name || src.ref != c.ref {
			t.Errorf("%q: got %+v, %v", c.raw, src, err)
		}
	}
	for _, raw := range []string{
		"ftp://a:secret@example.com/a", "https://example.com", "https:///a", "file://fleet/a", "a:secret@example.com/a", "https://example.com/a.tar.gz#main",
		"https://example.com/a#main:../b", "git@example.com:--upload-pack=x", "git://example.com/a%00b",
		"https://a:secret/x@example.com/a", "https://a:1/secret@example.com/a", "https://a:1#secret@example.com/a", "https://secret?@example.com/a",
	} {
		if err := Check(raw); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", raw, err)
		}
	}
}

func FuzzSource(f *testing.F) {
	f.Add("git@example.com:fleet.git#main:dc1", "p/ss")
	f.Add("file:///srv/fleet.tar.gz", "1#%zz@")
	f.Fuzz(func(t *testing.T, raw, password string) {
		_, _ = parseLocation(raw)
		_, _ = parseCredentials("store", []byte(raw))
		for _, typed := range []string{password, url.PathEscape(password)} {
			source := "https://user:" + typed + "SECRET@example.com/fleet.git"
			// With both a slash and a "#" or "?", it is a valid URL of something else.
			if ambiguous := strings.Contains(typed, "/") && strings.ContainsAny(typed, "#?"); !ambiguous && strings.Contains(Redact(source), "SECRET") {
				t.Errorf("%q shows as %q", source, Redact(source))
			}
		}
	})
}
