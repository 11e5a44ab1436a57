package draft

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/piezo/internal/text/yamldoc"
)

func TestFillRowsAcceptsATableLargerThanAYAMLFile(t *testing.T) {
	if testing.Short() {
		t.Skip("edits a table of 16 MiB")
	}
	dir := t.TempDir()
	path := filepath.Join(dir, tableFile)
	rest := "two,X2," + strings.Repeat("x", yamldoc.MaxSize) + "\n"
	if err := os.WriteFile(path, []byte("hostname,serial,note\none,,\n"+rest), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := FillRows(dir, map[int]map[string]string{2: {"serial": "X1"}}); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != "hostname,serial,note\none,X1,\n"+rest {
		t.Errorf("got %.60q: %v", got, err)
	}
}
