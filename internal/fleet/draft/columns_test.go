package draft

import (
	"os"
	"path/filepath"
	"testing"
)

func TestRowsJoinATableWithOtherHeadings(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"fleet.yaml": "name: dc1\ncolumns: {mac: Boot MAC, hostname: Name}\n",
		tableFile:    "Name,\"Boot\nMAC\"\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	d := twoRows()
	d.Write(dir)
	got, err := os.ReadFile(filepath.Join(dir, tableFile))
	if want := "Name,\"Boot\nMAC\",rack\none,02:00:00:00:00:01,\"a,\"\"b\"\"\"\ntwo,02:00:00:00:00:02,\n"; err != nil || string(got) != want {
		t.Errorf("got %q, want %q: %v %v", got, want, err, d.Problems)
	}
}
