package draft

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"example.com/piezo/internal/text/problem"
)

func twoRows() *Draft {
	return &Draft{
		Files: []File{{Path: "rules/a.yaml", Data: []byte("name: a\n")}},
		Rows: []Row{
			{Pos: problem.Pos{File: "in", Line: 1}, Cells: map[string]string{"hostname": "one", "mac": "02:00:00:00:00:01", "rack": `a,"b"`}},
			{Pos: problem.Pos{File: "in", Line: 2}, Cells: map[string]string{"hostname": "two", "mac": "02:00:00:00:00:02"}},
		},
	}
}

func writeOver(t testing.TB, d *Draft, before string) (dir, after string) {
	dir = t.TempDir()
	path := filepath.Join(dir, tableFile)
	if err := os.WriteFile(path, []byte(before), 0o644); err != nil {
		t.Fatal(err)
	}
	d.Write(dir)
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return dir, string(data)
}

func utf16(text string) string {
	out, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return out
}

var merges = map[string][2]string{
	"an empty file": {"", "hostname,mac,rack\none,02:00:00:00:00:01,\"a,\"\"b\"\"\"\ntwo,02:00:00:00:00:02,\n"},
	"as a spreadsheet saves it": {
		"\ufeffHall 2;;\r\nRack;Serial;MAC\r\nr9;\"007\";\r\n;;\r\n;X1;02-00-00-00-00-01",
		"\ufeffHall 2;;\r\nRack;Serial;MAC;hostname\r\nr9;\"007\";\r\n;;\r\n\"a,\"\"b\"\"\";X1;02-00-00-00-00-01;one\r\n;;02:00:00:00:00:02;two\r\n"},
	"found by hostname, past a cell of two lines": {
		"hostname,serial,note,rack,mac\r\nONE,X1,\"a\r\nb\",\"\", \r\n# spare\r\ntwo,X2\r\n",
		"hostname,serial,note,rack,mac\r\nONE,X1,\"a\r\nb\",\"a,\"\"b\"\"\", 02:00:00:00:00:01\r\n# spare\r\ntwo,X2,,,02:00:00:00:00:02\r\n"},
	"with CR alone": {
		"hostname,mac\r\rtwo,\r",
		"hostname,mac,rack\r\rtwo,02:00:00:00:00:02\rone,02:00:00:00:00:01,\"a,\"\"b\"\"\"\r"},
	"UTF-16 with tabs": {
		utf16("mac\thostname\n0200.0000.0002\ttwo\n"),
		utf16("mac\thostname\track\n0200.0000.0002\ttwo\n02:00:00:00:00:01\tone\t\"a,\"\"b\"\"\"\n")},
}

func TestRowsJoinAnExistingTable(t *testing.T) {
	for name, texts := range merges {
		d := twoRows()
		dir, after := writeOver(t, d, texts[0])
		if after != texts[1] || len(d.Problems) > 0 {
			t.Errorf("%s: got\n%q, want\n%q\n%v", name, after, texts[1], d.Problems)
		}
		if again := twoRows(); again.Write(dir) != nil || len(again.Problems) > 0 {
			t.Errorf("%s: a second run changed something: %v", name, again.Problems)
		}
	}
}

func TestConflictsWriteNothing(t *testing.T) {
	for before, want := range map[string]string{
		"hostname,mac\nother,02:00:00:00:00:01\n":             `in:1: this machine's hostname is "one", but`,
		"hostname,mac\ntwo,02:00:00:00:00:09\n":               `in:2: this machine's mac is "02:00:00:00:00:02", but`,
		"hostname,mac,serial\n,02:00:00:00:00:01,\none,,X1\n": "matches both line 2 and line 3",
		"name,address\n":        "no header row",
		"serial\n7.12033E+18\n": "machines.csv:2:1",
	} {
		d := twoRows()
		dir, after := writeOver(t, d, before)
		if entries, _ := os.ReadDir(dir); after != before || len(entries) != 1 || !strings.Contains(d.Problems.Error(), want) {
			t.Errorf("%q: %v; want %q", before, d.Problems, want)
		}
	}
}

func TestAFailedWriteIsUndone(t *testing.T) {
	dir, d := t.TempDir(), twoRows()
	d.Files = append(d.Files, File{Path: "docs/a"}, File{Path: "docs/a/b"})
	d.Write(filepath.Join(dir, "new"))
	if entries, _ := os.ReadDir(dir); len(entries) > 0 || d.Problems.ExitCode() != 1 {
		t.Errorf("left %v after %v", entries, d.Problems)
	}
}

// FuzzMerge holds that a merge only inserts bytes, and leaves nothing to add.
func FuzzMerge(f *testing.F) {
	for _, texts := range merges {
		f.Add(texts[0])
	}
	f.Fuzz(func(t *testing.T, before string) {
		d := twoRows()
		dir, after := writeOver(t, d, before)
		rest := before
		for i := range len(after) {
			rest = strings.TrimPrefix(rest, after[i:i+1])
		}
		if rest != "" {
			t.Fatalf("%q lost %q", after, rest)
		}
		if again := twoRows(); !d.Problems.Fatal() && (again.Write(dir) != nil || again.Problems.Fatal()) {
			t.Fatalf("%q is incomplete: %v", after, again.Problems)
		}
	})
}

func TestAHostnameAloneDoesNotJoinTwoMachines(t *testing.T) {
	d, before := twoRows(), "hostname,uuid\none,4c4c4544-0051-5810-8037-b4c04f4c3002\n"
	if _, after := writeOver(t, d, before); after != before || !strings.Contains(d.Problems.Error(), "machines.csv:2 has this machine's hostname but none of its ids") {
		t.Errorf("got %q and %v", after, d.Problems)
	}
}

func TestARetiredRowKeepsItsOwnIDs(t *testing.T) {
	const before = "hostname,serial,state,mac,rack\none,OLD1,retired,,\ntwo,X2,,,\n"
	const want = "hostname,serial,state,mac,rack\none,OLD1,retired,,\ntwo,X2,,02:00:00:00:00:02,\none,,,02:00:00:00:00:01,\"a,\"\"b\"\"\"\n"
	// The included rules are not fetched, and could retire the row "two".
	for include, first := range map[string]int{"": 1, "include: [{source: 'https://git.example.test/base.git#main'}]\n": 2} {
		w := &writer{dir: t.TempDir()}
		w.create(File{Path: "fleet.yaml", Data: []byte("version: 1\nname: dc1\n" + include)})
		w.create(File{Path: "rules/retire.yaml", Data: []byte("name: retire\nmatch: {vars.state: retired}\nretire: {}\n")})
		w.create(File{Path: tableFile, Data: []byte(before)})
		for _, warnings := range []int{first, 0} { // the second import finds the new row
			d := twoRows()
			d.Write(w.dir)
			if after, err := os.ReadFile(filepath.Join(w.dir, tableFile)); string(after) != want || d.Problems.Fatal() || len(d.Problems) != warnings {
				t.Errorf("got %q, %v and %v", after, err, d.Problems)
			}
		}
	}
}
