package install_test

import (
	"errors"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/install/internal/installtest"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// A program written against the first release calls Run and After with the same plan.
func TestRunAndAfterOnAFailedReinstall(t *testing.T) {
	dir, root := t.TempDir(), t.TempDir()
	installtest.WriteFiles(t, dir, map[string]string{
		"fleet.yaml":     "version: 1\nname: dc1\n",
		"rules/all.yaml": "name: all\ninstall: {generation: 2, after: stay, image: {file: /missing, insecure: true}}\n",
	})
	installtest.WriteFiles(t, root, map[string]string{"usr/bin/coreos-installer": "", "run/udev/control": "", "proc/cmdline": "quiet"})
	facts := &inspect.Facts{
		Version: 1, System: inspect.System{Serial: "7XK2P93"}, Firmware: inspect.Firmware{Mode: "bios"},
		Disks: []inspect.Disk{{
			Name: "sda", Path: "/dev/disk/by-id/ata-OS", Size: 480e9, Transport: "sata", Content: inspect.CoreOS,
			Stamp: &inspect.Stamp{Version: 1, Fleet: "dc1", Generation: 1, Machine: inspect.MachineIDs{Serial: "7XK2P93"}},
		}},
	}
	renderer, err := render.New(render.Options{})
	installtest.Check(t, err)
	plan := install.NewPlan(rules.Load(rules.Checkout{Dir: dir}, nil), renderer, facts)
	if plan.Action != rules.Install {
		t.Fatalf("the action is %s: %v", plan.Action, plan.Problems)
	}

	opts := install.Options{HostRoot: root}
	installtest.WantError(t, install.Run(t.Context(), plan, opts), "nothing was written")
	if plan.Action != rules.Keep || plan.Decision.Action != rules.Keep || plan.InstallDisk.Name != "sda" || plan.InstallerArgs != nil || plan.Writes != nil {
		t.Errorf("the plan does not keep the old install: %+v", plan)
	}
	for _, problems := range []rules.Problems{plan.Problems, plan.Decision.Problems} {
		if problems.Fatal() || !strings.Contains(problems.Error(), "/missing") {
			t.Errorf("the failure is not a warning: %v", problems)
		}
	}
	// A BIOS cannot be told to start the old install, so After must not reboot.
	for _, err := range []error{plan.Stuck(), install.After(t.Context(), plan, opts, "")} {
		if !errors.Is(err, install.ErrStuck) {
			t.Errorf("got %v, want ErrStuck", err)
		}
	}
}
