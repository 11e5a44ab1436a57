package install

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/installtest"
	"example.com/piezo/internal/host"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

func TestRecheckDisks(t *testing.T) {
	os, other := disk("sda", "OS"), disk("sdb", "OTHER")
	before := []inspect.Disk{os, other}
	for want, now := range map[string][]inspect.Disk{
		"":                           {os, disk("sdc", "STICK", whole(xfs("x")))},
		"sda has disappeared":        {other},
		"sda has become a different": {disk("sda", "OTHER"), disk("sdb", "OS")},
		"content or use of sda":      {disk("sda", "OS", whole(xfs("new"))), other},
		"of sda has changed":         {disk("sda", "OS", func(d *inspect.Disk) { d.Busy = true }), other},
		"has appeared on sdb3":       {os, disk("sdb", "OTHER", coreOS)},
	} {
		if got := describeChange([]inspect.Disk{os}, before, now); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestStagedFilesArePrivateAndOneInstallRuns(t *testing.T) {
	h := &host.Host{Root: t.TempDir()}
	installtest.Check(t, os.Mkdir(h.Path("/run"), 0o755))
	release, err := lockAndStage(h)
	installtest.Check(t, err)
	_, err = lockAndStage(h)
	installtest.WantError(t, err, "another piezo")
	installtest.Check(t, stageConfig(h, &render.Config{Ignition: []byte("secret"), Network: []render.File{{Name: "a.nmconnection"}}}))
	for _, name := range []string{host.RunDir, configFile, networkDir + "/a.nmconnection"} {
		if info, err := os.Stat(h.Path(name)); err != nil || info.Mode()&0o077 != 0 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	release()
	if _, err := os.Stat(h.Path(host.RunDir)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the staged files remain: %v", err)
	}
}

func TestKeepUnderBIOSStops(t *testing.T) {
	p := planFor(t, machine(disk("sda", "OS", coreOS, stamped())), "")
	opts := Options{HostRoot: t.TempDir()}
	installtest.Check(t, os.Mkdir(opts.HostRoot+"/run", 0o755))
	installtest.Check(t, Run(t.Context(), p, opts))
	err := After(t.Context(), p, opts, "")
	if installtest.WantError(t, err, "put that disk first in the boot order"); !errors.Is(err, ErrStuck) {
		t.Errorf("%v is not ErrStuck", err)
	}
}

// On a host that is only a folder, Execute gets as far as the image.
func TestExecuteChangesNoPlan(t *testing.T) {
	for action, target := range map[rules.Action]inspect.Disk{rules.Install: disk("sda", "OS"), rules.Keep: disk("sda", "OS", coreOS, stamped())} {
		root := t.TempDir()
		installtest.WriteFiles(t, root, map[string]string{"usr/bin/coreos-installer": "", "run/udev/control": "", "proc/cmdline": "quiet", configFile: "stale"})
		p := planFor(t, machine(target), "install: {generation: 2, image: {file: /missing, insecure: true}}")
		result, err := Execute(t.Context(), p, Options{HostRoot: root})
		var failure problem.Problem
		if !errors.As(err, &failure) || failure.Kind != problem.Failed || !strings.HasPrefix(err.Error(), "rules/all.yaml:2:") {
			t.Errorf("got %v", err)
		}
		if result.Plan.Action != action {
			t.Errorf("the result's action is %s, want %s", result.Plan.Action, action)
		}
		if p.Action != rules.Install || p.Decision.Action != rules.Install || len(p.Decision.Problems) > 0 || p.Stuck() != nil {
			t.Errorf("the plan has changed: %+v", p)
		}
		if left, _ := filepath.Glob(root + host.RunDir + "/*"); left != nil {
			t.Errorf("%v remain", left)
		}
	}
}
