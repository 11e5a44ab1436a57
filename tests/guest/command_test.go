package guest

import (
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/tests/lab"
)

func TestInstallAsksAndWaits(t *testing.T) {
	t.Parallel()
	g := lab.NewGuest(t, inspect.Facts{
		System: inspect.System{Serial: "7XK2P93"},
		Disks: []inspect.Disk{
			{Name: "first", Transport: "virtio", Size: 20e9, Serial: "FIRST"},
			{Name: "second", Transport: "virtio", Size: 20e9, Serial: "SECOND"},
		},
	})
	g.Write("fleet/fleet.yaml", "version: 1\nname: dc1\ndefaults:\n  install: {image: {file: /lab/small.raw, insecure: true}}\n")
	g.Write("fleet/rules/all.yaml", "name: all\ndisks:\n  os: {match: {serial: FIRST}}\n")
	boot := g.Job(`
		printf '#!/bin/sh\necho "$@" >> /mnt/systemctl\n' > /usr/bin/systemctl; chmod +x /usr/bin/systemctl
		blank() { cmp -n 20000000 "$(disk "$1")" /dev/zero; }

		rm /run/ostree-live
		try dry-run piezo install --dry-run --yes -o json
		try plan piezo plan --fleet /mnt/fleet -o json
		try typed-fleet piezo install --yes --fleet /nowhere
		try nobody piezo install < /dev/null
		try no piezo install <<< no
		try wait-unasked piezo install --wait
		blank FIRST
		try yes piezo install <<< yes
		try keep piezo install -o json < /dev/null
		test ! -e systemctl

		touch /run/ostree-live
		try stuck timeout 100 piezo install --wait --fleet /nowhere
		try issue cat /etc/issue.d/50-piezo.issue
		test ! -e systemctl

		# With the first disk blank again, two fit, until one is pulled.
		dd if=/dev/zero of="$(disk FIRST)" bs=1M count=20 status=none; blockdev --rereadpt "$(disk FIRST)"; udevadm settle
		printf 'name: all\ninstall: {after: poweroff}\n' > fleet/rules/all.yaml
		try wait timeout 200 piezo install --wait &
		until grep -qs 'piezo: nothing was written' /etc/issue.d/50-piezo.issue; do kill -0 $!; sleep 1; done
		blank FIRST; blank SECOND
		pulled=$(readlink -f "/sys/block/$(basename "$(disk FIRST)")/device")
		basename "$pulled" > "$pulled/driver/unbind"
		wait`, "piezo.fleet=/mnt/fleet")
	g.Start(boot).Wait()
	if status := g.Read(".status"); status != "0\n" {
		t.Fatalf("the job exited with status %s", status)
	}

	for _, c := range []struct {
		name string
		code int
		want string
	}{
		{"dry-run", 0, g.Result("plan").Stdout},
		{"typed-fleet", 2, "/nowhere"},
		{"nobody", 2, "add --yes"},
		{"no", 1, "not confirmed"},
		{"wait-unasked", 2, "add --yes"},
		{"yes", 0, "INF installed"},
		{"keep", 0, `"action": "keep"`},
		{"stuck", 0, "boot order"},
		{"issue", 0, "boot order"},
		{"wait", 0, "INF installed"},
	} {
		got := g.Result(c.name)
		if got.Code != c.code {
			t.Errorf("%s: want exit status %d, got %s", c.name, c.code, got)
		}
		wantTexts(t, c.name, got.String(), c.want)
	}
	if got := g.Read("systemctl"); got != "--no-block poweroff\n" {
		t.Errorf("systemctl was told %q", got)
	}
	if _, err := g.ReadFile("second", "boot", "/"+inspect.StampFile); err != nil {
		t.Error(err)
	}
}
