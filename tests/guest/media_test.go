package guest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/vm"
	"example.com/piezo/tests/lab"
)

// The installed system proves itself on the console, and powers off.
const mediaTemplate = `variant: fcos
version: 1.5.0
storage:
  files:
    - path: /etc/whereabouts
      contents:
        inline: "{{ .system.product }} in rack {{ .vars.rack }}"
systemd:
  units:
    - name: hello.service
      enabled: true
      contents: |
        [Unit]
        SuccessAction=poweroff-immediate
        [Service]
        Type=oneshot
        ExecStart=/bin/sh -c 'sync; echo; echo "up as $(uname -n), $(cat /etc/whereabouts)"; sleep 1'
        StandardOutput=file:/dev/console
        [Install]
        WantedBy=multi-user.target
`

const (
	mediaFleet = "https://" + siteHost + "/fleet.git#main"
	mediaRow   = "7XK2P93,node1,A7\n"
	mediaHello = `up as node1, PowerEdge R750 in rack A7`
)

// writeFleet writes a fleet that knows the machines in rows. settings are under install.
func (s *site) writeFleet(rows, settings string) {
	s.write("fleet/fleet.yaml", "version: 1\nname: dc1\ndefaults:\n  templates: [templates/base.bu]\n  install: {console: [\"ttyS0,115200n8\"], "+settings+"}\n")
	s.write("fleet/machines.csv", "serial,hostname,rack\n5JH8M21,node0,A6\n"+rows)
	s.write("fleet/templates/base.bu", mediaTemplate)
	s.write("fleet/rules/roles.yaml", `name: worker
group: role
match: {system.product: "PowerEdge R7*"}
disks:
  os: {match: {transport: nvme}}
---
name: storage
group: role
match: {system.product: "PowerEdge XE*"}
`)
}

// serveOS puts the lab's OS on the git server's host, and returns the setting that names it.
func (s *site) serveOS() string {
	s.t.Helper()
	sum := s.sh(`zstd -q -1 -o www/os.raw.zst "$1"; sha256sum www/os.raw.zst`, lab.File(s.t, "os.raw"))
	return fmt.Sprintf(`image: {url: "https://%s/os.raw.zst", sha256: %.64s}`, siteHost, sum)
}

// newServer has an empty NVMe disk, a SATA disk with data and a USB stick.
// untouched fails the test if one of the last two has changed.
func (s *site) newServer(firmware string) (g *lab.Guest, untouched func()) {
	s.t.Helper()
	g = lab.NewGuest(s.t, inspect.Facts{
		System:   inspect.System{Vendor: "Dell Inc.", Product: "PowerEdge R750", Serial: "7XK2P93"},
		Firmware: inspect.Firmware{Mode: firmware},
		Memory:   6 << 30,
		Disks: []inspect.Disk{
			{Name: "nvme", Transport: "nvme", Size: 32e9, Serial: "S6EPNF0R"},
			{Name: "sata", Transport: "sata", Size: 4e12, Serial: "ZC18K2WD", Model: "ST4000NM0035", Rotational: new(true)},
			{Name: "stick", Transport: "usb", Size: 32e9, Serial: "4C530001", Removable: true},
		},
		NICs: []inspect.NIC{{Name: "port", MAC: "52:54:00:aa:00:01", Speed: 25000}},
	})
	g.Net, g.Limit = s.net, 30*time.Minute
	before := map[string]string{}
	for disk, label := range map[string]string{"sata": "photos", "stick": "tools"} {
		s.sh(`mkfs.ext4 -q -L "$1" -d "$ROOT/systemd" "$2" 64M`, label, g.Disk(disk))
		before[disk] = g.Hash(disk)
	}
	return g, func() {
		s.t.Helper()
		for _, disk := range []string{"sata", "stick"} {
			after := g.Hash(disk)
			if after != before[disk] {
				s.t.Errorf("the disk %s has changed", disk)
			}
			demo("%-5s  sha256 before %.16s, after %.16s", disk, before[disk], after)
		}
	}
}

// liveArgs are the flags that give the lab's live system its kernel arguments.
func liveArgs(more ...string) string {
	args := strings.Fields(lab.LiveArgs)[2:] // piezo adds Ignition's two itself
	return " --karg=" + strings.Join(append(args, more...), " --karg=")
}

// followJournal has the shell show every process's arguments, and the journal from its start until the reboot.
func followJournal(shell *debugShell) {
	shell.run(`cat /proc/[0-9]*/cmdline | tr '\0' ' '; journalctl --follow --lines=all --output=cat --output-fields=MESSAGE,_CMDLINE &`)
}

func wantNoSecret(t *testing.T, place, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		if strings.Contains(line, siteSecret) || strings.Contains(line, registryAuth) {
			t.Errorf("a credential shows in %s: %s", place, line)
		}
	}
}

func wantTexts(t *testing.T, place, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %q; it ends with:\n%s", place, want, text[max(0, len(text)-3000):])
		}
	}
}

// "make demo" is TestPXEToConfiguredMachine, told aloud and without the outages.
var demoing = os.Getenv("PIEZO_DEMO") != ""

func demo(format string, args ...any) {
	if demoing {
		fmt.Println("    " + strings.ReplaceAll(strings.Trim(fmt.Sprintf(format, args...), "\n"), "\n", "\n    "))
	}
}

// steps returns a function that announces each part of a long test.
func steps(t *testing.T) func(title string) {
	start := time.Now()
	return func(title string) {
		line := fmt.Sprintf("[%d:%02d] %s", int(time.Since(start).Minutes()), int(time.Since(start).Seconds())%60, title)
		if demoing {
			fmt.Printf("\n%s\n", line)
		} else {
			t.Log(line)
		}
	}
}

func TestPXEToConfiguredMachine(t *testing.T) {
	t.Parallel()
	s, step := newSite(t), steps(t)
	step("Building piezo's image and the lab, and filling a registry and a git server")
	s.buildImage()
	s.pushImage()
	s.writeFleet("", "")
	s.push("Start the fleet")
	demo("%s", s.sh("cd fleet; tail -n +1 rules/* machines.csv"))

	step("Making the one PXE entry that every machine boots")
	command := "piezo live pxe --out www --rootfs-url http://" + siteHost + "/live-rootfs.img \\\n" +
		"  --fleet " + mediaFleet + " \\\n  --agent-image " + siteHost + ":5000/piezo:1 \\\n" +
		"  --ca ca.crt --registry-auth auth.json --git-credentials git-credentials"
	demo("%s", command)
	s.write("token", "watch-"+siteSecret+"\n")
	s.sh(command + liveArgs(debugShellArg) + " --watch http://" + siteHost + ":8080 --watch-token token")
	s.sh(`ln -s "$@" www`, lab.File(t, "vmlinuz"), lab.File(t, "live-initramfs.img"), lab.File(t, "live-rootfs.img"))
	s.net.Start(s.path("bin/piezo"), "watch", "--listen=:8080", "--token-file="+s.path("token"), "--dir="+s.path("watched"))
	s.awaitPort("8080")
	if demoing {
		s.startRegistry()
		s.startGit()
	}

	step("Powering on a server with an NVMe disk, a SATA disk with data and a USB stick")
	demo("iPXE, the live system, Ignition and podman: some minutes without KVM.")
	g, untouched := s.newServer("bios")
	shell, port := s.debugShell()
	console := g.Start(vm.Boot{Order: []string{"nvme", "port"}, Netdevs: map[string]string{"port": s.startPXE()}, Extra: port})
	if !demoing {
		outage := 10 * time.Second
		if os.Getenv("PIEZO_FULL") != "" {
			outage = time.Minute
		}
		console.Expect(`piezo: cannot get ` + siteHost + `:5000/piezo:1; trying again`)
		step("The registry is down")
		time.Sleep(outage)
		s.startRegistry()
		console.Expect(`piezo: nothing was written(?s:.*)reason(?s:.*)refused`)
		step("The git server is down")
		time.Sleep(outage)
		s.startGit()
	}
	console.Expect(`REFUSE +the fleet does not know`)
	notice := console.Expect(`piezo: nothing was written.*\n(  .*\n)+\n`)[0]
	step("No row names this machine, so it waits")
	demo("%s", notice)
	wantTexts(t, "the notice", notice, "7XK2P93", "52:54:00:aa:00:01", "machines.csv")
	console.Send("\n")
	console.Expect(`7XK2P93(?s:.*)machines\.csv(?s:.*)login: `)
	followJournal(shell)

	step("Pushing a commit that adds its row")
	s.writeFleet(mediaRow, "")
	commit := s.push("Add node1")
	demo("+%s", mediaRow)
	plan := console.Expect(`(?s)(Machine  .*?)INF installing.*?` + commit)[1]
	step("With no reboot, the machine plans again, and installs")
	demo("%s", plan[strings.LastIndex(plan, "Machine  "):])
	console.Expect(`INF installed`)

	step("The config, read back from the NVMe disk's boot partition")
	config, err := g.ReadFile("nvme", "boot", "/ignition/config.ign")
	s.check(err)
	wantTexts(t, "the config", config, "/etc/hostname", "/etc/whereabouts", "hello.service")
	s.write("config.ign", config)
	readable := s.sh("piezo import config.ign")
	wantTexts(t, "the receipt", readable, commit)
	demo("%s", readable)

	step("The machine reboots from its disk, and Ignition applies that config")
	demo("%s", console.Expect(mediaHello)[0])
	console.Wait()
	step("The other two disks, byte for byte")
	untouched()

	wantNoSecret(t, "the console", console.Console())
	wantNoSecret(t, "the journal or a command line", shell.String())
	wantTexts(t, "the journal", shell.String(), "install --wait", "INF installed", commit)
	wantTexts(t, "what watch has kept", s.sh("grep -rh '' watched"), "7XK2P93", "installed")
}

// The ISO stays in the drive and first in the boot order, the network has a
// static address and a proxy, and the kernel names the fleet.
func TestISOUnderUEFI(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	s, step := newSite(t), steps(t)
	s.buildImage()
	digest := s.pushImage()
	// A real Fedora CoreOS installs its own image, and needs to be told of the serial port.
	iso, image, console := os.Getenv("PIEZO_FCOS_ISO"), "", " --karg console=ttyS0,115200n8"
	if iso == "" {
		image, console = s.serveOS(), ""
	}
	s.writeFleet(mediaRow, image)
	s.push("Start the fleet")
	s.write("static.nmconnection", "[connection]\nid=static\ntype=ethernet\n[ipv4]\nmethod=manual\naddress1=10.0.2.77/24\n[ipv6]\nmethod=disabled\n")
	s.sh(`ssh-keygen -q -t ed25519 -N '' -f admin
		piezo live iso "$1" --out piezo.iso --proxy "$2" --network-keyfile static.nmconnection --ssh-key admin.pub \
		--fleet https://elsewhere.lab.test/fleet.git --karg 'piezo.fleet=`+mediaFleet+`' --karg `+debugShellArg+console+` \
		--agent-image `+siteHost+`:5000/piezo@`+digest+` --ca ca.crt --registry-auth auth.json --git-credentials git-credentials`,
		cmp.Or(iso, lab.File(t, "live.iso")), s.startProxy())
	s.startRegistry()
	stopGit := s.startGit()

	g, untouched := s.newServer("uefi")
	shell, port := s.debugShell()
	session := g.Start(vm.Boot{ISO: s.path("piezo.iso"), Order: []string{vm.ISO, "nvme"}, Extra: port})
	session.Expect(`piezo.fleet names the fleet ` + mediaFleet)
	step("The agent runs")
	wantTexts(t, "the live system", shell.run("ip -color=never -brief address; cat ~core/.ssh/authorized_keys.d/*"), "10.0.2.77/24", s.sh("cut -d' ' -f2 admin.pub"))
	followJournal(shell)
	session.Expect(`INF installed`)
	step("Installed")
	session.Expect(mediaHello)
	wantNoSecret(t, "the console", session.Wait())
	wantNoSecret(t, "the journal or a command line", shell.String())
	wantTexts(t, "the journal", shell.String(), "INF installed")

	step("Powering on again, with the git server down and the firmware's boot entries lost")
	stopGit()
	s.check(os.Remove(filepath.Join(g.Dir, "uefi-variables.fd")))
	session = g.Start(vm.Boot{ISO: s.path("piezo.iso"), Order: []string{vm.ISO, "nvme"}})
	session.Expect(`KEEP +node1`)
	step("Kept")
	session.Expect(mediaHello)
	session.Wait()
	untouched()
}
