package install

import (
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/installtest"
	"example.com/piezo/rules"
)

func planWithTemplate(t *testing.T, facts *inspect.Facts, rule, template string) *Plan {
	t.Helper()
	dir, files := t.TempDir(), fleetFiles(rule+"\ntemplates: [t.bu]")
	files["t.bu"] = butaneHead + template
	installtest.WriteFiles(t, dir, files)
	return planIn(t, dir, facts)
}

func TestATemplateMirrorWorksOrGivesOneError(t *testing.T) {
	facts := machine(disk("sda", "A"), disk("sdb", "B"))
	p := planWithTemplate(t, facts, "disks: {os: {pick: first}}", "boot_device: {mirror: {devices: [/dev/sda, /dev/sdb]}}")
	if len(p.Problems) != 1 || p.Action != rules.Refuse || !strings.Contains(p.Problems.Error(), "disks: {os: {count: 2}}") {
		t.Errorf("kernel names gave %s: %v", p.Action, p.Problems)
	}
	p = planWithTemplate(t, facts, "disks: {os: {pick: first}, second: {}}", "boot_device: {mirror: {devices: [{{ .disks.os.path }}, {{ .disks.second.path }}]}}")
	if p.Action != rules.Install || len(p.Writes) != 2 {
		t.Errorf("roles gave %s: %v", p.Action, p.Problems)
	}
}

func TestAFileUnderUsrStopsOnlyAnInstall(t *testing.T) {
	const rule, template = "disks: {os: {erase: own}}", "storage: {files: [{path: /usr/bin/a}]}"
	if p := planWithTemplate(t, machine(disk("sda", "A")), rule, template); p.Action != rules.Refuse {
		t.Errorf("a new machine gets %s", p.Action)
	}
	for _, generation := range []string{"1", "2"} {
		if p := planWithTemplate(t, machine(disk("sda", "A", coreOS, stamped())), rule+"\ninstall: {generation: "+generation+"}", template); p.Action != rules.Keep {
			t.Errorf("an installed machine gets %s at generation %s: %v", p.Action, generation, p.Problems)
		}
	}
}

func TestInstallChecksTheLiveSystemsOwnFiles(t *testing.T) {
	p := planWithTemplate(t, machine(disk("sda", "A")), "disks: {os: {}}", "storage: {files: [{path: /etc/rare.conf, contents: {inline: a}}]}")
	root := t.TempDir()
	installtest.WriteFiles(t, root, map[string]string{"usr/etc/passwd": "", "usr/etc/rare.conf": ""})
	r := newRun(p, Options{HostRoot: root})
	if err := r.checkLiveRootfs(); p.Action != rules.Install || err == nil || r.asProblem(err).Kind != rules.Unsafe || !strings.Contains(err.Error(), "t.bu:3:") {
		t.Errorf("the plan is %s, and the live check gives %v", p.Action, err)
	}
}
