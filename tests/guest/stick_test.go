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

// newStick makes piezo.iso from a signed commit, and returns that commit. The fleet is then deleted.
func (s *site) newStick() string {
	s.t.Helper()
	s.writeFleet(mediaRow, "after: poweroff")
	s.sh(`ssh-keygen -q -t ed25519 -N '' -f signer
		git -C fleet config gpg.format ssh
		git -C fleet config user.signingKey "$PWD/signer"
		git -C fleet config commit.gpgSign true`)
	commit := s.push("Start the fleet")
	s.write("setup.sh", "#!/bin/bash\ntest /proc/self/ns/mnt -ef /proc/1/ns/mnt && echo on the host, with $(ls /sys/block).\n")
	s.useBinary()
	// Nothing but piezo and coreos-installer is on PATH.
	s.sh(`PATH=$PWD/bin piezo live iso "$1" --out piezo.iso --embed --agent-image self \
			--fleet "file://$PWD/fleet.git" --trust-key signer.pub --pre-install setup.sh
		rm -r fleet fleet.git`, lab.File(s.t, "live.iso"))
	return commit
}

func TestStickInstallsWithoutANetwork(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	s := newSite(t)
	commit := s.newStick()

	// A boot takes minutes, so only one way has a second boot. TestISOUnderUEFI has one under UEFI.
	for _, way := range []struct {
		firmware, medium    string
		oldRAID, secondBoot bool
	}{
		{firmware: "bios", medium: "cd", secondBoot: true},
		{firmware: "bios", medium: "usb", oldRAID: true},
		{firmware: "uefi", medium: "cd"},
		{firmware: "uefi", medium: "usb"},
	} {
		t.Run(way.firmware+"-"+way.medium, func(t *testing.T) {
			t.Parallel()
			g := newOfflineServer(t, way.firmware,
				inspect.Disk{Name: "stick", Transport: "usb", Size: 8e9, Serial: "4C530001", Removable: true},
				inspect.Disk{Name: "sata", Transport: "sata", Size: 4e12, Serial: "ZC18K2WD"})
			if way.oldRAID {
				g.Run(`echo -e ',64M\n,64M' | sfdisk -q "$(disk ZC18K2WD)"; udevadm settle
					mdadm --create /dev/md0 --run --level=1 --raid-devices=2 --assume-clean "$(disk ZC18K2WD)"[12]
					mdadm --stop /dev/md0`)
			}
			boot := vm.Boot{ISO: s.path("piezo.iso"), Order: []string{vm.ISO, "nvme"}}
			if way.medium == "usb" {
				g.Fill("stick", boot.ISO)
				boot = vm.Boot{Order: []string{"stick", "nvme"}}
			}
			stick, sata := g.Hash("stick"), g.Hash("sata")

			session := g.Start(boot)
			if devices := session.Expect(`pre-install: on the host, with (.*)\.`)[1]; strings.Contains(devices, "md1") {
				t.Errorf("the old RAID was assembled: %s", devices)
			}
			if way.medium == "usb" {
				session.Expect(`the live medium`)
			}
			session.Expect(`INF installing.*` + commit)
			session.Expect(`INF installed.*node1`)
			session.Wait()
			config, err := g.ReadFile("nvme", "boot", "/ignition/config.ign")
			if err != nil {
				t.Fatal(err)
			}
			wantTexts(t, "the config", config, "/etc/whereabouts", "node1")

			if way.secondBoot {
				session = g.Start(boot)
				session.Expect(`not running the pre-install script, because .* has the stamp`)
				session.Expect(`KEEP +node1`)
				session.Expect(`must be started manually`)
				session.Kill()
			}
			if g.Hash("stick") != stick || g.Hash("sata") != sata {
				t.Error("the stick or the SATA disk has changed")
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
	g := newOfflineServer(t, "bios")
	session := g.Start(vm.Boot{Extra: g.DirectKernel(lab.File(t, "vmlinuz"), lab.LiveArgs,
		lab.File(t, "live-initramfs.img"), lab.File(t, "live-rootfs.img"), s.path("www/piezo.img"))})
	session.Expect(`INF installed.*node1`)
	session.Wait()
}
