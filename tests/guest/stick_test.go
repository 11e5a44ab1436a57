package guest

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/vm"
	"example.com/piezo/tests/lab"
)

// newOfflineServer has no network card at all.
func newOfflineServer(t *testing.T, firmware string, more ...inspect.Disk) *lab.Guest {
	g := lab.NewGuest(t, inspect.Facts{
		System:   inspect.System{Vendor: "Dell Inc.", Product: "PowerEdge R750", Serial: "7XK2P93"},
		Firmware: inspect.Firmware{Mode: firmware},
		Memory:   4 << 30,
		Disks:    append([]inspect.Disk{{Name: "nvme", Transport: "nvme", Size: 480e9, Serial: "S6EPNF0R"}}, more...),
	})
	g.Limit = 30 * time.Minute
	return g
}

func TestStickInstallsWithoutANetwork(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	s := newSite(t)
	s.writeFleet(mediaRow, "after: poweroff")
	s.write("setup.sh", "#!/bin/bash\ntest /proc/self/ns/mnt -ef /proc/1/ns/mnt && echo \"on the host\"\n")
	// Nothing but these two programs is on PATH.
	s.sh(`mkdir bin; cp "$1" "$2" bin
		PATH=$PWD/bin piezo live iso "$3" --out piezo.iso --fleet fleet --embed --agent-image self --pre-install setup.sh`,
		lab.Piezo(t), lab.File(t, "coreos-installer"), lab.File(t, "live.iso"))

	for _, way := range []string{"bios-cd", "bios-usb", "uefi-cd", "uefi-usb"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			firmware, medium, _ := strings.Cut(way, "-")
			g := newOfflineServer(t, firmware, inspect.Disk{Name: "stick", Transport: "usb", Size: 8e9, Serial: "4C530001", Removable: true})
			boot := vm.Boot{ISO: s.path("piezo.iso"), Order: []string{vm.ISO, "nvme"}}
			if medium == "usb" {
				g.Fill("stick", boot.ISO)
				boot = vm.Boot{Order: []string{"stick", "nvme"}}
			}
			stick := g.Hash("stick")

			session := g.Start(boot)
			session.Expect(`pre-install: on the host`)
			if medium == "usb" {
				session.Expect(`the live medium`)
			}
			session.Expect(`INF installed.*node1`)
			session.Wait()
			config, err := g.ReadFile("nvme", "boot", "/ignition/config.ign")
			if err != nil {
				t.Fatal(err)
			}
			wantTexts(t, "the config", config, "/etc/whereabouts", "node1")

			session = g.Start(boot)
			session.Expect(`not running the pre-install script, because .* has the stamp`)
			session.Expect(`KEEP +node1`)
			if firmware == "uefi" {
				session.Expect(mediaHello)
			} else {
				session.Expect(`must be started manually`)
			}
			session.Kill()
			if g.Hash("stick") != stick {
				t.Error("the stick has changed")
			}
		})
	}
}

// The script stands in for a RAID tool: it makes the only disk appear.
func TestPreInstallScript(t *testing.T) {
	t.Parallel()
	g := lab.NewGuest(t, inspect.Facts{
		System: inspect.System{Serial: "7XK2P93"},
		Disks:  []inspect.Disk{{Name: "volume", Transport: "sata", Size: 240e9, Serial: "VOLUME"}},
	})
	for fleet, serial := range map[string]string{"listed": "7XK2P93", "unlisted": "5JH8M21"} {
		g.Write(fleet+"/fleet.yaml", "version: 1\nname: dc1\n")
		g.Write(fleet+"/rules/all.yaml", "name: all\ninstall: {image: {file: /lab/small.raw, insecure: true}}\n")
		g.Write(fleet+"/machines.csv", "serial,hostname\n"+serial+",node1\n")
	}
	g.Write("raid.sh", "#!/bin/bash\r\necho created the volume | tee -a /mnt/runs\r\necho '- - -' | tee /sys/class/scsi_host/*/scan\r\n")
	g.Write("broken.sh", "#!/bin/bash\necho no controller found\nexit 7\n")
	g.Run(`echo 1 > "/sys/block/$(basename "$(realpath "$(disk VOLUME)")")/device/delete"; udevadm settle
		attempt() { try "$1" piezo install --yes --after stay --fleet "$2" --pre-install "$3"; }
		attempt unknown unlisted raid.sh
		attempt broken listed broken.sh
		attempt again listed raid.sh
		rm -r /run/piezo/pre-install*
		attempt new listed raid.sh
		rm -r /run/piezo/pre-install*
		attempt installed listed raid.sh`)
	for name, wants := range map[string][]string{
		"unknown":   {"exit status 3", "does not have its own row"},
		"broken":    {"exit status 5", "no controller found", "exit status 7"},
		"again":     {"exit status 5", "only once in each boot"},
		"new":       {"exit status 0", "pre-install: created the volume", "INF installed"},
		"installed": {"exit status 0", "has the stamp", "KEEP"},
	} {
		wantTexts(t, name, g.Result(name).String(), wants...)
	}
	if runs := g.Read("runs"); runs != "created the volume\n" {
		t.Errorf("the script's runs: %q", runs)
	}
}

// Media that are already in a rack pull whatever image their tag names today.
func TestReleasedMediaStartThisImage(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	const release = "20dddaa"
	if exec.Command("git", "cat-file", "-e", release).Run() != nil {
		t.Skip("this clone does not have the released commit")
	}
	s := newSite(t)
	s.writeFleet(mediaRow, "after: poweroff")
	s.sh(`"$2" live ignition --fleet fleet --embed --agent-image self | grep -o 'agent.tar",[^}]*' | sed 's/.*base64,//; s/"//' | base64 -d > image.tar
		mkdir released; git -C "$ROOT" archive "$1" | tar -x -C released
		go -C released build -o piezo ./cmd/piezo
		released/piezo live pxe --out www --fleet fleet --embed --agent-image oci-archive:image.tar`, release, lab.Piezo(t))
	session := newOfflineServer(t, "bios").Start(vm.Boot{
		Kernel: lab.File(t, "vmlinuz"), Args: lab.LiveArgs,
		Initrds: []string{lab.File(t, "live-initramfs.img"), lab.File(t, "live-rootfs.img"), s.path("www/piezo.img")},
	})
	session.Expect(`INF installed.*node1`)
	session.Wait()
}
