package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// importTo imports into a new fleet. Text that is no file of testdata comes on stdin.
func importTo(t testing.TB, stdin string, names ...string) (dir string, problems problem.List) {
	dir = t.TempDir()
	if names == nil {
		names = []string{"-"}
	}
	result := Read(names, strings.NewReader(stdin), dir)
	if result.Text == nil {
		result.Files = append(result.Files, result.FleetFile("test"))
		result.Write(dir)
	}
	return dir, result.Problems
}

func load(dir string) *rules.Fleet {
	return rules.Load(rules.Checkout{Dir: dir}, func(string) (rules.Checkout, error) { return rules.Checkout{}, fs.ErrNotExist })
}

func mustImport(t *testing.T, stdin string, names ...string) (*rules.Fleet, string) {
	t.Helper()
	dir, problems := importTo(t, stdin, names...)
	fleet := load(dir)
	if problems.Fatal() || fleet.Problems.Fatal() {
		t.Fatalf("%v\n%v", problems, fleet.Problems)
	}
	return fleet, problems.Error()
}

func disk(name, serial string, size uint64) inspect.Disk {
	return inspect.Disk{Name: name, Serial: serial, Size: size, Path: "/dev/disk/by-id/ata-" + name, Transport: "sata", Content: inspect.Empty}
}

func machine(macs string, disks ...inspect.Disk) *inspect.Facts {
	facts := &inspect.Facts{Version: 1, Disks: disks, Firmware: inspect.Firmware{Mode: "uefi"}}
	for i, mac := range strings.Fields(macs) {
		facts.NICs = append(facts.NICs, inspect.NIC{Name: fmt.Sprint("enp", i), MAC: mac})
	}
	return facts
}

type fataler interface{ Fatalf(string, ...any) }

func mustRender(t fataler, fleet *rules.Fleet, facts *inspect.Facts) (*rules.Decision, *render.Config) {
	d := fleet.Decide(facts)
	if d.Action != rules.Install {
		t.Fatalf("%s: %v", d.Action, d.Problems)
	}
	renderer, err := render.New(render.Options{})
	if err != nil {
		t.Fatalf("%v", err)
	}
	config, problems := renderer.Render(d)
	if problems.Fatal() {
		t.Fatalf("%v", problems)
	}
	return d, config
}

func osDisk(d *rules.Decision) string { return d.Disks[rules.OS].Disks[0].Name }

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func profiles(config *render.Config) (text string) {
	for _, file := range config.Network {
		text += string(file.Data)
	}
	return text
}

func TestAgentConfig(t *testing.T) {
	fleet, notes := mustImport(t, "", "testdata/agent-config.yaml")
	contains(t, notes, "agent-config.yaml:4:1: warning: rendezvousIP has no equivalent", "dns-resolver.config.options has no equivalent")
	if n := strings.Count(notes, "warning"); n != 2 {
		t.Errorf("%d notes, want 2:\n%s", n, notes)
	}
	if n := len(fleet.RuleList()); n != 1 {
		t.Errorf("%d rules for two hosts alike", n)
	}

	// 480 here means GB, which this disk has and 480 GiB it has not.
	d, config := mustRender(t, fleet, machine("52:54:00:12:34:57 52:54:00:12:34:56", disk("sda", "12345", 480103981056), disk("sdb", "0012345", 480103981056)))
	if d.Hostname != "edge-1" || osDisk(d) != "sdb" {
		t.Errorf("got %s on %s", d.Hostname, osDisk(d))
	}
	contains(t, profiles(config), "miimon=140\nmode=802.3ad", "mtu=9000", "mac-address=52:54:00:12:34:57", "id=40\nparent=bond0",
		"address1=192.0.2.11/24\ngateway=192.0.2.1\ndns=192.0.2.53;\ndns-search=example.com;\nroute1=10.0.0.0/8,192.0.2.2,50",
		"address1=2001:db8::11/64\ndns=2001:db8::53;")
	_, config = mustRender(t, fleet, machine("52:54:00:ab:00:01 52:54:00:ab:00:02", disk("sda", "S4EV", 1e12)))
	contains(t, profiles(config), "address1=192.0.2.12/24", "mac-address=52:54:00:ab:00:02")
}

func TestBareMetalHost(t *testing.T) {
	fleet, notes := mustImport(t, "", "testdata/hosts.yaml")
	contains(t, notes, `"control-1" is externally provisioned`, "auto-dns has no equivalent", "this Secret is not imported")
	if strings.Contains(notes, "hunter2") {
		t.Error("a note shows a password")
	}
	small, large, solid := disk("sda", "A", 480103981056), disk("sdb", "B", 960e9), false
	small.Vendor, small.Rotational, large.Vendor, large.Rotational = "ATA", &solid, "ATA", &solid
	facts := machine("02:aa:00:00:08:01", small, large)
	d, config := mustRender(t, fleet, facts)
	if d.Hostname != "metal-1" || osDisk(d) != "sdb" {
		t.Errorf("got %s on %s; Metal3's 480 means GiB", d.Hostname, osDisk(d))
	}
	contains(t, profiles(config), "master=br0", "id=7", "[ipv4]\nmethod=auto")

	facts.Firmware.Mode = "bios"
	for _, facts := range []*inspect.Facts{facts, machine("02:aa:00:00:08:02", large)} {
		if d := fleet.Decide(facts); d.Action != rules.Refuse {
			t.Errorf("%s is not refused", facts.NICs[0].MAC)
		}
	}
}

func TestIronicNodes(t *testing.T) {
	fleet, notes := mustImport(t, "", "testdata/nodes.json", "testdata/ports.json")
	contains(t, notes, "driver_info has no equivalent")
	kept, boss := disk("sda", "KEEP", 480e9), disk("sdb", "B", 480e9)
	kept.Model, boss.Model = "DELLBOSS VD", "DELLBOSS VD"
	for mac, want := range map[string]string{"02:aa:00:00:0a:01": "iron-1 sdb", "02:aa:00:00:0a:02": "iron-2 sdc"} {
		d, _ := mustRender(t, fleet, machine(mac, kept, boss, disk("sdc", "C", 64e9), disk("sdd", "D", 2e9)))
		if got := d.Hostname + " " + osDisk(d); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	fleet, notes = mustImport(t, "", "testdata/nodes.json")
	contains(t, notes, "iron-1 has no serial, UUID or MAC")
	if d := fleet.Decide(machine("02:aa:00:00:0a:01", boss)); d.Action != rules.Refuse {
		t.Error("a node without ports lets any machine install")
	}
}

func TestMatchbox(t *testing.T) {
	fleet, notes := mustImport(t, "", "testdata/matchbox")
	contains(t, notes, "boot argument console is not imported", "boot.kernel has no equivalent", "selector os=installed")
	target := disk("sdb", "B", 480e9)
	target.Links = []string{"/dev/disk/by-path/pci-0000:00:17.0-ata-1"}
	d, config := mustRender(t, fleet, machine("02:aa:00:00:09:01", disk("sda", "A", 480e9), target))
	if d.Hostname != "store-1" || osDisk(d) != "sdb" || !slices.Equal(d.Settings.SavePartitions, []string{"data*"}) {
		t.Errorf("got %s on %s, saving %v", d.Hostname, osDisk(d), d.Settings.SavePartitions)
	}
	contains(t, plainConfig(t, config.Ignition), `"r4 02:aa:00:00:09:01 store-1 =1+1 {{ .hostname }}"`, `"ssh-ed25519 AAAA one in r4"`)
}

func TestMatchboxDefaultGroup(t *testing.T) {
	fleet, _ := mustImport(t, `[{"profile": "a"}, {"profile": "b", "selector": {"serial": "S1"}},
		{"id": "a", "boot": {"args": ["coreos.inst.install_dev=/dev/sda"]}}, {"id": "b", "boot": {"args": ["coreos.inst.install_dev=sdb"]}}]`)
	for serial, want := range map[string]string{"S1": "sdb", "S2": "sda"} {
		facts := machine("", disk("sda", "A", 1e12), disk("sdb", "B", 1e12))
		facts.System.Serial = serial
		if d, _ := mustRender(t, fleet, facts); osDisk(d) != want {
			t.Errorf("%s got %s, want %s", serial, osDisk(d), want)
		}
	}
}

func agentHostWith(key string, value any) string {
	text, _ := json.Marshal(map[string]any{"kind": "AgentConfig", "hosts": []any{
		map[string]any{"interfaces": []any{map[string]string{"name": "eth0", "macAddress": "02:00:00:00:00:01"}}, key: value},
	}})
	return string(text)
}

func TestTextStaysText(t *testing.T) {
	for _, text := range []string{"*", "A?", "[A-Z]B", `A\B`, "{{ .hostname }}", "{{{x}}", "=1+1", "a,b", `a"b: #c`, "1e10", "no", "a/b"} {
		for _, hint := range []string{"serialNumber", "model"} {
			fleet, _ := mustImport(t, agentHostWith("rootDeviceHints", map[string]string{hint: text}))
			decoy, target := disk("sda", "AB", 1e12), disk("sdb", text, 1e12)
			decoy.Model, target.Model = decoy.Serial, "x"+text+"x"
			if d, _ := mustRender(t, fleet, machine("02:00:00:00:00:01", decoy, target)); osDisk(d) != "sdb" {
				t.Errorf("%s %q took %s", hint, text, osDisk(d))
			}
			if table, _ := os.ReadFile(filepath.Join(fleet.Dir, "machines.csv")); strings.Contains(string(table), ",=") {
				t.Errorf("a formula in\n%s", table)
			}
		}
	}
}

func TestErrorsWriteNothing(t *testing.T) {
	const host = "hosts:\n- interfaces: [{name: eth0, macAddress: '02:00:00:00:00:01'}]\n"
	for input, want := range map[string]string{
		"":                                   "the file is empty",
		"hello":                              "cannot import this format",
		"variant: fcos":                      "already a Butane config",
		"hosts: 3":                           "stdin:1:1: hosts must be a list",
		"kind: ConfigMap":                    `stdin:1:1: the kind "ConfigMap" has no equivalent`,
		`{"profile": "gone"}`:                `profile "gone" is not among the files`,
		`{"model": "s> a"}`:                  "cannot compare text with s>",
		`{"ignition": {"version": "2.2.0"}}`: "not one of 3.0.0 to 3.6.0",
		"hosts:\n- interfaces: [{macAddress: 41135085296}]":   "stdin:2:17: hosts[].interfaces[].macAddress is \"41135085296\", which is not a MAC",
		host + "  rootDeviceHints: {serial: A}":               `stdin:3:21: unknown hint "serial"`,
		host + "  hostname: a\n" + host[7:] + "  hostname: b": "as the machine at stdin:2",
		host + `  networkConfig:
    interfaces: [{name: eth0, ipv4: {address: [{ip: 192.0.2.7, prefix-length: 24}]}}]
    routes: {config: [{destination: 0.0.0.0/0, next-hop-address: 10.0.0.1, next-hop-interface: eth0}]}`: "10.0.0.1",
	} {
		dir, problems := importTo(t, input)
		if problems.ExitCode() != 2 || !strings.Contains(problems.Error(), want) {
			t.Errorf("%q gave %v, want %q", input, problems, want)
		}
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			t.Errorf("%q wrote %v", input, entries)
		}
	}
}

func TestMatchboxTemplatesWithoutEquivalent(t *testing.T) {
	const butane = "variant: fcos\nversion: 1.5.0\n"
	for text, want := range map[string]string{
		"systemd: {}":                         "not Butane for CoreOS",
		butane + "# {{ .request.query.mac }}": "reads the HTTP request",
		butane + "# {{ range . }}{{ end }}":   "all of Matchbox's variables",
		butane + `# {{ urlquery .a }}`:        `unknown function "urlquery"`,
	} {
		dir := t.TempDir()
		if err := errors.Join(os.CopyFS(dir, os.DirFS("testdata/matchbox")), os.WriteFile(filepath.Join(dir, "ignition/store.yaml"), []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
		fleet, _ := mustImport(t, "", dir)
		rule, _ := os.ReadFile(filepath.Join(fleet.Dir, "rules/matchbox-store.yaml"))
		contains(t, string(rule), `# Note: the template "store.yaml" is not imported`, want)
	}
}

func BenchmarkImport(b *testing.B) {
	var text strings.Builder
	text.WriteString("hosts:\n")
	for i := range 1000 {
		fmt.Fprintf(&text, "- {hostname: n%d, interfaces: [{name: a, macAddress: '02:00:00:00:%02x:%02x'}], rootDeviceHints: {serialNumber: S%[1]d},\n", i, i/250, i%250)
		fmt.Fprintf(&text, "   networkConfig: {interfaces: [{name: a, ipv4: {address: [{ip: 10.0.%d.%d, prefix-length: 16}]}}]}}\n", i/250, i%250+1)
	}
	for b.Loop() {
		if _, problems := importTo(b, text.String()); len(problems) > 0 {
			b.Fatal(problems)
		}
	}
}

// FuzzImport holds that any input is refused whole or gives a valid fleet.
func FuzzImport(f *testing.F) {
	seeds, _ := filepath.Glob("testdata/*.*")
	for _, seed := range seeds {
		data, err := os.ReadFile(seed)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(data))
	}
	f.Add(`{kind: NMStateConfig, apiVersion: agent-install.openshift.io/v1beta1, metadata: {name: a}, spec: {interfaces: [{name: e, macAddress: "52:54:00:12:34:56"}],
		config: {interfaces: [{name: b, type: bond, state: up, link-aggregation: {mode: 802.3ad, port: [e], options: {miimon: 100}}, ipv4: {enabled: true, dhcp: true}}]}}}`)
	f.Add(hostWithSecret(fmt.Sprintf("stringData: {networkData: %q}", networkData)))
	f.Add(`{"size": "<range-in> ( 10 100 ]", "model": "<or> a <or> b", "vendor": "s!= ATA", "wwn": "0x600508b1001c4d2a"}`)
	f.Add(`[{"profile": "a", "selector": {"uuid": "a1b2c3d4-e5f6-11eb-8000-020000aabb01"}, "metadata": {"a": {"b": [1]}}}, {"id": "a", "boot": {"args": ["coreos.inst.install_dev=sda"]}}]`)
	f.Fuzz(func(t *testing.T, input string) {
		dir, problems := importTo(t, input)
		switch entries, _ := os.ReadDir(dir); {
		case problems.Fatal() && len(entries) > 0:
			t.Fatalf("wrote %v despite %v", entries, problems)
		case len(entries) > 0 && load(dir).Problems.Fatal():
			t.Fatal(load(dir).Problems)
		}
	})
}

func TestImportIntoAnExistingFleet(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(dir+"/team", 0o755),
		os.WriteFile(dir+"/fleet.yaml", []byte("version: 1\nname: a\ninclude: [{source: team}]\n"), 0o644),
		os.WriteFile(dir+"/Machines.csv", []byte("hostname,mac\n"), 0o644),
		os.WriteFile(dir+"/team/fleet.yml", []byte("version: 1\nname: b\ndefaults: {disks: {os: {luks: {tpm2: true}}}}\n"), 0o644)); err != nil {
		t.Fatal(err)
	}
	hosts := ""
	for i := range 2 { // The new host comes first.
		hosts = fmt.Sprintf("- {hostname: n%d, interfaces: [{macAddress: '02:00:00:00:00:1%[1]d'}], rootDeviceHints: {serialNumber: S%[1]d}}\n", i) + hosts
		result := Read([]string{"-"}, strings.NewReader("hosts:\n"+hosts), dir)
		if written := result.Write(dir); len(result.Problems) > 0 || len(written) != 2-i {
			t.Fatalf("wrote %v; %v", written, result.Problems)
		}
	}
	facts := machine("02:00:00:00:00:11", disk("sda", "S1", 1e12))
	facts.Firmware = inspect.Firmware{}
	if d := load(dir).Decide(facts); d.Hostname != "n1" || d.Disks[rules.OS].LUKS == nil {
		t.Errorf("%q has no encryption; %v", d.Hostname, d.Problems)
	}
}

func TestMatchboxTextThatReadsAsFalse(t *testing.T) {
	dir := t.TempDir()
	group := `{"profile": "store", "selector": {"serial": "S1"}, "metadata": {"spare": "no"}}`
	if err := errors.Join(os.CopyFS(dir, os.DirFS("testdata/matchbox")), os.WriteFile(dir+"/groups/b.json", []byte(group), 0o644)); err != nil {
		t.Fatal(err)
	}
	_, notes := mustImport(t, "", dir)
	contains(t, notes, `the text "no" in metadata.spare counts as true in Matchbox's templates`)
}
