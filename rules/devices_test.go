package rules

import (
	"testing"

	"example.com/piezo/inspect"
)

func TestDisksThatCannotBootAreOnlyForData(t *testing.T) {
	beside := func(name, transport string, change func(*inspect.Disk)) *inspect.Facts {
		return server(disk("nvme0n1", 1, "nvme", 960e9), with(disk(name, 2, transport, 128e9), change))
	}
	const smallest = "name: a\ndisks: {os: {pick: smallest}}"
	asIs := func(*inspect.Disk) {}
	runScenarios(t, []scenario{
		{"persistent memory", "name: a\ndisks: {os: {pick: smallest}, data: {}}", beside("pmem0", "pmem", asIs), "install data=pmem0 os=nvme0n1", ""},
		{"asked for by name", "name: a\ndisks: {os: {match: {transport: pmem}}}", beside("pmem0", "pmem", asIs), "refuse 4", "firmware cannot boot"},
		{"sector mode", smallest, beside("pmem0s", "pmem", asIs), "install os=pmem0s", ""},
		{"host-managed", smallest, beside("sda", "sata", func(d *inspect.Disk) { d.Zoned = "host-managed" }), "install os=nvme0n1", ""},
		{"host-aware", smallest, beside("sda", "sata", func(d *inspect.Disk) { d.Zoned = "host-aware" }), "install os=sda", ""},
		{"odd sectors", smallest, beside("sda", "sas", func(d *inspect.Disk) { d.SectorSize = 2048 }), "install os=nvme0n1", ""},
	})
}

func TestNetworkUsesOnlyEthernet(t *testing.T) {
	facts := server()
	facts.NICs = append(facts.NICs, inspect.NIC{Name: "ibs1", Type: "infiniband", Speed: 200_000, MAC: "00:00:10:49:fe:80:00:00:00:00:00:00:02:00:5e:00:00:00:00:01"})
	const fastest = "name: a\nnics: {up: {pick: largest}}\n"
	expect(t, mustInstall(t, fastest, facts).NICs["up"].NICs[0].Name, "ibs1")
	expect(t, mustInstall(t, fastest+"network: {e: {ports: up}}", facts).NICs["up"].NICs[0].Name, "eno1")
	expect(t, mustInstall(t, fastest+"network: {v: {parent: up, id: 7}}", facts).NICs["up"].NICs[0].Name, "eno1")
	runScenarios(t, []scenario{
		{"asked for by name", "name: a\nnics: {up: {match: {name: ibs1}}}\nnetwork: {e: {ports: up}}", facts, "refuse 4", "its type is infiniband"},
		{"through a var", fastest + "vars: {role: up}\nnetwork: {e: {ports: '{{ .vars.role }}'}}", facts, "refuse 4", "its type is infiniband"},
	})
}

func TestRoutersOutsideTheSubnet(t *testing.T) {
	for _, settings := range []string{
		"addresses: 203.0.113.77/32, gateway: 198.51.100.1",
		"addresses: 203.0.113.77/32, routes: {to: 10.0.0.0/8, via: 198.51.100.1}",
		"addresses: '2001:db8::7/128', gateway: '2001:db8:1::1'",
		"addresses: 192.0.2.7/24, gateway: 169.254.0.1",
		"addresses: 192.0.2.7/24, gateway: 198.51.100.1, routes: {to: 198.51.100.1/32}",
		"addresses: 192.0.2.7/24, routes: [{to: 10.0.0.0/8, via: 198.51.100.1}, {to: 198.51.100.0/24}]",
	} {
		expect(t, mustInstall(t, portRoles+"  e: {ports: one, "+settings+"}", server()).Problems, "")
	}
}

func TestBondOptions(t *testing.T) {
	bondWith := func(mode, options string) string {
		return portRoles + "  b: {ports: pair, mode: " + mode + ", options: {" + options + "}}"
	}
	d := mustInstall(t, bondWith("5", "all_slaves_active: delivered, use_carrier: true, tlb_dynamic_lb: no, primary_reselect: 1, lacp_rate: slow, arp_interval: 0"), server())
	expect(t, d.Network[0].Options, "map[all_slaves_active:1 primary_reselect:better tlb_dynamic_lb:0 use_carrier:1]")
	expect(t, d.Problems, "")
	const installs = "install os=nvme0n1"
	runScenarios(t, []scenario{
		{"a bad word", bondWith("4", "lacp_rate: quick"), nil, "refuse 2", "use one of fast, slow"},
		{"a bad number from a var", bondWith("4", "miimon: '{{ .vars.n }}'") + "\nvars: {n: -1}", nil, "refuse 2", "the bond option miimon"},
		{"a target of the wrong family", bondWith("1", "arp_interval: 100, arp_ip_target: '2001:db8::1'"), nil, "refuse 2", "not the IPv4 address"},
		{"a target without an interval", bondWith("1", "ns_ip6_target: '2001:db8::1'"), nil, "refuse 2", "needs an arp_interval"},
		{"too few ports", bondWith("4", "min_links: 3"), nil, "refuse 4", "would never come up"},
		{"another mode's option", bondWith("1", "ad_user_port_key: 5"), nil, installs, "warning: the bond option ad_user_port_key has no effect"},
		{"two monitors", bondWith("1", "miimon: 100, arp_interval: 100, arp_ip_target: 192.0.2.1"), nil, installs, "no effect together with miimon"},
		{"no monitor", bondWith("1", "miimon: 0"), nil, installs, "will not notice a failed link"},
	})
}

func TestABMCMayNotReportSecureBoot(t *testing.T) {
	facts := server(disk("sda", 1, "sata", 500*gb))
	facts.Source, facts.Firmware.SecureBoot = inspect.SourceBMC, false
	d := load(t, "name: a\nrequire: {firmware.secure_boot: true}").Decide(facts)
	expect(t, []any{d.Action, d.Problems.ExitCode(), len(d.Problems)}, "[install 0 1]")
}

func TestABMCThatListsNoDisksGivesAWarning(t *testing.T) {
	facts := server()
	facts.Source, facts.Disks = inspect.SourceBMC, nil
	d := load(t, "name: a\ndisks: {os: {erase: any}}").Decide(facts)
	expect(t, []any{d.Problems.ExitCode(), len(d.Problems), d.Erase}, "[0 1 map[os:any]]")
}
