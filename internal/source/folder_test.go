package source_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/piezo/internal/source"
)

func TestFolderHasACommitOnlyWhenClean(t *testing.T) {
	r := newRepo(t, t.TempDir(), "infra")
	r.write(".gitignore", "/ignored\n")
	r.write("sub/fleet.yaml", fleetYAML("sub"))
	r.write("ignored/fleet.yaml", fleetYAML("ignored"))
	commit := r.commit("top")
	linked := t.TempDir() + "/linked"
	r.git("worktree", "add", "-q", linked)
	f := loader(t, source.Options{})
	wantFleet(t, f.Load(t.Context(), r.dir), "top", commit)
	wantFleet(t, f.Load(t.Context(), linked), "top", commit)
	wantFleet(t, f.Load(t.Context(), r.dir+"/sub"), "sub", commit)
	wantFleet(t, f.Load(t.Context(), r.dir+"/ignored"), "ignored", "")

	r.write("rules/new.yaml", "name: new\n")
	wantFleet(t, f.Load(t.Context(), r.dir), "top", "")
	write(t, linked+"/fleet.yaml", fleetYAML("pot"))
	wantFleet(t, f.Load(t.Context(), linked), "pot", "")
	wantRefusal(t, f.Load(t.Context(), r.dir+"/none"), 2, "no such folder")
}

func TestLoadAt(t *testing.T) {
	r := newRepo(t, t.TempDir(), "infra")
	r.commit("before")
	r.write("common/rules/base.yaml", "name: base\n")
	r.write("dc1/fleet.yaml", fleetYAML("old", required("../common")))
	old := r.commit("top")
	r.git("tag", "-a", "-m", "v1", "v1")
	r.write("dc1/fleet.yaml", fleetYAML("new"))
	run(t, r.dir, "ln", "-s", "/opt/unrelated", "tools")
	tip := r.commit("top")
	r.git("gc", "-q")
	r.write("dc1/fleet.yaml", fleetYAML("dirty"))

	t.Chdir(r.dir + "/dc1")
	f := loader(t, source.Options{})
	for _, revision := range []string{"HEAD~1", "main^", "v1", old[:8]} {
		wantFleet(t, must(f.LoadAt(t.Context(), ".", revision)), "old", old)
	}
	wantFleet(t, must(f.LoadAt(t.Context(), ".", "HEAD")), "new", tip)
	if _, err := f.LoadAt(t.Context(), ".", "HEAD~2"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("before the folder existed: got %v", err)
	}
	for _, revision := range []string{"nope", "HEAD~9", "HEAD@{1}", "HEAD:dc1", "main..HEAD"} {
		if _, err := f.LoadAt(t.Context(), ".", revision); err == nil || !strings.Contains(err.Error(), "no revision") {
			t.Errorf("%s: got %v", revision, err)
		}
	}
}

func TestLoadAtInClonesAsCIMakesThem(t *testing.T) {
	origin := newRepo(t, t.TempDir(), "origin")
	origin.git("config", "uploadpack.allowFilter", "true")
	origin.commit("old")
	tip := origin.commit("new")
	for name, script := range map[string]string{
		"shallow":  "git clone -q --depth=1 file://$0 . && git checkout -q --detach",
		"blobless": "git clone -q --filter=blob:none file://$0 .",
		"shared":   "git clone -q --shared $0 .",
		"relative": "git clone -q --shared $0 . && realpath --relative-to=.git/objects $(cat .git/objects/info/alternates) > a && mv a .git/objects/info/alternates",
		"chained":  "git clone -q --bare --shared $0 ../first && git clone -q --shared ../first .",
		"sparse":   "git clone -q $0 . && git sparse-checkout set rules && git sparse-checkout disable",
		"index v4": "git clone -q $0 . && git update-index --index-version 4",
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			run(t, dir, "sh", "-c", script, origin.dir)
			f := loader(t, source.Options{})
			wantFleet(t, f.Load(t.Context(), dir), "new", tip)
			for _, revision := range []string{"origin/main", tip[:8]} {
				fleet, err := f.LoadAt(t.Context(), dir, revision)
				if err != nil {
					t.Fatal(err)
				}
				wantFleet(t, fleet, "new", tip)
			}
		})
	}
}

// BenchmarkCleanFolder finds the commit of a checkout with 10,000 recorded machines, beside git status.
func BenchmarkCleanFolder(b *testing.B) {
	r := newRepo(b, b.TempDir(), "fleet")
	for i := range 10_000 {
		r.write(fmt.Sprintf("facts/%d.json", i), strings.Repeat("facts\n", 1000))
	}
	time.Sleep(time.Second) // files as new as the index must be read
	commit := r.commit("dc1")
	b.Run("piezo", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			wantFleet(b, loader(b, source.Options{}).Load(b.Context(), r.dir), "dc1", commit)
		}
	})
	b.Run("git", func(b *testing.B) {
		for b.Loop() {
			r.git("status")
		}
	})
}

func TestSavedFleetLoadsWithoutItsServer(t *testing.T) {
	root := t.TempDir()
	s := newSite(t, httpBackend(t, root))
	team := newRepo(t, root, "team.git")
	team.write("rules/team.yaml", "name: team\n")
	team.commit("team")
	r := newRepo(t, root, "fleet.git")
	commit := r.commit("dc1", required(s.URL+"/team.git"), optional(s.URL+"/none.git"))

	f := loader(t, source.Options{CA: s.ca})
	for _, from := range []string{strings.Replace(s.URL, "://", "://a:secret@", 1) + "/fleet.git#main", r.dir} {
		dir := t.TempDir()
		must(f.Save(t.Context(), from, dir))
		before := s.count(anyRequest)
		fleet := loader(t, source.Options{Embedded: dir, CA: s.ca}).Load(t.Context(), source.Redact(from))
		wantFleet(t, fleet, "dc1", commit)
		if len(fleet.RuleList()) != 1 || s.count(anyRequest) != before {
			t.Errorf("got rules %v and %d requests", fleet.RuleList(), s.count(anyRequest)-before)
		}
		if _, err := os.Stat(fleet.Dir + "/.git"); err == nil {
			t.Error("git's own files were saved")
		}
	}
}
