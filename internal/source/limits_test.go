package source_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"example.com/piezo/internal/source"
)

func TestHostileRepositories(t *testing.T) {
	root := t.TempDir()
	r := newRepo(t, root, "fleet.git")
	pipe := func(input string, args ...string) string {
		cmd := command(t, r.dir, append([]string{"git"}, args...)...)
		cmd.Stdin = strings.NewReader(input)
		return strings.TrimSpace(string(must(cmd.Output())))
	}
	repeat := func(entry string, times int) string {
		var list strings.Builder
		for i := range times {
			fmt.Fprintf(&list, "%s\t%d\n", entry, i)
		}
		return pipe(list.String(), "mktree")
	}
	small, large := pipe("x", "hash-object", "-w", "--stdin"), pipe(strings.Repeat("x", 1<<20), "hash-object", "-w", "--stdin")
	bomb := repeat("100644 blob "+small, 10)
	for range 9 {
		bomb = repeat("040000 tree "+bomb, 10)
	}
	s := newSite(t, httpBackend(t, root))
	f := loader(t, source.Options{CA: s.ca})
	for tree, text := range map[string]string{
		bomb:                              "100,000 files",
		repeat("100644 blob "+large, 300): "256 MiB",
		pipe("100644 blob "+small+"\t..\n", "mktree"): "points outside",
	} {
		r.git("update-ref", "refs/heads/main", r.git("commit-tree", "-m", "hostile", tree))
		wantRefusal(t, f.Load(t.Context(), s.URL+"/fleet.git"), 2, text)
	}
}

func TestLargeFileIsNotHeldInMemory(t *testing.T) {
	root := t.TempDir()
	r := newRepo(t, root, "fleet.git")
	r.write("large", "")
	if err := os.Truncate(r.dir+"/large", 48<<20); err != nil {
		t.Fatal(err)
	}
	commit := r.commit("dc1")
	s := newSite(t, httpBackend(t, root))
	f := loader(t, source.Options{CA: s.ca})
	if used := source.Allocated(func() { wantFleet(t, f.Load(t.Context(), s.URL+"/fleet.git"), "dc1", commit) }); used > 12<<20 {
		t.Errorf("a file of 48 MiB took %d MiB", used>>20)
	}
}

func TestEndlessListOfRefs(t *testing.T) {
	s := newSite(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		for end, err := "\x00shallow\n", error(nil); err == nil; end = "\n" {
			line := strings.Repeat("1", 40) + " refs/heads/" + strings.Repeat("x", 1000) + end
			_, err = io.WriteString(w, fmt.Sprintf("%04x%s", len(line)+4, line))
		}
	}))
	wantRefusal(t, loader(t, source.Options{CA: s.ca}).Load(t.Context(), s.URL+"/fleet.git"), 2, "limit of 16 MiB")
}
