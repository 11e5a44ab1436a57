package install

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/rules"
)

const (
	portRoles = "nics: {a: {match: {pci: '0000:01:00.0'}}, pair: {count: 2}}\n"
	macA      = "02:00:00:00:00:0a"
)

func withPorts(disks ...inspect.Disk) *inspect.Facts {
	facts := machine(disks...)
	facts.Firmware.TPM, facts.Memory = new(true), 16<<30
	facts.NICs = []inspect.NIC{
		{Name: "eno1", PCI: "0000:01:00.0", MAC: macA},
		{Name: "eno2", PCI: "0000:02:00.0", MAC: "02:00:00:00:00:02"},
		{Name: "eno3", PCI: "0000:02:00.1", MAC: "02:00:00:00:00:01"},
	}
	return facts
}

func tangRule(url, network string) string {
	return "disks: {os: {luks: {tang: [{url: '" + url + "', thumbprint: abc}]}}}\n" + portRoles + "network:\n  " + network
}

// networkManagerTool finds one of NetworkManager's programs, or skips the test.
func networkManagerTool(t *testing.T, name string) string {
	for _, folder := range []string{"", "/usr/libexec/", "/usr/lib/NetworkManager/"} {
		if path, err := exec.LookPath(folder + name); err == nil {
			return path
		}
	}
	t.Skip("needs network-manager")
	return ""
}

var tangCases = []struct {
	name, url, network string
	kargs              string
	profiles           []string // lines that nm-initrd-generator must make of them
}{
	{"static", "http://192.0.2.7", "lan: {ports: a, addresses: 192.0.2.11/24, gateway: 192.0.2.1, dns: 192.0.2.53}",
		"ip=192.0.2.11::192.0.2.1:255.255.255.0::02-00-00-00-00-0a:none nameserver=192.0.2.53",
		[]string{"mac-address=02:00:00:00:00:0A", "address1=192.0.2.11/24", "dns=192.0.2.53;"}},
	{"VLAN on a port", "http://192.0.2.7:7500", "vlan40: {parent: a, id: 40, mtu: 9000, addresses: 192.0.2.11/24}",
		"ifname=enx02000000000a:" + macA + " ip=enx02000000000a:none:9000 vlan=vlan40:enx02000000000a ip=192.0.2.11:::255.255.255.0::vlan40:none:9000",
		[]string{"id=40", "parent=enx02000000000a", "mtu=9000"}},
	{"VLAN on a bond, by name", "http://tang.example.com",
		"bond0: {ports: pair, mode: 802.3ad, options: {lacp_rate: fast, xmit_hash_policy: layer3+4, ad_actor_system: '02:00:00:00:01:00'}}\n  bond0.7: {parent: bond0, id: 7}",
		"bond=bond0:02-00-00-00-00-02,02-00-00-00-00-01:mode=802.3ad,lacp_rate=fast,xmit_hash_policy=layer3+4 ip=bond0:none::02:00:00:00:00:01 vlan=bond0.7:bond0 ip=bond0.7:dhcp,dhcp6",
		[]string{"cloned-mac-address=02:00:00:00:00:01", "xmit_hash_policy=layer3+4", "mac-address=02:00:00:00:00:02", "id=7", "method=auto"}},
	{"ARP monitoring", "http://192.0.2.7", "b: {ports: pair, type: bond, dhcp: true, ipv6: off, options: {fail_over_mac: 1, arp_interval: 500, arp_ip_target: '192.0.2.1,192.0.2.2'}}",
		"bond=b:02-00-00-00-00-02,02-00-00-00-00-01:mode=active-backup,arp_interval=500,arp_ip_target=192.0.2.1,fail_over_mac=active ip=b:dhcp",
		[]string{"arp_ip_target=192.0.2.1", "fail_over_mac=active"}},
	{"only the interface with the route", "http://10.1.2.3",
		"b: {ports: pair, type: bond}\n  lan: {ports: a, addresses: 192.0.2.11/24, routes: [{to: 10.1.0.0/16, via: 192.0.2.2}, {to: 10.2.0.0/16, via: 192.0.2.2}, {to: 10.0.0.0/8, table: 9}]}",
		"ip=192.0.2.11:::255.255.255.0::02-00-00-00-00-0a:none rd.route=10.1.0.0/16:192.0.2.2:02-00-00-00-00-0a",
		[]string{"route1=10.1.0.0/16,192.0.2.2"}},
	{"both families on a bridge", "http://[2001:db8:9::7]",
		"br0: {type: bridge, ports: a, mtu: 9000, addresses: [192.0.2.11/24, '2001:db8::b/64'], gateway: 'fe80::1', dns: '2001:db8::53', routes: {to: '2001:db8:9::/48', via: '2001:db8::2'}}",
		"ip=02-00-00-00-00-0a:none:9000 bridge=br0:02-00-00-00-00-0a ip=192.0.2.11:::255.255.255.0::br0:none:9000:" + macA + " ip=[2001:db8::b]::[fe80::1]:64::br0:none:9000:" + macA +
			" rd.route=[2001:db8:9::/48]:[2001:db8::2]:br0 nameserver=[2001:db8::53]",
		[]string{"address1=192.0.2.11/24", "address1=2001:db8::b/64", "route1=2001:db8:9::/48,2001:db8::2", "dns=2001:db8::53;", "type=bridge"}},
}

func TestTangRootGetsLastingKargs(t *testing.T) {
	for _, c := range tangCases {
		t.Run(c.name, func(t *testing.T) {
			p := planFor(t, withPorts(disk("sda", "OS")), tangRule(c.url, c.network))
			if len(p.Problems) > 0 {
				t.Fatal(p.Problems)
			}
			if got := strings.Join(p.Config.Kargs, " "); got != c.kargs {
				t.Fatalf("\n got %s\nwant %s", got, c.kargs)
			}
			if !slices.Contains(p.InstallerArgs, p.Config.Kargs[0]) || !strings.Contains(string(p.Config.Ignition), "90-piezo-initramfs.conf") {
				t.Errorf("the installer or the installed NetworkManager is not told: %v", p.InstallerArgs)
			}
			empty := t.TempDir()
			args := append([]string{"--stdout", "--sysfs-dir", empty, "--initrd-data-dir", empty, "--"}, p.Config.Kargs...)
			out, err := exec.Command(networkManagerTool(t, "nm-initrd-generator"), args...).CombinedOutput()
			if err != nil || strings.Contains(string(out), "<warn>") {
				t.Fatalf("%v\n%s", err, out)
			}
			for _, line := range c.profiles {
				if !strings.Contains(string(out), "\n"+line) {
					t.Errorf("no %s in\n%s", line, out)
				}
			}
		})
	}
}

func TestRootsThatNeedTheNetwork(t *testing.T) {
	const (
		static  = portRoles + "network: {lan: {ports: a, addresses: 192.0.2.11/24}}\n"
		derived = "ip=192.0.2.11:::255.255.255.0::02-00-00-00-00-0a:none"
		tang    = "clevis: {tang: [{url: 'http://192.0.2.7', thumbprint: abc}]}"
		netroot = "netroot=iscsi:192.0.2.20::::iqn.2025-01.com.example:t"
		ownRoot = "\nfilesystems: [{device: /dev/mapper/root, label: root, format: xfs, wipe_filesystem: true}]"
		ownLUKS = "luks: [{name: root, label: luks-root, device: /dev/disk/by-partlabel/root, wipe_volume: true, "
		tagged  = "tagged: {parent: a, id: 7, addresses: 192.0.2.11/24}"
	)
	san := func(transport, kargs string) string {
		return "disks: {os: {match: {transport: " + transport + "}}}\ninstall: {kargs: [" + kargs + "]}\n"
	}
	for _, c := range []struct{ name, transport, rule, storage, says, lastKarg string }{
		{"the rule's own ip= wins", "", tangRule("http://192.0.2.7", tagged) + "\ninstall: {kargs: ip=dhcp}", "", "", "ip=dhcp"},
		{"a VLAN that vlan= cannot name", "", tangRule("http://192.0.2.7", tagged), "", "rename tagged to vlan7", ""},
		{"a bridge that could loop", "", tangRule("http://192.0.2.7", "br0: {type: bridge, ports: pair}"), "", "could form a loop", ""},
		{"no route", "", tangRule("http://10.0.0.7", "lan: {ports: a, addresses: 192.0.2.11/24}"), "", "warning: the root filesystem needs a server", ""},
		{"no name server", "", tangRule("http://tang.example.com", "lan: {ports: a, addresses: 192.0.2.11/24}"), "", "cannot look up its name", derived},
		{"Tang in a template", "", static, ownLUKS + tang + "}]" + ownRoot, "", derived},
		{"a custom pin", "", static, ownLUKS + `clevis: {custom: {pin: tang, needs_network: true, config: '{"url": "http://192.0.2.7"}'}}}]` + ownRoot, "", derived},
		{"a TPM", "", static, ownLUKS + "clevis: {tpm2: true}}]" + ownRoot, "", ""},
		{"Tang with DHCP and no network", "", "", ownLUKS + tang + "}]" + ownRoot, "", ""},
		{"Tang with a template's profile", "", "", ownLUKS + tang + "}]" + ownRoot + "\nfiles: [{path: /etc/NetworkManager/system-connections/a.nmconnection, mode: 0600, " +
			`contents: {inline: "[connection]\nid=a\ntype=ethernet\n[ipv4]\nmethod=manual\naddress1=192.0.2.11/24\n"}}]`, "set ip= in install.kargs", ""},
		{"iSCSI without a login", "iscsi", san("iscsi", "rd.iscsi.firmware=0"), "", "rd.iscsi.firmware=1", ""},
		{"iSCSI from firmware", "iscsi", san("iscsi", "rd.iscsi.firmware=1, ip=ibft") + static, "", "", "ip=ibft"},
		{"iSCSI by netroot", "iscsi", san("iscsi", "'"+netroot+"', 'rd.iscsi.initiator=iqn.2025-01.com.example:i'") + static, "", "", derived},
		{"iSCSI without an initiator", "iscsi", san("iscsi", "'"+netroot+"'"), "", "random initiator name", netroot},
		{"NVMe-oF without a login", "nvme-of", san("nvme-of", ""), "", "rd.nvmf.discover", ""},
		{"NVMe over TCP", "nvme-of", san("nvme-of", "'rd.nvmf.discover=tcp,192.0.2.20,,4420'") + static, "", "", derived},
		{"NVMe over Fibre Channel", "nvme-of", san("nvme-of", "'rd.nvmf.discover=fc,auto'") + static, "", "", "rd.nvmf.discover=fc,auto"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := planFor(t, withPorts(disk("sda", "OS", func(d *inspect.Disk) { d.Transport = c.transport })), c.rule, c.storage)
			if got := p.Problems.Error(); !strings.Contains(got, c.says) || c.says == "" && got != "" {
				t.Fatalf("the problems are %q, want %q", got, c.says)
			}
			if p.Action != rules.Install {
				return
			}
			if last := append([]string{""}, p.Config.Kargs...)[len(p.Config.Kargs)]; last != c.lastKarg {
				t.Errorf("the kernel arguments are %q, want %q last", p.Config.Kargs, c.lastKarg)
			}
			// On a SAN root the copied profiles are never read.
			want := c.transport == "iscsi" && len(p.Config.Network) > 0 || c.name == "NVMe over TCP"
			if got := strings.Contains(string(p.Config.Ignition), "lan.nmconnection"); got != want {
				t.Errorf("the profile is in the Ignition config: %v, want %v", got, want)
			}
		})
	}
}

func TestZonedDataDisk(t *testing.T) {
	facts := machine(disk("nvme0n1", "OS"), disk("sda", "DATA", func(d *inspect.Disk) { d.Zoned = "host-managed" }))
	for storage, says := range map[string]string{
		"filesystems: [{device: '{{ .disks.data.path }}', format: btrfs}]":         "",
		"filesystems: [{device: '{{ .disks.data.path }}', format: ext4}]":          "cannot be used for ext4",
		"disks: [{device: '{{ .disks.data.path }}', partitions: [{label: data}]}]": "cannot be used for partitions",
	} {
		wantRefusal(t, planFor(t, facts, dataRole("never"), storage), says)
	}
}

// The options are those that NetworkManager has known since 1.40, the first with --offline.
func TestBondOptionsAgreeWithNetworkManager(t *testing.T) {
	nmcli := networkManagerTool(t, "nmcli")
	accepts := func(profile string) bool {
		cmd := exec.Command(nmcli, "--offline", "connection", "modify", "connection.zone", "x")
		cmd.Stdin = strings.NewReader(profile)
		out, err := cmd.CombinedOutput()
		// The parser skips an option with a bad value, so look for each in what it prints back.
		_, options, _ := strings.Cut(profile, "[bond]\n")
		options, _, _ = strings.Cut(options, "\n[")
		lost := slices.ContainsFunc(strings.Fields(options), func(option string) bool {
			name, value, _ := strings.Cut(option, "=")
			return value == "bad" && !strings.Contains(string(out), name+"=")
		})
		return err == nil && !lost
	}
	options := strings.Fields(`miimon=0 miimon=70 miimon=bad updelay=200 downdelay=0 peer_notif_delay=140 peer_notif_delay=200
		arp_interval=0 arp_interval=500 arp_ip_target=192.0.2.1 arp_ip_target=bad arp_validate=all lacp_rate=slow lacp_rate=1 lacp_rate=bad
		num_grat_arp=2 num_unsol_na=3 balance-slb=1 balance-slb=0 xmit_hash_policy=layer2 xmit_hash_policy=5 tlb_dynamic_lb=0 ad_user_port_key=5 packets_per_slave=3`)
	modes := strings.Fields("balance-rr active-backup balance-xor broadcast 802.3ad balance-tlb balance-alb")
	random, rounds, accepted := rand.New(rand.NewPCG(1, 2)), 400, 0
	if testing.Short() {
		rounds = 60
	}
	for range rounds {
		mode, chosen := modes[random.IntN(len(modes))], map[string]string{}
		for range 1 + random.IntN(4) {
			name, value, _ := strings.Cut(options[random.IntN(len(options))], "=")
			chosen[name] = value
		}
		rule, typed := "", "[connection]\nid=b\ntype=bond\ninterface-name=b\n[bond]\nmode="+mode+"\n"
		for name, value := range chosen {
			rule, typed = rule+name+": "+value+", ", typed+name+"="+value+"\n"
		}
		p := planFor(t, withPorts(disk("sda", "OS")), fmt.Sprintf("%snetwork: {b: {ports: pair, mode: %s, options: {%s}}}", portRoles, mode, rule))
		if got, want := p.Action == rules.Install, accepts(typed); got != want {
			t.Errorf("mode %s, %s: piezo accepts: %v, NetworkManager: %v\n%v", mode, rule, got, want, p.Problems)
		} else if got {
			accepted++
			if profile := string(p.Config.Network[len(p.Config.Network)-1].Data); !strings.Contains(profile, "[bond]") || !accepts(profile) {
				t.Errorf("NetworkManager rejects\n%s", profile)
			}
		}
	}
	t.Logf("both accept %d of %d", accepted, rounds)
}

func TestInvalidNetworkIsReportedAndDoesNotCrash(t *testing.T) {
	const tang = "disks: {os: {luks: {tang: [{url: 'http://10.0.0.9', thumbprint: abc}]}}}\n"
	facts := machine(disk("sda", "OS"))
	facts.NICs = []inspect.NIC{{Name: "eno1", MAC: "02:00:5e:10:00:01"}}
	for rule, want := range map[string]string{
		tang + "network: {eth: {addresses: 10.0.0.2/24}}":                                                                   "eth has no ports",
		tang + "network: {vlan1: {parent: vlan2, id: 1, addresses: 10.0.0.2/24}, vlan2: {parent: vlan1, id: 2}}":            "vlan1 is stacked on itself",
		"nics: {up: {}}\nnetwork: {eth: {ports: up, mtu: 1500}, a: {parent: eth, id: 1}, b: {parent: a, id: 2, mtu: 9000}}": "the MTU of a is above the 1500 of its parent eth",
	} {
		if p := planFor(t, facts, rule); p.Action != rules.Refuse || !strings.Contains(p.Problems.Error(), want) {
			t.Errorf("%s: got %s with %v, want a refusal with %q", rule, p.Action, p.Problems, want)
		}
	}
}

func TestStackedVLANsRaiseTheMTUBelowThemWhateverTheirNames(t *testing.T) {
	facts := machine(disk("sda", "OS"))
	facts.NICs = []inspect.NIC{{Name: "eno1", MAC: "02:00:5e:10:00:01"}}
	for _, vlans := range []string{
		"a: {parent: up, id: 1}, b: {parent: a, id: 2, mtu: 9000}",
		"b: {parent: up, id: 1}, a: {parent: b, id: 2, mtu: 9000}",
	} {
		network := planFor(t, facts, "nics: {up: {}}\nnetwork: {"+vlans+"}").Decision.Network
		if len(network) != 3 || slices.ContainsFunc(network, func(iface rules.Interface) bool { return iface.MTU != 9000 }) {
			t.Errorf("%s: got %+v, want three interfaces with an MTU of 9000", vlans, network)
		}
	}
}
