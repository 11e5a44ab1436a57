package systemd

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestSystemdAcceptsTheUnits(t *testing.T) {
	if testing.Short() {
		t.Skip("needs systemd-analyze")
	}
	// A root with this machine's stock units, and stand-ins for what only CoreOS has.
	root := t.TempDir()
	for name, text := range map[string]string{
		"etc/systemd/system/piezo.service":                   Agent,
		"etc/systemd/system/piezo-pull.service":              Pull,
		"usr/lib/systemd/system/coreos-installer-pre.target": "[Unit]\n",
		"usr/bin/podman": "",
		"usr/bin/bash":   "",
	} {
		name = filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		mode := os.FileMode(0o644)
		if filepath.Base(filepath.Dir(name)) == "bin" {
			mode = 0o755
		}
		if err := os.WriteFile(name, []byte(text), mode); err != nil {
			t.Fatal(err)
		}
	}
	if out, err := exec.Command("sh", "-c", `cp /usr/lib/systemd/system/*.target "$0"/usr/lib/systemd/system/`, root).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	// A misspelt key is only a warning, so any output is a failure.
	out, err := exec.Command("systemd-analyze", "verify", "--root="+root, "piezo.service", "piezo-pull.service").CombinedOutput()
	if err != nil || len(out) > 0 {
		t.Errorf("systemd-analyze verify: %v\n%s", err, out)
	}
}
