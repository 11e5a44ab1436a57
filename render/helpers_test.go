package render

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/ignspec"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render/internal/ignition"
	"example.com/piezo/rules"
)

const fcos = "variant: fcos\nversion: 1.5.0\n"

// tree is a fleet's files by name.
type tree map[string]string

func (files tree) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// decision names templates as PATH, LAYER=PATH or LAYER>OVERRIDDEN=PATH.
func decision(t testing.TB, files tree, templates ...string) *rules.Decision {
	t.Helper()
	d := &rules.Decision{
		Fleet: &rules.Fleet{Checkout: rules.Checkout{Dir: files.write(t), Commit: "c0ffee"}, Name: "dc1"},
		Facts: &inspect.Facts{CPU: inspect.CPU{Arch: "x86_64"}},
		Rules: []string{"main"},
		Disks: map[string]rules.DiskRole{rules.OS: osRole(1)},
		Data:  expand.Data{"vars": expand.Data{}},
	}
	for _, name := range templates {
		d.Templates = append(d.Templates, *input(d, name))
	}
	return d
}

func input(d *rules.Decision, name string) *rules.Input {
	layer, path, layered := strings.Cut(name, "=")
	if !layered {
		layer, path = "main", name
	}
	layers := strings.Split(layer, ">")
	return &rules.Input{Root: d.Fleet.Dir, Path: path, Name: path, Layer: layers[0], Overrides: layers[1:],
		Pos: problem.Pos{File: "rules/main.yaml", Line: 2}}
}

func osRole(disks int) rules.DiskRole {
	role := rules.DiskRole{Pos: problem.Pos{File: "rules/main.yaml", Line: 5}}
	for i := range disks {
		role.Disks = append(role.Disks, inspect.Disk{Name: fmt.Sprintf("sd%c", 'a'+i), Path: fmt.Sprintf("/dev/disk/by-id/ata-%d", i)})
	}
	return role
}

// single is a decision with one template, t.bu, which starts on line 3.
func single(t testing.TB, text string, vars expand.Data) *rules.Decision {
	t.Helper()
	d := decision(t, tree{"t.bu": fcos + text}, "t.bu")
	d.Data["vars"] = vars
	return d
}

// rendered is a config as Ignition reads it.
type rendered struct {
	*Config
	parsed   types.Config
	warnings problem.List
}

func mustRender(t testing.TB, d *rules.Decision) rendered {
	t.Helper()
	return mustRenderWith(t, &Renderer{}, d)
}

// mustRenderWith also holds the result to Ignition's full validation, in the spec that it declares.
func mustRenderWith(t testing.TB, r *Renderer, d *rules.Decision) rendered {
	t.Helper()
	c, problems := r.Render(d)
	if problems.Fatal() {
		t.Fatal(problems)
	}
	version, _, _ := util.GetConfigVersion(c.Ignition)
	parsed, report, err := ignspec.Parse(c.Ignition, version.String())
	if err != nil || len(report.Entries) > len(problems) {
		t.Fatalf("Ignition says %v %v\n%s", err, report, c.Ignition)
	}
	return rendered{c, parsed, problems}
}

func (r rendered) entry(path string) types.File {
	for _, f := range r.parsed.Storage.Files {
		if f.Path == path {
			return f
		}
	}
	return types.File{}
}

func (r rendered) file(path string) string {
	data, _, _ := ignition.Contents(r.entry(path).Contents)
	return string(data)
}

func (r rendered) unit(name string) types.Unit {
	for _, u := range r.parsed.Systemd.Units {
		if u.Name == name {
			return u
		}
	}
	return types.Unit{}
}

func mustRefuse(t *testing.T, d *rules.Decision, says ...string) {
	t.Helper()
	c, problems := (&Renderer{}).Render(d)
	if c != nil || problems.ExitCode() != 2 {
		t.Errorf("not refused, want %q; problems: %v", says, problems)
		return
	}
	mustSay(t, problems.Error(), says...)
}

func mustSay(t *testing.T, text string, says ...string) {
	t.Helper()
	for _, want := range says {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func mustEqual[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}
