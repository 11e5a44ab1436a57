package diff

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/fstest"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/fleet/check"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// A generatedFleet is one revision of a fleet, as the choices that it is made from.
type generatedFleet struct {
	Generation      int
	OS, OSErase     string // the os role's transport, and its erase
	Data, DataErase string // what happens to the SAS disk, and its role's erase
	SaveVar         bool   // /var is on its own partition, which a reinstall keeps
	Motd            string
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func generateFleet(r *rand.Rand) generatedFleet {
	return generatedFleet{
		Generation: oneOf(r, 1, 2, 3), OS: oneOf(r, "nvme", "nvme", "nvme", "sata"), OSErase: oneOf(r, "never", "any"),
		Data: oneOf(r, "ignore", "protect", "wipe", "reuse"), DataErase: oneOf(r, "never", "own", "any"),
		SaveVar: r.IntN(4) == 0, Motd: oneOf(r, "hello", "welcome"),
	}
}

// changed returns the fleet with some of its choices made again.
func (g generatedFleet) changed(r *rand.Rand) generatedFleet {
	n := generateFleet(r)
	return generatedFleet{
		oneOf(r, g.Generation, g.Generation+1, n.Generation), oneOf(r, g.OS, g.OS, n.OS), oneOf(r, g.OSErase, n.OSErase),
		oneOf(r, g.Data, n.Data), oneOf(r, g.DataErase, n.DataErase), oneOf(r, g.SaveVar, g.SaveVar, n.SaveVar), oneOf(r, g.Motd, n.Motd),
	}
}

func (g generatedFleet) load(t *testing.T, recorded *inspect.Facts) Side {
	rule := fmt.Sprintf("name: r\ntemplates: [t.bu]\ninstall:\n  generation: %d\n", g.Generation)
	template := fmt.Sprintf("variant: fcos\nversion: 1.5.0\nstorage:\n  files: [{path: /etc/greeting, contents: {inline: %s}}]\n", g.Motd)
	filesystems := ""
	if g.SaveVar {
		rule += "  save_partitions: [var]\n"
		template += "  disks: [{device: /dev/disk/by-id/coreos-boot-disk, partitions: [{label: root, number: 4, size_mib: 16384, resize: true}, {label: var, size_mib: 0}]}]\n"
		filesystems += "{device: /dev/disk/by-partlabel/var, path: /var, format: xfs, with_mount_unit: true},"
	}
	rule += fmt.Sprintf("disks:\n  os: {match: {transport: %s}, erase: %s}\n", g.OS, g.OSErase)
	switch g.Data {
	case "protect":
		rule += "protect: [{transport: sas}]\n"
	case "wipe", "reuse":
		rule += fmt.Sprintf("  data: {match: {transport: sas}, erase: %s}\n", g.DataErase)
		filesystems += fmt.Sprintf(`{device: "{{ .disks.data.path }}", format: xfs, wipe_filesystem: %t}`, g.Data == "wipe")
	}
	files := fstest.MapFS{
		"fleet.yaml": {Data: []byte("version: 1\nname: test\n")}, "rules/r.yaml": {Data: []byte(rule)},
		"t.bu": {Data: []byte(template + "  filesystems: [" + filesystems + "]\n")},
	}
	facts, err := json.Marshal(recorded)
	must(t, err)
	files["facts/m.json"] = &fstest.MapFile{Data: facts}
	dir := t.TempDir()
	must(t, os.CopyFS(dir, files))
	renderer, err := sharedRenderer()
	must(t, err)
	return Side{Fleet: rules.Load(rules.Checkout{Dir: dir}, nil), Renderer: renderer}
}

// Sharing a renderer saves most of the work of Butane.
var sharedRenderer = sync.OnceValues(func() (*render.Renderer, error) { return render.New(render.Options{Sealed: true}) })

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newMachine() *inspect.Facts {
	facts := &inspect.Facts{Version: 1, System: inspect.System{Serial: "W1"}, Memory: 64 << 30}
	for i, transport := range []string{"nvme", "sata", "sas"} {
		facts.Disks = append(facts.Disks, inspect.Disk{
			Name: []string{"nvme0n1", "sda", "sdb"}[i], Path: "/dev/disk/by-id/" + transport, Serial: "S1" + transport,
			Transport: transport, Size: 480e9, Content: inspect.Empty,
		})
	}
	return facts
}

// installOn returns a new machine after this fleet has installed it. It is written out
// here, and does not use the prediction that diff uses.
func (g generatedFleet) installOn(t *testing.T) *inspect.Facts {
	facts := newMachine()
	plan := g.load(t, facts).plan(facts)
	if plan.Action != rules.Install {
		t.Fatalf("%+v refuses a new machine: %v", g, plan.Problems)
	}
	for i := range facts.Disks {
		switch disk := &facts.Disks[i]; {
		case disk.Transport == g.OS:
			disk.Content, disk.Table, disk.Stamp = inspect.CoreOS, "gpt", new(plan.Decision.Stamp())
			disk.Partitions = []inspect.Partition{
				{Name: disk.Name + "p3", Number: 3, Label: "boot", Start: 129 << 20, Size: 384 << 20, Volume: inspect.Volume{FSType: "ext4", FSLabel: "boot"}},
				{Name: disk.Name + "p4", Number: 4, Label: "root", Start: 513 << 20, Size: 16384 << 20, Volume: inspect.Volume{FSType: "xfs", FSLabel: "root"}},
			}
			if start := uint64(513+16384) << 20; g.SaveVar {
				disk.Partitions = append(disk.Partitions, inspect.Partition{
					Name: disk.Name + "p5", Number: 5, Label: "var", Start: start, Size: disk.Size - start - 33*512, Volume: inspect.Volume{FSType: "xfs"},
				})
			}
		case disk.Transport == "sas" && (g.Data == "wipe" || g.Data == "reuse"):
			disk.Content, disk.FSType = inspect.Data, "xfs"
		}
	}
	return facts
}

func TestDiffSaysWhatPlanThenDoes(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 14))
		old := generateFleet(r)
		now := old.changed(r)
		// The machine was recorded when it was new, or after an install from any revision.
		machine, recorded := old.installOn(t), newMachine()
		stamped := r.IntN(2) == 0
		if stamped {
			machine = oneOf(r, old, old.changed(r)).installOn(t)
			recorded = machine
		}
		after := now.load(t, recorded)
		report, err := Fleets(t.Context(), "REV", old.load(t, recorded), after)
		must(t, err)
		plan := after.plan(machine)
		fail := func(format string, args ...any) {
			t.Helper()
			t.Errorf("seed %d: %s\nold %+v\nnow %+v\nplan: %s %v\n%s", seed, fmt.Sprintf(format, args...), old, now, plan.Action, plan.Problems, report.Text())
		}
		said := checkAgreement(report, plan, fail)
		seen[fmt.Sprint(said, " ", stamped)]++

		if stamped {
			checked, err := check.Fleet(t.Context(), after.Fleet, after.Renderer)
			must(t, err)
			if checked.Machines[0].Action != plan.Action || (checked.ExitCode != 0) != (len(plan.ReinstallRefused) > 0) {
				fail("check says\n%s", checked.Table(true))
			}
		}
	}
	for _, kind := range []string{"reinstall true", "reinstall false", "refuse true", "refuse false", "wait true", "wait false", "unchanged true", "unchanged false"} {
		if seen[kind] == 0 {
			t.Errorf("no case of %q was generated: %v", kind, seen)
		}
	}
}

// checkAgreement compares a report on one machine with that machine's real plan. It returns the effect.
func checkAgreement(report *Report, plan *install.Plan, fail func(string, ...any)) Effect {
	if len(report.Groups) == 0 {
		noted := func(has func(Note) bool) bool { return slices.ContainsFunc(report.Notes, has) }
		if noted(func(n Note) bool { return len(n.Machines) > 0 }) != (plan.Action == rules.Install) {
			fail("the notes disagree about the reinstall of an unchanged machine")
		}
		if noted(func(n Note) bool { return n.Problems.Fatal() }) != (len(plan.ReinstallRefused) > 0) {
			fail("the notes disagree about the refused reinstall of an unchanged machine")
		}
		return "unchanged"
	}
	group := report.Groups[0]
	said := group.Machines[0]
	if said.Action != plan.Action || (group.Effect == Reinstall) != (plan.Action == rules.Install) {
		fail("diff says %s and %s", group.Effect, said.Action)
	}
	if len(plan.ReinstallRefused) > 0 && (group.Effect != Refuse || len(group.Problems) == 0) {
		fail("diff does not say why the reinstall is refused")
	}
	// The machine has been running, so any of its disks may hold data.
	for _, disk := range plan.Writes {
		if !group.Erases || !slices.ContainsFunc(said.Writes, func(w Write) bool { return w.Disk == disk.Path && w.Erases }) {
			fail("%s is written, and not listed as erased", disk.Path)
		}
	}
	if slices.ContainsFunc(said.Writes, func(w Write) bool { return !w.Erases }) || group.Effect == Reinstall && len(said.Writes) != len(plan.Writes) {
		fail("diff lists the writes %+v", said.Writes)
	}
	return group.Effect
}
