package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

const recipes = "../../docs/recipes.md"

// repairs are what happens to a machine before a recipe begins.
var repairs = map[string]struct {
	hostname string
	repair   func(*inspect.Facts)
}{
	"Replace the system disk": {"node-1", func(f *inspect.Facts) { f.Disks[1] = newDisk("sda", "sata", "NEW") }},
	"Replace half a mirror":   {"db-1", func(f *inspect.Facts) { f.Disks[1] = newDisk("sda", "sata", "NEW") }},
	"Replace the board": {"node-1", func(f *inspect.Facts) {
		f.System.Serial, f.System.UUID, f.NICs[0].MAC = "A9", uuidFor("A9"), "52:54:00:00:00:a9"
	}},
	"Replace a network card": {"node-1", func(f *inspect.Facts) { f.NICs[0].MAC = "52:54:00:00:00:a9" }},
}

func uuidFor(serial string) string {
	return "5c1d7a52-93be-4f60-8a47-d20e6b19c3" + strings.ToLower(serial)
}

func newDisk(name, transport, serial string) inspect.Disk {
	return inspect.Disk{Name: name, Transport: transport, Serial: serial, Path: "/dev/disk/by-id/" + transport + "-" + serial, Size: 480e9, Content: inspect.Empty}
}

// TestRecipes runs each section of the page on a new copy of the page's fleet, and wants the output shown.
func TestRecipes(t *testing.T) {
	for _, program := range []string{"git", "ssh-keygen"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	page, err := os.ReadFile(recipes)
	if err != nil {
		t.Fatal(err)
	}
	sections := strings.Split(string(page), "\n## ")
	for _, section := range sections[1:] {
		title, _, _ := strings.Cut(section, "\n")
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			f := &statusFleet{ciRepository: ciRepository{t, filepath.Join(t.TempDir(), "fleet")}}
			f.write("fleet.yaml", "version: 1\nname: dc1\n")
			f.follow(sections[0])
			f.sh("git init -q; ssh-keygen -q -t ed25519 -N '' -f ../old; cp ../old.pub templates/admin.pub")
			for hostname, serial := range map[string]string{"node-1": "A1", "node-2": "A2", "db-1": "B1"} {
				f.installNew(serial, hostname == "db-1")
				if r := repairs[title]; r.hostname == hostname {
					r.repair(&f.facts)
				}
				f.record("facts/" + hostname + ".json")
			}
			f.commit()
			if f.follow(section) == 0 {
				t.Error("the recipe runs no command")
			}
		})
	}
}

// follow writes a section's files and runs its commands. It returns the number of commands.
func (f *statusFleet) follow(section string) (commands int) {
	for _, b := range blocksIn(recipes, []byte(section)) {
		if b.file != "" {
			f.write(b.file, b.text)
		}
		for _, s := range b.steps() {
			if commands++; f.sh(s.command) != s.output {
				f.Errorf("$ %s%s", s.command, f.sh(s.command))
			}
		}
	}
	return commands
}

// installNew sets the facts to those that a new machine would have after its install.
func (f *statusFleet) installNew(serial string, mirror bool) {
	f.facts = inspect.Facts{
		Version: 1, System: inspect.System{Serial: serial, UUID: uuidFor(serial)}, CPU: inspect.CPU{Arch: "x86_64"}, Firmware: inspect.Firmware{Mode: "uefi"},
		Disks: []inspect.Disk{newDisk("nvme0n1", "nvme", serial+"DATA"), newDisk("sda", "sata", serial+"OS")},
		NICs:  []inspect.NIC{{Name: "eno1", MAC: fmt.Sprint("52:54:00:00:00:", strings.ToLower(serial)), Speed: 25000}},
	}
	if mirror {
		f.facts.Disks = append(f.facts.Disks, newDisk("sdb", "sata", serial+"OS2"))
	}
	renderer, err := render.New(render.Options{})
	f.must(err)
	plan := install.NewPlan(rules.Load(rules.Checkout{Dir: f.dir}, nil), renderer, &f.facts)
	f.must(plan.Problems.Err())
	for _, after := range plan.DisksAfter() {
		if after.Stamp != nil {
			after.Stamp.ConfigDigest = plan.ConfigDigest()
		}
		for i, disk := range f.facts.Disks {
			if disk.Name == after.Name {
				f.facts.Disks[i] = after
			}
		}
	}
}
