package source_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/piezo/internal/source"
	"example.com/piezo/rules"
)

func TestRefsOverEveryTransport(t *testing.T) {
	root := t.TempDir()
	r := newRepo(t, root, "it's a fleet.git")
	newRepo(t, root, "empty.git")
	first := r.commit("first")
	r.git("tag", "light")
	r.git("tag", "-a", "-m", "v1", "v1")
	buried := r.commit("buried")
	r.write("sites/b/fleet.yaml", fleetYAML("site-b"))
	tip := r.commit("tip")
	r.git("branch", "topic/x", first)
	r.git("branch", buried, first) // must not stand in for the commit

	https := newSite(t, httpBackend(t, root))
	plain := httptest.NewServer(httpBackend(t, root))
	defer plain.Close()
	login, options := sshd(t)
	options.CA = https.ca
	for scheme, base := range map[string]string{
		"https": https.URL, "http": plain.URL, "ssh": "ssh://" + login + root, "file": "file://" + root,
		"git": "git://" + inetd(t, "git", "daemon", "--inetd", "--log-destination=none", "--export-all", "--base-path="+root),
	} {
		t.Run(scheme, func(t *testing.T) {
			f, url := loader(t, options), base+"/it's%20a%20fleet.git"
			for _, c := range []struct{ ref, name, commit string }{
				{"", "tip", tip}, {"#main", "tip", tip}, {"#topic/x", "first", first}, {"#refs/heads/topic/x", "first", first},
				{"#light", "first", first}, {"#v1", "first", first}, {"#" + tip, "tip", tip}, {"#" + buried, "buried", buried},
				{"#" + buried[:9], "buried", buried}, {"#main:sites/b", "site-b", tip}, {"#:sites/b/", "site-b", tip},
			} {
				wantFleet(t, f.Load(t.Context(), url+c.ref), c.name, c.commit)
			}

			warned := strings.Contains(f.Load(t.Context(), url).Problems.Error(), "not encrypted")
			if warned != (scheme == "http" || scheme == "git") {
				t.Errorf("warned of cleartext: %v", warned)
			}

			dir := t.TempDir()
			for _, gone := range []string{base + "/none.git", base + "/empty.git", url + "#none", url + "#" + strings.Repeat("1", 40), url + "#main:none"} {
				write(t, dir+"/fleet.yaml", fleetYAML("own", optional(gone)))
				wantFleet(t, f.Load(t.Context(), dir), "own", "")
				if !f.Load(t.Context(), gone).Problems.Fatal() {
					t.Errorf("%s loads", gone)
				}
			}
		})
	}

	r.git("tag", "main", first)
	wantRefusal(t, loader(t, options).Load(t.Context(), https.URL+"/it's a fleet.git#main"), 2, "both a branch and a tag")
}

func TestFilesArriveAsCommitted(t *testing.T) {
	root := t.TempDir()
	r := newRepo(t, root, "fleet.git")
	for i := range 50 { // alike, so that most travel as deltas
		r.write(fmt.Sprintf("facts/%d.txt", i), strings.Repeat("a line of facts\n", 200+i)+fmt.Sprint(i))
	}
	r.write("templates/run.sh", "#!/bin/sh\n")
	r.write("templates/empty", "")
	run(t, r.dir, "chmod", "+x", "templates/run.sh")
	run(t, r.dir, "ln", "-s", "../facts/1.txt", "templates/link")
	commit := r.commit("dc1")
	s := newSite(t, httpBackend(t, root))
	f := loader(t, source.Options{CA: s.ca})
	fleet := f.Load(t.Context(), s.URL+"/fleet.git")
	wantFleet(t, fleet, "dc1", commit)
	if changes := r.git("--work-tree", fleet.Dir, "status", "--porcelain"); changes != "" {
		t.Errorf("the files differ from the commit:\n%s", changes)
	}

	r.git("update-index", "--add", "--cacheinfo", "160000,"+commit+",rules/team")
	r.git("commit", "-qm", "submodule")
	wantRefusal(t, f.Load(t.Context(), s.URL+"/fleet.git"), 2, "rules/team is a submodule")

	f.Close()
	if _, err := os.Stat(fleet.Dir); err == nil {
		t.Error("Close left the files")
	}
}

func TestPollingDownloadsOnlyChanges(t *testing.T) {
	root := t.TempDir()
	s := newSite(t, httpBackend(t, root))
	r, team := newRepo(t, root, "fleet.git"), newRepo(t, root, "team.git")
	team.commit("team")
	include := required(s.URL + "/team.git")
	r.commit("one", include)
	f := loader(t, source.Options{CA: s.ca})
	poll := func(downloads int) *rules.Fleet {
		t.Helper()
		before := s.count(isDownload)
		l := f.Load(t.Context(), s.URL+"/fleet.git")
		if got := s.count(isDownload) - before; got != downloads {
			t.Errorf("%d downloads, want %d: %v", got, downloads, l.Problems)
		}
		return l
	}
	first := poll(2)
	if poll(0) != first {
		t.Error("an unchanged fleet was loaded again")
	}
	team.commit("team-again")
	if poll(1) == first {
		t.Error("a changed include went unnoticed")
	}
	for _, name := range []string{"two", "three"} {
		commit := r.commit(name, include)
		wantFleet(t, poll(1), name, commit)
	}
	if _, err := os.Stat(first.Dir); err == nil {
		t.Error("old versions pile up")
	}

	run(t, r.dir, "ln", "-s", "/etc/hostname", "leak")
	r.commit("hostile")
	wantRefusal(t, poll(1), 2, "points outside")
	wantRefusal(t, poll(0), 2, "points outside")
}

func TestFailedDownloadIsNotRemembered(t *testing.T) {
	root := t.TempDir()
	commit := newRepo(t, root, "fleet.git").commit("dc1")
	backend := httpBackend(t, root)
	var s *site
	s = newSite(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isDownload(r) && s.count(isDownload) == 1 {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	f := loader(t, source.Options{CA: s.ca})
	wantRefusal(t, f.Load(t.Context(), s.URL+"/fleet.git"), 1, "403")
	wantFleet(t, f.Load(t.Context(), s.URL+"/fleet.git"), "dc1", commit)
}

func TestOptionalIncludeIsSkippedOnlyIfMissing(t *testing.T) {
	down := newSite(t, http.NotFoundHandler())
	down.Close()
	locked := newSite(t, behindPassword("secret", nil))
	broken := newSite(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	portal := newSite(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<html>Sign in") }))
	f := loader(t, source.Options{CA: down.ca})
	for source, text := range map[string]string{
		down.URL + "/a.git": "connection refused", locked.URL + "/a.git": "requires credentials", broken.URL + "/a.tar.gz": "503",
		portal.URL + "/a.git": "not a git server", portal.URL + "/a.tar.gz": "not a gzip file",
	} {
		dir := filepath.Dir(write(t, t.TempDir()+"/fleet.yaml", fleetYAML("own", optional(source))))
		if problems := f.Load(t.Context(), dir).Problems; !problems.Fatal() || !strings.Contains(problems.Error(), text) {
			t.Errorf("%s: got %q, want %q", source, problems.Error(), text)
		}
	}
}

func TestFetchedFleetCannotIncludeLocalRepository(t *testing.T) {
	root := t.TempDir()
	private := newRepo(t, t.TempDir(), "private")
	private.commit("private")
	newRepo(t, root, "fleet.git").commit("dc1", required("file://"+private.dir))
	s := newSite(t, httpBackend(t, root))
	wantRefusal(t, loader(t, source.Options{CA: s.ca}).Load(t.Context(), s.URL+"/fleet.git"), 2, "may not include this machine's files")
}

func TestSSHChecksKeys(t *testing.T) {
	r := newRepo(t, t.TempDir(), "fleet.git")
	commit := r.commit("dc1")
	login, good := sshd(t)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	url := "ssh://" + login + r.dir
	otherKey, otherPublic := sshKey(t, "ed25519")
	host, _, _ := strings.Cut(string(must(os.ReadFile(good.KnownHosts))), " ")
	for text, o := range map[string]source.Options{
		"is unknown":                 {SSHKey: good.SSHKey},
		"differs from the known key": {SSHKey: good.SSHKey, KnownHosts: tempFile(t, host+" "+otherPublic)},
		"rejected every SSH key":     {SSHKey: otherKey, KnownHosts: good.KnownHosts},
	} {
		wantRefusal(t, loader(t, o).Load(t.Context(), url), 1, text)
	}

	write(t, os.Getenv("HOME")+"/.ssh/id_ed25519", string(must(os.ReadFile(good.SSHKey))))
	write(t, os.Getenv("HOME")+"/.ssh/known_hosts", string(must(os.ReadFile(good.KnownHosts))))
	wantFleet(t, loader(t, source.Options{}).Load(t.Context(), url), "dc1", commit)
}

// BenchmarkAgents has 200 agents fetch a fleet of 100 recorded machines from
// one git http-backend at once, beside as many runs of git clone.
func BenchmarkAgents(b *testing.B) {
	const agents = 200
	root := b.TempDir()
	r := newRepo(b, root, "fleet.git")
	for i := range 100 {
		r.write(fmt.Sprintf("facts/%d.json", i), strings.Repeat(fmt.Sprintf("{\"serial\": \"%d\"}\n", i*7919), 200))
	}
	commit := r.commit("dc1")
	r.git("gc", "-q")
	s := newSite(b, httpBackend(b, root))
	b.Setenv("GIT_SSL_CAINFO", s.ca)
	together := func(agent func()) time.Duration {
		var running sync.WaitGroup
		start := time.Now()
		for range agents {
			running.Go(agent)
		}
		running.Wait()
		return time.Since(start)
	}
	var piezo, git time.Duration
	for b.Loop() {
		piezo += together(func() {
			wantFleet(b, loader(b, source.Options{CA: s.ca}).Load(b.Context(), s.URL+"/fleet.git"), "dc1", commit)
		})
		git += together(func() {
			if out, err := command(b, b.TempDir(), "git", "clone", "-q", "--depth=1", s.URL+"/fleet.git").CombinedOutput(); err != nil {
				b.Errorf("git clone: %v: %s", err, out)
			}
		})
	}
	b.ReportMetric(piezo.Seconds()/float64(b.N), "s/200-agents")
	b.ReportMetric(piezo.Seconds()/git.Seconds(), "x-git-clone")
}
