package install

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/installtest"
	"example.com/piezo/rules"
)

// shuffled is a scenario's machine after a boot that probed its disks in another order.
func (w *scenario) shuffled() *inspect.Facts {
	facts := w.facts()
	for i, n := range w.Perm(len(facts.Disks)) {
		d := &facts.Disks[i]
		if d.Name = fmt.Sprintf("sd%c", 'a'+n); d.Transport == "nvme" {
			d.Name = fmt.Sprintf("nvme%dn1", n)
		}
		d.Partitions = slices.Clone(d.Partitions)
		for j := range d.Partitions {
			d.Partitions[j].Name = partitionName(d.Name, j+1)
		}
	}
	w.Shuffle(len(facts.Disks), func(i, j int) { facts.Disks[i], facts.Disks[j] = facts.Disks[j], facts.Disks[i] })
	return facts
}

// scattered is a scenario's fleet, with its rules dealt anyhow into files.
func (w *scenario) scattered() map[string]string {
	files := map[string]string{"fleet.yaml": "version: 1\nname: dc1\n", "t.bu": w.template()}
	parts := append(w.settings(), "templates: [t.bu]")
	for _, i := range w.Perm(len(parts)) {
		files[fmt.Sprintf("%d.bu", i)] = butaneHead + fmt.Sprintf("storage: {files: [{path: /etc/%d, contents: {inline: '{{ .system.serial }}'}}]}\n", i)
		part := parts[i]
		if !strings.HasPrefix(part, "templates") {
			part += fmt.Sprintf("\ntemplates: [%d.bu]", i)
		}
		files[oneOf(w, "rules/a.yaml", "rules/m/n.yml", "rules/z.yaml")] += fmt.Sprintf("---\nname: r%d\n%s\n", i, part)
	}
	return files
}

// outcome is a plan without kernel names or positions.
func outcome(p *Plan) string {
	if p.Action != rules.Install {
		return string(p.Action)
	}
	serials := map[string][]string{}
	for role, disks := range p.Disks {
		for _, d := range disks {
			serials[role] = append(serials[role], d.Serial)
		}
	}
	return fmt.Sprintln(serials, p.InstallerArgs, string(p.Config.Ignition))
}

func TestOrderNeverMatters(t *testing.T) {
	dir, installs := t.TempDir(), 0
	for seed := range uint64(400) {
		w := newScenario(seed)
		if strings.Contains(w.storage, "/dev/sd") || strings.Contains(w.storage, "/dev/nvme") {
			continue // a template that spells out a kernel name depends on it
		}
		var outcomes []string
		for range 3 {
			installtest.Check(t, os.RemoveAll(filepath.Join(dir, "rules")))
			installtest.WriteFiles(t, dir, w.scattered())
			outcomes = append(outcomes, outcome(planIn(t, dir, w.shuffled())))
		}
		if outcomes = slices.Compact(outcomes); len(outcomes) > 1 {
			t.Fatalf("seed %d:\n%s", seed, strings.Join(outcomes, "\n"))
		}
		if strings.Contains(outcomes[0], "ignition") {
			installs++
		}
	}
	if installs < 30 {
		t.Errorf("only %d plans install, which proves little", installs)
	}
}
