package source_test

import (
	"os"
	"strings"
	"testing"

	"example.com/piezo/internal/source"
)

func (r repo) signWith(format, key string) {
	r.git("config", "commit.gpgSign", "true")
	r.git("config", "gpg.format", format)
	r.git("config", "user.signingKey", key)
}

// tamper gives HEAD's signature to a commit with another message.
func (r repo) tamper() {
	forged := tempFile(r.t, r.git("cat-file", "commit", "HEAD")+" and more\n")
	r.git("update-ref", "HEAD", r.git("hash-object", "-t", "commit", "-w", forged))
}

func pgpHome(t *testing.T) {
	home := must(os.MkdirTemp("", "gpg")) // t.TempDir is too long for the agent's socket
	t.Setenv("GNUPGHOME", home)
	t.Cleanup(func() {
		run(t, "/", "gpgconf", "--kill", "all")
		_ = os.RemoveAll(home)
	})
}

func pgpKey(t *testing.T, name, algorithm string) (id, public string) {
	id = name + "@example.com"
	run(t, "/", "gpg", "--batch", "--passphrase", "", "--quick-generate-key", id, algorithm, "sign")
	return id, run(t, "/", "gpg", "--export", "--armor", id) + "\n"
}

func TestOnlyTrustedCommitsLoad(t *testing.T) {
	root := t.TempDir()
	s := newSite(t, httpBackend(t, root))
	pgpHome(t)
	for _, c := range []struct{ format, algorithm string }{
		{"ssh", "ed25519"}, {"ssh", "ecdsa"}, {"ssh", "rsa"}, {"openpgp", "ed25519"}, {"openpgp", "rsa2048"},
	} {
		name := c.format + "-" + c.algorithm
		t.Run(name, func(t *testing.T) {
			newKey := func(owner, algorithm string) (string, string) {
				if c.format == "ssh" {
					return sshKey(t, algorithm)
				}
				return pgpKey(t, owner+"-"+name, algorithm)
			}
			_, colleague := newKey("colleague", "ed25519")
			key, public := newKey("owner", c.algorithm)
			stranger, _ := newKey("stranger", "ed25519")
			keys := "\uFEFF" + strings.ReplaceAll(colleague+"\n"+public, "\n", "\r\n")
			f, url := loader(t, source.Options{CA: s.ca, TrustKeys: []string{tempFile(t, keys)}}), s.URL+"/"+name

			r := newRepo(t, root, name)
			unsigned := r.commit("unsigned")
			for _, source := range []string{url, url + "#" + unsigned, r.dir, "file://" + r.dir} {
				wantRefusal(t, f.Load(t.Context(), source), 4, "is not signed")
			}
			r.signWith(c.format, stranger)
			r.commit("stranger")
			wantRefusal(t, f.Load(t.Context(), url), 4, "not trusted")

			r.signWith(c.format, key)
			signed := r.commit("signed")
			wantFleet(t, f.Load(t.Context(), url), "signed", signed)
			wantFleet(t, f.Load(t.Context(), r.dir), "signed", signed)
			r.tamper()
			wantRefusal(t, f.Load(t.Context(), url), 4, "bad signature")
		})
	}
}

func TestOpenPGPKeyFormsAndRevocation(t *testing.T) {
	r := newRepo(t, t.TempDir(), "fleet")
	pgpHome(t)
	id, _ := pgpKey(t, "owner", "ed25519")
	r.signWith("openpgp", id)
	commit := r.commit("dc1")
	export := func() source.Options {
		file := t.TempDir() + "/key.gpg"
		run(t, "/", "gpg", "--output", file, "--export", id)
		return source.Options{TrustKeys: []string{file}}
	}
	wantFleet(t, loader(t, export()).Load(t.Context(), r.dir), "dc1", commit)

	run(t, "/", "sh", "-c", `sed 's/^:---/---/' "$GNUPGHOME"/openpgp-revocs.d/* | gpg --batch --import`)
	wantRefusal(t, loader(t, export()).Load(t.Context(), r.dir), 4, "revoked")
}

func TestAllowedSigners(t *testing.T) {
	r := newRepo(t, t.TempDir(), "fleet")
	key, public := sshKey(t, "ed25519")
	_, other := sshKey(t, "ed25519")
	r.signWith("ssh", key)
	commit := r.commit("dc1")
	for prefix, refusal := range map[string]string{
		"a@example.com,b@example.com ":                                "",
		`*@example.com namespaces="file,git",valid-after="20200101" `: "",
		`a@example.com namespaces="file" `:                            "not trusted",
		`a@example.com namespaces="*,!git" `:                          "not trusted",
		`a@example.com valid-before="20200101Z" `:                     "not valid on",
		`a@example.com valid-after="29990101" `:                       "not valid on",
	} {
		fleet := loader(t, source.Options{TrustKeys: []string{tempFile(t, "# the team\n"+other+prefix+public)}}).Load(t.Context(), r.dir)
		if refusal == "" {
			wantFleet(t, fleet, "dc1", commit)
		} else {
			wantRefusal(t, fleet, 4, refusal)
		}
	}
	for file, text := range map[string]string{key: "private key", tempFile(t, "\n* cert-authority "+public): ":2: the option cert-authority"} {
		if _, err := source.New(source.Options{TrustKeys: []string{file}}); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
}

func TestTrustCoversIncludesTarballsAndFolders(t *testing.T) {
	root := t.TempDir()
	s := newSite(t, httpBackend(t, root))
	key, public := sshKey(t, "ed25519")
	f, url := loader(t, source.Options{CA: s.ca, TrustKeys: []string{tempFile(t, public)}}), s.URL+"/fleet.git"
	team, r := newRepo(t, root, "team.git"), newRepo(t, root, "fleet.git")
	unsigned := team.commit("team")
	team.signWith("ssh", key)
	team.git("tag", "v1")
	team.commit("team")
	r.signWith("ssh", key)
	r.write(".gitignore", "rules\n")

	for include, refusal := range map[string]string{
		"/team.git": "", "/team.git#" + unsigned: "",
		"/team.git#v1": "is not signed", "/team.git#" + unsigned[:12]: "is not signed", "/team.tar.gz": "a tarball has no signature",
	} {
		commit := r.commit("dc1", optional(s.URL+include))
		if fleet := f.Load(t.Context(), url); refusal == "" {
			wantFleet(t, fleet, "dc1", commit)
		} else {
			wantRefusal(t, fleet, 4, refusal)
		}
	}
	wantRefusal(t, f.Load(t.Context(), s.URL+"/team.git#"+unsigned), 4, "is not signed")
	wantRefusal(t, f.Load(t.Context(), s.URL+"/fleet.tar.gz"), 4, "a tarball has no signature")

	r.commit("dc1")
	r.write("rules/ignored.yaml", "name: ignored\n")
	if fleet := f.Load(t.Context(), r.dir); fleet.Problems.Fatal() || len(fleet.RuleList()) > 0 {
		t.Errorf("got rules %v and %v", fleet.RuleList(), fleet.Problems)
	}
	r.write("fleet.yaml", fleetYAML("edited"))
	wantRefusal(t, f.Load(t.Context(), r.dir), 4, "not a clean git checkout")
}
