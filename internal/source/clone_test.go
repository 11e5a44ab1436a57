package source_test

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/piezo/internal/source"
)

func TestLocalRunRefusesTheLinksThatACloneRefuses(t *testing.T) {
	outside := tempFile(t, "outside")
	for script, code := range map[string]int{
		`ln -s "$0" tree/a`:                            2,
		`ln -s ../../missing tree/a`:                   2,
		`ln -s "$PWD/fleet.yaml" tree/a`:               2,
		`ln -s .. tree/up; ln -s up/.. tree/a`:         2,
		`ln -s b tree/a; ln -s a tree/b`:               2,
		`ln -s ../fleet.yaml tree/a`:                   0,
		`ln -s missing tree/a`:                         0,
		`ln -s "$0" result; echo /result > .gitignore`: 0,
	} {
		r := newRepo(t, t.TempDir(), "fleet")
		r.write("tree/file", "")
		run(t, r.dir, "sh", "-ec", script, outside)
		r.commit("dc1")
		f := loader(t, source.Options{})
		local, clone := f.Load(t.Context(), r.dir).Problems, f.Load(t.Context(), "file://"+r.dir).Problems
		if local.ExitCode() != code || clone.ExitCode() != code || (code == 0) != (len(local) == 0) {
			t.Errorf("%s: want exit code %d; the folder has %v, and the clone %v", script, code, local, clone)
		}
		// Until it is committed, the link harms no machine.
		r.git("rm", "-rq", "--cached", "tree")
		if local = f.Load(t.Context(), r.dir).Problems; local.Fatal() || (code == 0) != (len(local) == 0) {
			t.Errorf("%s: uncommitted, it gives %v", script, local)
		}
	}
}

func TestLocalRunNamesIgnoredFilesThatTheFleetMayRead(t *testing.T) {
	r := newRepo(t, t.TempDir(), "infra")
	r.write(".gitignore", "*.key\n*.iso\n*~\n*.csv\nlocal.*\nwww/\nprivate/\nfacts/\n")
	r.write("dc1/fleet.yaml", fleetYAML("dc1"))
	r.write("dc1/templates/base.bu", `storage:
  trees: [{local: tree}]
  files:
    - contents: {local: "./pull.key"}
    - contents: {local: private/token}
    - contents: {local: hosts/id-{{ .hostname }}.key}
    - contents: {inline: '{{ include "local.tmpl" }}'}
`)
	want := []string{"hosts/id-a.key", "machines.csv", "private/", "pull.key", "rules/local.yaml", "templates/local.tmpl", "tree/etc/a b.key"}
	for _, name := range append([]string{"private/token", "age.key", "piezo.iso", "www/boot.ipxe", "facts/a.json", "rules/a.yaml~", "templates/base.bu~", "tree/added.key"}, want...) {
		if !strings.HasSuffix(name, "/") {
			r.write("dc1/"+name, "")
		}
	}
	r.git("add", "--force", "dc1/tree/added.key")
	r.commit("top")
	var got []string
	for _, p := range loader(t, source.Options{}).Load(t.Context(), r.dir+"/dc1").Problems {
		if strings.Contains(p.Message, "git ignores") && p.Warning {
			got = append(got, p.File)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got warnings for %q, want %q", got, want)
	}
}

func TestLocalRunNeverAdvisesCommittingTheFilesOfWatch(t *testing.T) {
	for dir, ignore := range map[string]string{"state": "", "watch/state": "watch/", "out/state": "state/", "tmp/watch/state": "tmp/"} {
		r := newRepo(t, t.TempDir(), "fleet")
		r.write(".gitignore", "*.key\n"+ignore)
		r.write("machines.csv", "serial,state,watch,tmp,token,key\nA1,,,,,a.key\n")
		r.commit("dc1")
		r.write("a.key", "")
		r.write(dir+"/.gitignore", "*\n")
		r.write(dir+"/token", "secret")
		r.write(dir+"/0123456789abcdef.json", "{}")
		if got := loader(t, source.Options{}).Load(t.Context(), r.dir).Problems; len(got) != 1 || got[0].File != "a.key" {
			t.Errorf("%s: want only a warning for a.key, got %v", dir, got)
		}
	}
}

func TestLocalRunReportsSubmodules(t *testing.T) {
	r := newRepo(t, t.TempDir(), "fleet")
	commit := r.commit("dc1")
	r.write("rules/team/a.yaml", "name: a\n")
	r.git("update-index", "--add", "--cacheinfo", "160000,"+commit+",rules/team")
	wantRefusal(t, loader(t, source.Options{}).Load(t.Context(), r.dir), 2, "rules/team is a submodule")
}

// Azure DevOps answers 400 to a client that does not offer multi_ack.
func TestServerThatRequiresMultiACK(t *testing.T) {
	root := t.TempDir()
	r := newRepo(t, root, "fleet.git")
	first, tip := r.commit("first"), r.commit("tip")
	backend := httpBackend(t, root)
	s := newSite(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		if isDownload(r) && !bytes.Contains(body, []byte("multi_ack")) {
			http.Error(w, "Clients must support multi-ack.", http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		backend.ServeHTTP(w, r)
	}))
	f := loader(t, source.Options{CA: s.ca})
	wantFleet(t, f.Load(t.Context(), s.URL+"/fleet.git"), "tip", tip)
	wantFleet(t, f.Load(t.Context(), s.URL+"/fleet.git#"+first[:10]), "first", first)
}

func TestLoadAtFetchesWhatAPartialCloneLacks(t *testing.T) {
	origin := newRepo(t, t.TempDir(), "origin")
	origin.git("config", "uploadpack.allowFilter", "true")
	origin.commit("oldest")
	old := origin.commit("old")
	tip := origin.commit("new")
	t.Setenv("GIT_NO_LAZY_FETCH", "0")
	for _, filter := range []string{"blob:none", "tree:0"} {
		clone := repo{t, t.TempDir()}
		clone.git("clone", "-q", "--filter="+filter, "file://"+origin.dir, ".")
		f := loader(t, source.Options{})
		wantFleet(t, must(f.LoadAt(t.Context(), clone.dir, "HEAD~1")), "old", old)

		clone.git("remote", "set-url", "origin", os.DevNull)
		wantFleet(t, must(f.LoadAt(t.Context(), clone.dir, "HEAD")), "new", tip)
		if _, err := f.LoadAt(t.Context(), clone.dir, "HEAD~2"); err == nil || !strings.Contains(err.Error(), "partial clone") {
			t.Errorf("%s without its server: got %v", filter, err)
		}
	}
}

func TestSplitRangeAgreesWithGit(t *testing.T) {
	r := newRepo(t, t.TempDir(), "origin")
	for _, name := range []string{"a", "b", "c", "fork"} {
		r.commit(name)
	}
	r.git("checkout", "-qb", "topic")
	r.commit("topic")
	r.git("checkout", "-q", "main")
	merged := r.commit("merged")
	r.git("checkout", "-q", "topic")
	r.git("merge", "-q", "--strategy=ours", "-m", "merge", "main")
	r.git("checkout", "-q", "main")
	r.commit("later")
	r.git("checkout", "-q", "topic")
	if base := r.git("merge-base", "main", "topic"); base != merged {
		t.Fatalf("git says %s", base)
	}
	for revisions, want := range map[string][2]string{
		"main": {"main", ""}, "main..topic": {"main", "topic"}, "..main": {"HEAD", "main"},
		"main...topic": {merged, "topic"}, "main...": {merged, ""}, "...main": {merged, "main"},
	} {
		if from, to, err := source.SplitRange(r.dir, revisions); err != nil || [2]string{from, to} != want {
			t.Errorf("%s: got %q, %q and %v, want %q", revisions, from, to, err, want)
		}
	}
	for depth, want := range map[string]string{"2": merged, "1": ""} {
		clone := repo{t, t.TempDir()}
		clone.git("clone", "-q", "--no-single-branch", "--depth="+depth, "file://"+r.dir, ".")
		from, _, err := source.SplitRange(clone.dir, "origin/main...HEAD")
		if from != want || want == "" && !strings.Contains(err.Error(), "--unshallow") {
			t.Errorf("at depth %s: got %q and %v", depth, from, err)
		}
	}
}
