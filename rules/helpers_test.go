package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"example.com/piezo/inspect"
)

const gb = 1_000_000_000

// folder writes a txtar archive. Text before the first file is the rule a.yaml,
// and fleet.yaml is added where it is left out.
func folder(t testing.TB, archive string) string {
	t.Helper()
	dir, parsed := t.TempDir(), txtar.Parse([]byte(archive))
	files := []txtar.File{{Name: "fleet.yaml", Data: []byte("version: 1\nname: dc1\n")}, {Name: "rules/a.yaml", Data: parsed.Comment}}
	for _, f := range append(files, parsed.Files...) {
		file := filepath.Join(dir, f.Name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, f.Data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func load(t testing.TB, archive string) *Fleet {
	t.Helper()
	return Load(Checkout{Dir: folder(t, archive), Source: "https://git.example.com/dc1.git#main"}, nil)
}

// disk is an empty disk whose serial is its name in capitals. Slots order disks.
func disk(name string, slot int, transport string, size uint64) inspect.Disk {
	serial := strings.ToUpper(name)
	return inspect.Disk{
		Name: name, Serial: serial, Path: "/dev/disk/by-id/x-" + serial, Location: fmt.Sprintf("pci-0000:%02x:00.0", slot),
		Transport: transport, Size: size, Rotational: new(transport == "sas"), Content: inspect.Empty,
	}
}

func with(d inspect.Disk, change func(*inspect.Disk)) inspect.Disk {
	change(&d)
	return d
}

func withContent(d inspect.Disk, content inspect.Content) inspect.Disk {
	d.Content = content
	return d
}

const serverUUID = "a1b2c3d4-e5f6-11eb-8000-020000aabb01"

// server has one empty NVMe disk unless others are given.
func server(disks ...inspect.Disk) *inspect.Facts {
	if disks == nil {
		disks = []inspect.Disk{disk("nvme0n1", 1, "nvme", 960_197_124_096)}
	}
	return &inspect.Facts{
		Version:  1,
		System:   inspect.System{Vendor: "Dell Inc.", Product: "PowerEdge R750", Serial: "7XK2P93", BoardSerial: "BRD1", UUID: serverUUID, AssetTag: "0012345"},
		Firmware: inspect.Firmware{Mode: "uefi", TPM: new(true)},
		CPU:      inspect.CPU{Arch: "x86_64", Cores: 32, Flags: []string{"avx2", "vmx"}},
		Memory:   256 << 30,
		Disks:    disks,
		NICs: []inspect.NIC{
			{Name: "eno1", AltNames: []string{"enp1s0f0"}, PCI: "0000:01:00.0", MAC: "52:54:00:12:34:56", Speed: 25000, Carrier: new(true),
				Addresses: []string{"192.0.2.7/24"}, LLDP: inspect.Neighbour{Switch: "leaf-a", Port: "Ethernet1/7", VLANs: []int{40, 120}}},
			{Name: "eno2", PCI: "0000:01:00.1", MAC: "52:54:00:12:34:57", Speed: 25000, Carrier: new(true)},
			{Name: "eno3", PCI: "0000:02:00.0", MAC: "52:54:00:12:34:58", Carrier: new(false)},
			{Name: "usb0", MAC: "be:3a:f2:b6:05:9f", Carrier: new(true), BMC: true},
		},
		PCI: []inspect.PCIDevice{{Address: "0000:3b:00.0", Class: "0302", Vendor: "10de", Device: "20b5"}},
	}
}

// outcome is the action and the disks of each role: "install data=sda,sdb os=nvme0n1".
func outcome(d *Decision) string {
	text := string(d.Action)
	if d.Action == Refuse {
		return fmt.Sprintf("refuse %d", d.Problems.ExitCode())
	}
	for _, role := range sortedKeys(d.Disks) {
		var disks []string
		for _, disk := range d.Disks[role].Disks {
			disks = append(disks, disk.Name)
		}
		if d.Action == Install {
			text += " " + role + "=" + strings.Join(disks, ",")
		}
	}
	return text
}

// A scenario is a fleet, a machine, the outcome, and what the problems must say.
type scenario struct {
	name, fleet string
	facts       *inspect.Facts // default: server()
	want, says  string
}

func runScenarios(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			if s.facts == nil {
				s.facts = server()
			}
			d := load(t, s.fleet).Decide(s.facts)
			if got := outcome(d); got != s.want {
				t.Errorf("got %q, want %q\n%v", got, s.want, d.Problems)
			}
			if got := d.Problems.Error(); !strings.Contains(got, s.says) || s.says == "" && got != "" {
				t.Errorf("the problems are %q, want %q in them", got, s.says)
			}
			if e := d.Explain(); len(e.Disks) != len(s.facts.Disks) {
				t.Errorf("%d of %d disks are explained", len(e.Disks), len(s.facts.Disks))
			}
		})
	}
}

func mustInstall(t *testing.T, archive string, facts *inspect.Facts) *Decision {
	t.Helper()
	d := load(t, archive).Decide(facts)
	if d.Action != Install || !d.Complete {
		t.Fatalf("%s: %v", d.Action, d.Problems)
	}
	return d
}

// expect compares by printed form.
func expect[T any](t *testing.T, got T, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}
