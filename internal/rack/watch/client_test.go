package watch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

const header = "serial,hostname,ip\n"

// planner loads a fleet with these rows. It plans a machine and reports that, as install does.
func planner(t *testing.T, rows string) func(*report.Client, *inspect.Facts) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{
		"fleet.yaml":         "version: 1\nname: dc1\ndefaults: {vars: {password: s3cret}}\n",
		"machines.csv":       header + rows,
		"rules/compute.yaml": "name: compute\nmatch: {system.product: PowerEdge*}\ntemplates: [base.bu]\ndisks: {os: {match: {transport: nvme}}}\n",
		"base.bu":            "variant: fcos\nversion: 1.5.0\npasswd:\n  users:\n    - name: core\n      password_hash: \"{{ .vars.password }}\"\n",
	})
	fleet := rules.Load(rules.Checkout{Dir: dir, Source: "https://git.example.com/fleet.git", Commit: "3f9c1e07b52ad4c8816e0f7a9b3d25c4e8a1f6d0"}, nil)
	if err := fleet.Problems.Err(); err != nil {
		t.Fatal(err)
	}
	renderer := must(render.New(render.Options{}))
	return func(r *report.Client, facts *inspect.Facts) {
		plan := install.NewPlan(fleet, renderer, facts)
		r.Facts(facts)
		r.Plan(plan, explain.Text(plan, false))
	}
}

func stamped(facts *inspect.Facts) *inspect.Facts {
	facts.Disks[0].Content = inspect.CoreOS
	facts.Disks[0].Stamp = &inspect.Stamp{Version: 1, Fleet: "dc1", Generation: 1, Machine: inspect.MachineIDs{Serial: facts.System.Serial, MACs: facts.MACs()}}
	return facts
}

func TestReportsFollowAnInstall(t *testing.T) {
	s := serve(t, t.TempDir(), "127.0.0.1:0")
	plan := planner(t, "SN1,node-1\nSN2,node-2\nSN3,node-3\nSN4,node-4\n")
	full := machine(2, "SN2")
	full.Disks[0].Content = inspect.Data
	for _, c := range []struct {
		facts *inspect.Facts
		then  func(*report.Client)
		want  report.State
		text  string
	}{
		{machine(1, "SN1"), (*report.Client).Done, report.Installed, "node-1"},
		{full, func(*report.Client) {}, report.Refused, "erase"},
		{stamped(machine(3, "SN3")), (*report.Client).Done, report.Kept, "node-3"},
		{machine(4, "SN4"), func(r *report.Client) {
			r.Fail(errors.New(`Get "https://a:s3cret@mirror.example.com/os.xz?key=s3cret": EOF`))
		}, report.Failed, `https://mirror.example.com/os.xz\": EOF`},
		{machine(5, "SN5"), func(*report.Client) {}, report.Unknown, `"columns": [`},
	} {
		r := s.reporter()
		plan(r, c.facts)
		c.then(r)
		r.Close()
		id := report.MachineID(c.facts)
		eventually(t, func() bool {
			got, _ := s.store.read(id)
			return got.State == c.want
		})
		if saved := string(must(os.ReadFile(s.store.state(id + ".json")))); !strings.Contains(saved, c.text) {
			t.Errorf("no %s in %s", c.text, saved)
		}
	}
	files := os.DirFS(string(s.store.folder))
	for _, name := range must(fs.Glob(files, "*/*.json")) {
		if data := must(fs.ReadFile(files, name)); strings.Contains(string(data), "s3cret") {
			t.Errorf("%s holds a secret:\n%s", name, data)
		}
	}
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened")
		}
	}
}

func TestReportArrivesOnceTheServerIsBack(t *testing.T) {
	s := serve(t, t.TempDir(), "127.0.0.1:0")
	s.stop()
	r := s.reporter()
	defer r.Close()
	r.Facts(machine(1, "SN1"))
	eventually(t, func() bool { return r.Err() != nil })
	s = serve(t, string(s.store.folder), s.address)
	eventually(t, func() bool {
		machines := s.store.list("", 0, time.Now()).Machines
		return len(machines) == 1
	})
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	for name, text := range files {
		file := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}
