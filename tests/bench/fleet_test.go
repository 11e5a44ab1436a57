package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"example.com/piezo/inspect"
)

// Every machine's config differs from the others' in each template, and it has
// a bond and a static address, so no machine's work can stand for another's.
const (
	fleetFile = `version: 1
name: bench
defaults:
  templates: [templates/base.bu]
  nics:
    uplink: {match: {speed: ">= 25G"}, count: 2}
  network:
    bond0: {type: bond, ports: uplink, mode: 802.3ad, addresses: ["{{ .vars.ip }}/8"], gateway: 10.0.0.1}
`
	ruleFile = `name: model-%[1]d
group: model
match:
  system.product: "Server %[1]d *"
  memory: ">= 128GiB"
  disks: {match: {rotational: true}, count: ">= 2"}
vars: {model: "%[1]d"}
disks:
  os: {match: {transport: nvme, size: "< 1TB"}}
  data: {match: {rotational: true}, count: ">= 2"}
templates: [templates/role.bu]
`
	header   = "variant: fcos\nversion: 1.5.0\n"
	accounts = `passwd:
  users:
    - name: core
      ssh_authorized_keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFDYWOCYXsx/YEGKrwzFq1h/QsJXCohAlano]
`
	files     = "storage:\n  files:\n"
	baseFiles = `    - path: /etc/motd.d/50-machine
      mode: 0644
      contents:
        inline: "{{ .hostname }} in rack {{ .vars.rack }}"
    - path: /etc/chrony.conf
      mode: 0644
      overwrite: true
      contents:
        inline: |
          pool ntp.example.com iburst
          driftfile /var/lib/chrony/drift
          makestep 1.0 3
          rtcsync
`
	roleFiles = `    - path: /etc/agent.env
      mode: 0600
      contents:
        inline: |
          SERIAL={{ .system.serial }}
          DISK={{ .disks.os.path }}
`
	units = `systemd:
  units:
    - name: agent.service
      enabled: true
      contents: |
        [Service]
        EnvironmentFile=/etc/agent.env
        ExecStart=/usr/bin/podman run --rm registry.example.com/agent

        [Install]
        WantedBy=multi-user.target
`
)

func serial(i int) string   { return fmt.Sprintf("SN%07dX", i) }
func hostname(i int) string { return fmt.Sprint("node-", i) }

func mac(i, port int) string {
	return fmt.Sprintf("00:1b:%02x:%02x:%02x:%02x", byte(i>>16), byte(i>>8), byte(i), port)
}

// newFleet writes a fleet whose first rows are recorded, and returns its folder.
func newFleet(t testing.TB, rows, recorded, rules int) string {
	dir := t.TempDir()
	write(t, dir, "fleet.yaml", text(fleetFile))
	write(t, dir, "templates/base.bu", text(header+accounts+files+baseFiles))
	write(t, dir, "templates/role.bu", text(header+files+roleFiles+units))
	for i := range rules {
		write(t, dir, fmt.Sprintf("rules/model-%d.yaml", i), text(fmt.Sprintf(ruleFile, i)))
	}
	write(t, dir, "machines.csv", func(w io.Writer) {
		printf(w, "serial,mac,hostname,rack,ip\n")
		for i := range rows {
			n := i + 2
			printf(w, "%s,%s,%s,r%d,10.%d.%d.%d\n", serial(i), mac(i, 0), hostname(i), i/40, byte(n>>16), byte(n>>8), byte(n))
		}
	})
	for i := range recorded {
		write(t, dir, "facts/"+hostname(i)+".json", func(w io.Writer) {
			enc := json.NewEncoder(w)
			enc.SetIndent("", "  ")
			must(t, enc.Encode(machine(i, i%rules)))
		})
	}
	return dir
}

func machine(i, model int) inspect.Facts {
	facts := inspect.Facts{
		Version: inspect.Version,
		System: inspect.System{
			Vendor: "Example", Product: fmt.Sprintf("Server %d Mk2", model), Serial: serial(i),
			UUID: fmt.Sprintf("4c4c4544-0058-4b10-8032-%012x", i),
		},
		Firmware: inspect.Firmware{Mode: "uefi", TPM: new(true)},
		CPU:      inspect.CPU{Arch: "x86_64", Sockets: 2, Cores: 32, Threads: 64},
		Memory:   256 << 30,
	}
	for n, name := range []string{"nvme0n1", "sda", "sdb", "sdc", "sdd"} {
		id := fmt.Sprintf("D%07dK%d", i, n)
		disk := inspect.Disk{
			Name: name, Path: "/dev/disk/by-id/" + id, Location: fmt.Sprint("pci-0000:18:00.0-sas-phy", n), Serial: id,
			Size: 8e12, Transport: "sas", Rotational: new(n > 0), SectorSize: 512, Content: inspect.Empty,
		}
		if n == 0 {
			disk.Size, disk.Transport, disk.Location = 480e9, "nvme", "pci-0000:05:00.0-nvme-1"
		}
		disk.Links = []string{disk.Path, "/dev/disk/by-path/" + disk.Location}
		facts.Disks = append(facts.Disks, disk)
	}
	for port := range 2 {
		facts.NICs = append(facts.NICs, inspect.NIC{
			Name: fmt.Sprint("ens1f", port), MAC: mac(i, port), PCI: fmt.Sprint("0000:31:00.", port), Speed: 25000, Carrier: new(true),
		})
	}
	return facts
}

// butaneConfig is machine i's two templates as one file with its values filled in.
func butaneConfig(i int) string {
	return strings.NewReplacer(
		"{{ .hostname }}", hostname(i), "{{ .vars.rack }}", fmt.Sprint("r", i/40),
		"{{ .system.serial }}", serial(i), "{{ .disks.os.path }}", machine(i, 0).Disks[0].Path,
	).Replace(header + accounts + files + baseFiles + roleFiles + units)
}
