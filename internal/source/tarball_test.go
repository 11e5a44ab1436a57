package source_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/piezo/internal/source"
)

type entry struct {
	name, text, link string
	kind             byte
}

func plainArchive(entries ...entry) []byte {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for _, e := range entries {
		_ = w.WriteHeader(&tar.Header{Name: e.name, Linkname: e.link, Typeflag: cmp.Or(e.kind, tar.TypeReg), Size: int64(len(e.text)), Mode: 0o644})
		must(io.WriteString(w, e.text))
	}
	_ = w.Close()
	return data.Bytes()
}

func zipped(plain []byte) []byte {
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	must(w.Write(plain))
	_ = w.Close()
	return data.Bytes()
}

func archive(entries ...entry) []byte { return zipped(plainArchive(entries...)) }

func symlink(name, target string) entry {
	return entry{name: name, link: target, kind: tar.TypeSymlink}
}

func TestTarballsAsRealToolsMakeThem(t *testing.T) {
	r := newRepo(t, t.TempDir(), "fleet")
	r.write("rules/base.yaml", "name: base\n")
	commit := r.commit("dc1")
	r.write("rules/._base.yaml", "\x00\x05\x16\x07")
	run(t, r.dir, "ln", "fleet.yaml", "twin")
	www := t.TempDir()
	r.git("archive", "-o", www+"/git.tar.gz", "HEAD")
	r.git("archive", "--prefix=fleet-main/", "-o", www+"/github.tar.gz", "HEAD")
	run(t, r.dir, "tar", "czf", www+"/dot.tgz", ".")
	run(t, r.dir, "tar", "czf", www+"/top.TAR.GZ", "-C", "..", "./fleet")
	run(t, r.dir, "tar", "czf", www+"/rules.tar.gz", "rules")
	s := newSite(t, http.FileServer(http.Dir(www)))
	f := loader(t, source.Options{CA: s.ca})
	for name, commit := range map[string]string{"git.tar.gz": commit, "github.tar.gz?token=x": commit, "dot.tgz": "", "top.TAR.GZ": ""} {
		wantFleet(t, f.Load(t.Context(), s.URL+"/"+name), "dc1", commit)
	}
	wantFleet(t, f.Load(t.Context(), www+"/dot.tgz"), "dc1", "")
	if _, err := os.Stat(f.Load(t.Context(), s.URL+"/rules.tar.gz").Dir + "/rules/base.yaml"); err != nil {
		t.Errorf("a lone rules folder was taken for a wrapper: %v", err)
	}
}

func TestTarballPolling(t *testing.T) {
	for _, validator := range []string{"etag", "date", "none"} {
		version, bodies := 1, 0
		s := newSite(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var date time.Time
			switch validator {
			case "etag":
				w.Header().Set("ETag", fmt.Sprintf(`"%d"`, version))
			case "date":
				date = time.Date(2020, 1, version, 0, 0, 0, 0, time.UTC)
			}
			content := bytes.NewReader(archive(entry{name: "fleet.yaml", text: fleetYAML(fmt.Sprint("v", version))}))
			http.ServeContent(w, r, "a.tar.gz", date, content)
			if content.Len() == 0 {
				bodies++
			}
		}))
		f, url := loader(t, source.Options{CA: s.ca}), s.URL+"/a.tar.gz"
		if first := f.Load(t.Context(), url); f.Load(t.Context(), url) != first {
			t.Errorf("%s: an unchanged tarball was loaded again", validator)
		}
		version++
		wantFleet(t, f.Load(t.Context(), url), "v2", "")
		s.Close()
		if validator != "none" && bodies != 2 {
			t.Errorf("%s: %d downloads, want 2", validator, bodies)
		}
	}
}

func TestHostileTarballs(t *testing.T) {
	outside := t.TempDir()
	t.Setenv("TMPDIR", outside)
	var huge bytes.Buffer
	_ = tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "a", Size: 1 << 40})
	whole := archive(entry{name: "fleet.yaml", text: fleetYAML("dc1")})
	for name, c := range map[string]struct {
		data []byte
		code int
		text string
	}{
		"parent":        {archive(entry{name: "../../escaped"}), 2, "points outside"},
		"absolute":      {archive(entry{name: outside + "/escaped"}), 2, "points outside"},
		"link out":      {archive(symlink("a", "../..")), 2, "points outside"},
		"absolute link": {archive(symlink("a", outside), entry{name: "a/escaped"}), 2, "points outside"},
		"link chain":    {archive(symlink("d/up", ".."), symlink("out", "d/up/..")), 2, "points outside"},
		"link from top": {archive(symlink("top/out", "..")), 2, "points outside"},
		"link circle":   {archive(symlink("a", "b"), symlink("b", "a")), 2, "forms a loop"},
		"through link":  {archive(symlink("a", "."), entry{name: "a/b"}), 2, "occurs twice"},
		"hard link":     {archive(entry{name: "a", link: "/etc/hostname", kind: tar.TypeLink}), 2, "points outside"},
		"fifo":          {archive(entry{name: "fleet.yaml", kind: tar.TypeFifo}), 2, "not a file"},
		"deep":          {archive(entry{name: strings.Repeat("d/", 100) + "a"}), 2, "64 folders"},
		"huge":          {zipped(huge.Bytes()), 2, "256 MiB"},
		"many":          {zipped(bytes.Repeat(plainArchive(entry{name: "d", kind: tar.TypeDir})[:512], 2*source.MaxFiles+1)), 2, "100,000 files"},
		"endless":       {append(whole, bytes.Repeat(zipped(make([]byte, 1<<20)), 1000)...), 2, "256 MiB"},
		"cut short":     {whole[:len(whole)-4], 1, "check that the file is complete"},
	} {
		t.Run(name, func(t *testing.T) {
			file := write(t, t.TempDir()+"/a.tar.gz", string(c.data))
			wantRefusal(t, loader(t, source.Options{}).Load(t.Context(), file), c.code, c.text)
			if _, err := os.Stat(outside + "/escaped"); err == nil {
				t.Error("a file was written outside")
			}
		})
	}
}

func TestIncludesShareTheLimits(t *testing.T) {
	// Hard links count in full, and take no room.
	entries := []entry{{name: "0", text: strings.Repeat("x", 1<<20)}}
	for i := range 100 {
		entries = append(entries, entry{name: fmt.Sprint(i + 1), link: "0", kind: tar.TypeLink})
	}
	for text, data := range map[string][]byte{"and its includes are larger than 256 MiB": archive(entries...), "limit of 100 includes": archive()} {
		s := newSite(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) }))
		var includes []string
		for i := range 150 {
			includes = append(includes, required(fmt.Sprintf("%s/team%d.tar.gz", s.URL, i)))
		}
		dir := filepath.Dir(write(t, t.TempDir()+"/fleet.yaml", fleetYAML("dc1", includes...)))
		wantRefusal(t, loader(t, source.Options{CA: s.ca}).Load(t.Context(), dir), 2, text)
		if n := s.count(anyRequest); n != 3 && n != source.MaxIncludes {
			t.Errorf("%s: %d downloads", text, n)
		}
	}
}

func FuzzTarball(f *testing.F) {
	f.Add(plainArchive(entry{name: "top/fleet.yaml", text: "name: a\n"}, symlink("top/rules/a", "../fleet.yaml")))
	f.Add(plainArchive(symlink("d/up", ".."), symlink("out", "d/up/.."), entry{name: "b", link: "out", kind: tar.TypeLink}))
	f.Fuzz(func(t *testing.T, data []byte) {
		parent := must(filepath.EvalSymlinks(t.TempDir()))
		dir, err := source.Untar(must(os.MkdirTemp(parent, "")), bytes.NewReader(zipped(data)))
		if n := len(must(os.ReadDir(parent))); n != 1 {
			t.Fatalf("%d entries beside the folder", n-1)
		}
		if err != nil {
			return
		}
		_ = filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error {
			if target, err := filepath.EvalSymlinks(name); err == nil && !strings.HasPrefix(target+"/", dir+"/") {
				t.Errorf("%s leads to %s", name, target)
			}
			return nil
		})
	})
}
