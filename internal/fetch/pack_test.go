package fetch

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

func packHeader(objects uint32) []byte {
	return binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), objects)
}

// appendObject adds an object that claims a size. A delta's base is a blob with that content.
func appendObject(pack []byte, kind plumbing.ObjectType, size uint64, base string, content []byte) []byte {
	pack = binary.AppendUvarint(append(pack, 0x80|byte(kind)<<4|byte(size&15)), size>>4)
	if kind == plumbing.REFDeltaObject {
		hash := plumbing.ComputeHash(plumbing.BlobObject, []byte(base))
		pack = append(pack, hash[:]...)
	}
	out := bytes.NewBuffer(pack)
	w := zlib.NewWriter(out)
	must(w.Write(content))
	_ = w.Close()
	return out.Bytes()
}

// deltaPack has 64 KiB, and a delta that repeats them.
func deltaPack(times int) []byte {
	base := strings.Repeat("x", 1<<16)
	delta := binary.AppendUvarint(binary.AppendUvarint(nil, 1<<16), uint64(times)<<16)
	delta = append(delta, bytes.Repeat([]byte{0x80}, times)...)
	pack := appendObject(packHeader(2), plumbing.BlobObject, 1<<16, "", []byte(base))
	return appendObject(pack, plumbing.REFDeltaObject, uint64(len(delta)), base, delta)
}

func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestPacksAreRefusedBeforeTheyExpand(t *testing.T) {
	for name, c := range map[string]struct {
		pack []byte
		want error
	}{
		"a small delta":       {deltaPack(2), nil},
		"a delta of 64 GiB":   {deltaPack(1 << 20), errTooBig},
		"a blob of 1 TiB":     {appendObject(packHeader(1), plumbing.BlobObject, 1<<40, "", nil), errTooBig},
		"a tree of 100 MiB":   {appendObject(packHeader(1), plumbing.TreeObject, 100<<20, "", nil), errBigListing},
		"billions of objects": {packHeader(4e9), errTooMany},
	} {
		objects := must(newPack(t.TempDir()))
		used := allocated(func() {
			if err := objects.read(t.Context(), bytes.NewReader(c.pack)); !errors.Is(err, c.want) {
				t.Errorf("%s: got %v, want %v", name, err, c.want)
			}
		})
		if objects.close(); used > 16<<20 {
			t.Errorf("%s took %d MiB", name, used>>20)
		}
	}
}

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
	f := fetcher(t, Options{CA: s.ca})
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
	f := fetcher(t, Options{CA: s.ca})
	if used := allocated(func() { wantFleet(t, f.Load(t.Context(), s.URL+"/fleet.git"), "dc1", commit) }); used > 12<<20 {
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
	wantRefusal(t, fetcher(t, Options{CA: s.ca}).Load(t.Context(), s.URL+"/fleet.git"), 2, "limit of 16 MiB")
}

func FuzzPack(f *testing.F) {
	f.Add(deltaPack(2))
	f.Add(appendObject(packHeader(1), plumbing.BlobObject, 1, "", []byte("longer than it claims")))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		objects := must(newPack(dir))
		defer objects.close()
		_ = objects.read(t.Context(), bytes.NewReader(data))
		for hash, object := range objects.Objects {
			if content := must(io.ReadAll(must(object.Reader()))); plumbing.ComputeHash(object.Type(), content) != hash {
				t.Errorf("%s holds something else", hash)
			}
		}
	})
}
