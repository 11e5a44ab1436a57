package guest

import (
	"regexp"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/tests/lab"
)

var oneNIC = []inspect.NIC{{Name: "eno1", MAC: "02:00:5e:10:00:01"}}

// The machine's firmware always tries PXE first, which starts a quick guest.
func TestKeepStartsTheDiskWithPXEFirst(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	g := newInstallGuest(t, "OS")
	g.Facts.Firmware.Mode, g.Facts.NICs = "uefi", oneNIC
	g.fleet("first", "", smallImage, "")
	g.fleet("second", "", smallImage+", generation: 2", "")
	g.fleet("rival", "os: {erase: any}", smallImage+", generation: 9", "")
	g.Write("rival/fleet.yaml", "version: 1\nname: dc2\n")
	g.Write("grub.cfg", "linux /vmlinuz "+g.JobArgs()+"\ninitrd /quick.img\nboot\n")
	g.onHost("OS", "grub-mkimage -O x86_64-efi -p / -c grub.cfg -o pxe.efi efinet tftp linux boot\n"+
		"cp "+lab.File(t, "vmlinuz")+" "+lab.File(t, "quick.img")+" .")
	powerOn := func(job string) string {
		boot := g.JobWithoutKernel(installJob + job)
		boot.Order = []string{"eno1", "OS"}
		boot.Netdevs = map[string]string{"eno1": "user,restrict=on,ipv6=off,bootfile=pxe.efi,tftp=" + g.Share}
		return g.Start(boot).Wait()
	}

	powerOn(`
		mkdir /tmp/bin
		printf '#!/bin/sh\nefibootmgr > /mnt/during\nexec /usr/bin/coreos-installer "$@"\n' > /tmp/bin/coreos-installer && chmod +x /tmp/bin/*
		PATH=/tmp/bin:$PATH apply first
		apply second
		efibootmgr > installed
		efibootmgr -q --delete-bootnext
	`)
	g.wantResult("first", 0)
	g.wantResult("second", 0)
	g.wantInstall("OS", "second")
	field := func(file, pattern string) string {
		t.Helper()
		found := regexp.MustCompile(pattern).FindAllStringSubmatch(g.Read(file), -1)
		if len(found) != 1 {
			t.Fatalf("want one %s in:\n%s", pattern, g.Read(file))
		}
		return found[0][1]
	}
	const own = `Boot(\w{4})\* CoreOS \(piezo\).*HD\(2,GPT,.*\\EFI\\fedora\\shimx64\.efi`
	if field("during", `BootNext: (\w+)`) != field("during", `BootCurrent: (\w+)`) {
		t.Error("a power cut would not lead back to the live system")
	}
	if entry := field("installed", own); entry != field("installed", `BootOrder: (\w+)`) || entry != field("installed", `BootNext: (\w+)`) {
		t.Errorf("the install is not first:\n%s", g.Read("installed"))
	}

	unchanged := g.frozen("OS")
	powerOn(`
		apply rival
		try again piezo install --after stay --fleet second -o json
		efibootmgr -q --delete-bootnext
		echo '{' > second/rules/all.yaml
		try broken piezo install --after stay --fleet second -o json
		efibootmgr > kept
	`)
	g.wantResult("rival", 4, "take_over")
	g.wantResult("again", 0, `"action": "keep"`)
	g.wantResult("broken", 0, `"action": "keep"`)
	if entry := field("kept", own); entry != field("kept", `BootNext: (\w+)`) || entry == field("kept", `BootOrder: (\w+)`) {
		t.Errorf("want the disk next, and PXE first:\n%s", g.Read("kept"))
	}
	unchanged()

	if console := powerOn(""); !strings.Contains(console, "the small image has started") {
		t.Errorf("the disk did not start:\n%s", console)
	}
}
