package check

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// checkMany checks a rule against n identical machines, each with one disk of that content.
func checkMany(t *testing.T, rule string, n int, content string) *Report {
	t.Helper()
	files := fstest.MapFS{"fleet.yaml": {Data: []byte("version: 1\nname: test\n")}, "rules/r.yaml": {Data: []byte(rule)}}
	for i := range n {
		files[fmt.Sprintf("facts/rack %d/m%d.json", i%3, i)] = &fstest.MapFile{Data: fmt.Appendf(nil, `{"version": 1,
			"system": {"serial": "M%dX"}, "nics": [{"name": "eno1", "mac": "00:00:5e:00:53:%02[1]x"}],
			"disks": [{"name": "sda", "path": "/dev/disk/by-id/d%[1]d", "serial": "D%[1]dX", "size": 480000000000, "content": %q}]}`, i, content)}
	}
	return checkFiles(t, files, n)
}

func checkFiles(t *testing.T, files fstest.MapFS, n int) *Report {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	r, err := render.New(render.Options{Sealed: true})
	if err != nil {
		t.Fatal(err)
	}
	report, err := Fleet(t.Context(), rules.Load(rules.Checkout{Dir: dir}, nil), r)
	if err != nil || len(report.Machines) != n {
		t.Fatalf("got %v, %v", report, err)
	}
	return report
}

func TestAddressesThatMayRepeat(t *testing.T) {
	for _, c := range []struct {
		name, network string
		code          int
	}{
		{"on a port", `lan0: {type: ethernet, ports: lan, addresses: [192.0.2.9/24]}`, 2},
		{"on a bridge with a port", `br0: {type: bridge, ports: lan, addresses: [192.0.2.9/24]}`, 2},
		{"on a bridge without ports", `br0: {type: bridge, addresses: [192.0.2.9/24]}`, 0},
		{"link-local", `lan0: {type: ethernet, ports: lan, addresses: ["fe80::9/64"]}`, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			report := checkMany(t, "name: r\nnics: {lan: {}}\nnetwork: {"+c.network+"}\n", 2, "empty")
			table := report.Table(true)
			if report.ExitCode != c.code || strings.Contains(table, "have the address") != (c.code != 0) {
				t.Errorf("exit code %d, want %d:\n%s", report.ExitCode, c.code, table)
			}
		})
	}
}

func TestLargeReportStaysShort(t *testing.T) {
	report := checkMany(t, "name: r\n", 200, "data")
	short := report.Table(false)
	if report.ExitCode != 4 || strings.Count(short, "\n") > 30 || !strings.Contains(short, "190 similar problems") {
		t.Errorf("exit code %d:\n%s", report.ExitCode, short)
	}
	if n := strings.Count(report.Table(true), "holds data"); n != 200 {
		t.Errorf("the long form has %d of 200 problems", n)
	}
}

func TestUUIDInEitherByteOrder(t *testing.T) {
	const uuid, swapped = "a1b2c3d4-e5f6-11eb-8000-020000aabb01", "d4c3b2a1-f6e5-eb11-8000-020000aabb01"
	for serial, want := range map[string]string{"A1X": "keep only one file", "B2X": "2 machines have the UUID " + swapped} {
		files := fstest.MapFS{"fleet.yaml": {Data: []byte("version: 1\nname: test\n")}}
		for name, ids := range map[string][]any{"a": {"A1X", uuid}, "b": {serial, swapped}} {
			files["facts/"+name+".json"] = &fstest.MapFile{Data: fmt.Appendf(nil, `{"version": 1, "system": {"serial": %q, "uuid": %q}}`, ids...)}
		}
		if table := checkFiles(t, files, 2).Table(true); !strings.Contains(table, want) {
			t.Errorf("no %q in\n%s", want, table)
		}
	}
}
