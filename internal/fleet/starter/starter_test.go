package starter

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

func disk(serial, transport string, size uint64, content inspect.Content) inspect.Disk {
	return inspect.Disk{Name: "sd" + strings.ToLower(serial), Serial: serial, Path: "/dev/disk/by-id/" + serial, Transport: transport, Size: size, Content: content}
}

func server(serial, product string, disks ...inspect.Disk) *inspect.Facts {
	return &inspect.Facts{Version: 1, System: inspect.System{Serial: serial, Product: product}, Disks: disks}
}

func plan(t *testing.T, dir string, facts *inspect.Facts) *install.Plan {
	t.Helper()
	renderer, err := render.New(render.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return install.NewPlan(rules.Load(rules.Checkout{Dir: dir}, nil), renderer, facts)
}

func TestProposedRules(t *testing.T) {
	const empty, data = inspect.Empty, inspect.Data
	sled := func(mac string) *inspect.Facts {
		facts := server("CHASSIS", "", disk("A", "nvme", 1024209543168, empty))
		facts.NICs = []inspect.NIC{{Name: "usb0", MAC: "b0:" + mac[3:], BMC: true}, {Name: "eno1", MAC: mac}}
		return facts
	}
	machines := map[string]struct {
		facts *inspect.Facts
		disk  string // "" if it must be refused
	}{
		"smallest":  {server("S1", "R650", disk("A", "sas", 8e12, empty), disk("B", "sata", 240057409536, empty), disk("C", "usb", 64e9, empty)), "B"},
		"alike":     {server("S2", "R650", disk("A", "sata", 240e9, empty)), "A"},
		"other":     {server("S3", "R650", disk("A", "nvme", 960e9, empty), disk("B", "fc", 100e9, empty)), "A"},
		"twins":     {server("S4", "R750 [x]*", disk("A", "sata", 480e9, empty), disk("B", "sata", 480e9, empty)), "A"},
		"full-twin": {server("S5", "{{ .x }}", disk("A", "sata", 480e9, data), disk("B", "sata", 480e9, empty)), "B"},
		"full":      {server("S6", "NUC", disk("A", "sata", 480e9, data)), ""},
		"coreos":    {server("S7", "true", disk("A", "sata", 480e9, inspect.CoreOS), disk("B", "sata", 120e9, empty)), ""},
		"sled-1":    {sled("02:00:00:00:00:01"), "A"},
		"sled-2":    {sled("02:00:00:00:00:02"), "A"},
	}
	dir := t.TempDir()
	options := Options{Dir: dir, Name: "test"}
	for name, m := range machines {
		text, _ := json.Marshal(m.facts)
		path := filepath.Join(t.TempDir(), name+".json")
		if err := os.WriteFile(path, text, 0o644); err != nil {
			t.Fatal(err)
		}
		options.Facts = append(options.Facts, path)
	}
	d, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	if d.Write(dir); len(d.Problems) > 0 {
		t.Fatal(d.Problems)
	}
	for name, m := range machines {
		facts, err := inspect.ReadFile(filepath.Join(dir, "facts", name+".json"))
		if err != nil {
			t.Fatal(err)
		}
		switch p := plan(t, dir, facts); {
		case m.disk == "" && p.Problems.ExitCode() == 4:
		case len(p.Problems) > 0 || p.Decision.Hostname != name || p.Decision.Disks[rules.OS].Disks[0].Serial != m.disk:
			t.Errorf("%s: %v, on %v", name, p.Problems, p.Decision.Disks)
		}
	}
	if p := plan(t, dir, server("S9", "R750 [x]*", disk("A", "sata", 480e9, empty))); p.Problems.ExitCode() != 3 {
		t.Errorf("an unlisted machine gets %v", p.Problems)
	}
	if files, _ := os.ReadDir(filepath.Join(dir, "rules")); len(files) != 7 {
		t.Errorf("%d rules for 7 kinds of machine", len(files))
	}
}

// The examples in comments must work when they are uncommented.
func TestCommentedExamplesWork(t *testing.T) {
	dir := t.TempDir()
	d, err := New(Options{Dir: dir, Name: "007"})
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile(`(?m)^# ([a-z]+:|  )`)
	for i, file := range d.Files {
		if file.Path == "rules/all.yaml" || file.Path == "templates/base.bu" {
			d.Files[i].Data = example.ReplaceAll(file.Data, []byte("$1"))
		}
	}
	d.Write(dir)
	facts := server("S1", "PowerEdge R650", disk("A", "sata", 480e9, inspect.Empty))
	facts.Memory = 128 << 30
	facts.NICs = []inspect.NIC{{Name: "a", MAC: "02:00:00:00:00:01", Carrier: new(true)}, {Name: "b", MAC: "02:00:00:00:00:02", Carrier: new(true)}}
	p := plan(t, dir, facts)
	if len(d.Problems)+len(p.Problems) > 0 {
		t.Fatal(d.Problems, p.Problems)
	}
	if p.Decision.Hostname != "node-s1" || len(p.Config.Network) != 3 || !strings.Contains(string(p.Config.Ignition), "ssh-ed25519") {
		t.Errorf("%s, %d keyfiles, %s", p.Decision.Hostname, len(p.Config.Network), p.Config.Ignition)
	}
}
