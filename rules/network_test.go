package rules

import (
	"fmt"
	"strings"
	"testing"
)

const portRoles = `name: a
nics:
  pair: {match: {speed: ">= 25G", carrier: true}, count: 2}
  one: {match: {carrier: false}}
network:
`

func TestNetwork(t *testing.T) {
	d := mustInstall(t, portRoles+`
  bond0: {type: bond, ports: pair, mode: 802.3ad, mtu: "{{ .vars.mtu }}", options: {lacp_rate: fast}}
  bond0.120: {parent: bond0, id: 120, addresses: ["{{ .vars.ip }}/24", "2001:db8::7/64"], gateway: [192.0.2.1, "fe80::1"],
              dns: 192.0.2.53, routes: {to: 198.51.100.0/24, via: 192.0.2.2}}
  v7: {parent: one, id: 7}
  br0: {type: bridge, ports: v7}
vars: {mtu: 9000, ip: 192.0.2.7}
`, server())
	var lines []string
	for _, i := range d.Network {
		lines = append(lines, fmt.Sprintln(i.Name, i.Type, len(i.Ports), i.Parent+i.Bridge+i.Mode, i.MTU, i.IPv4, i.IPv6, i.Addresses, i.Gateways, i.DNS, i.Routes))
	}
	expect(t, strings.Join(lines, ""), `bond0 bond 2 802.3ad 9000 off off [] [] [] []
bond0.120 vlan 0 bond0 0 static static [192.0.2.7/24 2001:db8::7/64] [192.0.2.1 fe80::1] [192.0.2.53] [{198.51.100.0/24 192.0.2.2 0 0}]
br0 bridge 0  0 dhcp auto [] [] [] []
one ethernet 1  0 off off [] [] [] []
v7 vlan 0 onebr0 0 off off [] [] [] []
`)
}

func TestBrokenNetworks(t *testing.T) {
	for network, says := range map[string]string{
		"e: {ports: one, addresses: 192.0.2.7}":                                    "not an address with a prefix length",
		"e: {ports: one, addresses: 192.0.2.300/24, gateway: 192.0.2.1}":           "not an address with a prefix length",
		"e: {ports: one, addresses: 192.0.2.255/24}":                               "not a valid host address",
		"e: {ports: one, addresses: [192.0.2.7/24, 192.0.2.7/25]}":                 "is already used on e",
		"e: {ports: one, addresses: 192.0.2.7/24, gateway: 192.0.3.1}":             "outside the subnet of e (192.0.2.0/24)",
		"e: {ports: one, addresses: 192.0.2.7/24, gateway: 192.0.2.7}":             "own address",
		"e: {ports: one, gateway: 192.0.2.1}":                                      "needs a static IPv4 address",
		"e: {ports: one, addresses: 192.0.2.7/24, dns: '2001:db8::53'}":            "needs IPv6",
		"e: {ports: one, routes: {to: 10.0.0.1/8}}":                                "did you mean 10.0.0.0/8?",
		"e: {ports: one, ipv4: static}":                                            "static and has no address",
		"e: {ports: one, mtu: 1000}":                                               "IPv6 needs an MTU",
		"e: {ports: pair}":                                                         "can have only one",
		"e: {ports: pairs}":                                                        `did you mean "pair"?`,
		"e: {type: bond}":                                                          "has no ports",
		"e: {ports: one}\n  f: {ports: one}":                                       "already belong to e",
		"b: {ports: pair, mode: lacp}":                                             "802.3ad",
		"b: {type: bond, ports: pair, options: {lacp_rate: fast}}":                 "does not work in the mode active-backup",
		"b: {type: bond, ports: pair, options: {mimon: 100}}":                      `did you mean "miimon"?`,
		"v: {parent: one, id: 4095}":                                               "from 1 to 4094",
		"v: {type: vlan, id: 4}":                                                   "needs parent and id",
		"v: {parent: v, id: 4}":                                                    "stacked on itself",
		"v: {parent: one, id: 4}\n  w: {parent: one, id: 4}":                       "both VLAN 4",
		"e: {ports: one, mtu: 1500}\n  v: {parent: e, id: 4, mtu: 9000}":           "above the 1500",
		"e: {ports: one, addresses: 192.0.2.7/24}\n  br: {type: bridge, ports: e}": "move its IP settings",
		"a-name-that-is-too-long: {ports: one}":                                    "not a valid interface name",
	} {
		d := load(t, portRoles+"  "+network).Decide(server())
		if len(d.Problems) != 1 || d.Problems.ExitCode() != 2 || !strings.Contains(d.Problems.Error(), says) || d.Problems[0].Line < 6 {
			t.Errorf("%s: got %q, want only %q", network, d.Problems, says)
		}
	}
}

func TestNICRoles(t *testing.T) {
	d := mustInstall(t, `name: a
nics: {up: {match: {lldp.switch: leaf-a}}, zz: {count: ">= 1"}}
hostname: '{{ .nics.up.lldp.switch }}-{{ len .nics.zz }}'
`, server())
	expect(t, d.Hostname, "leaf-a-2")

	noMAC := server()
	noMAC.NICs[2].MAC = ""
	runScenarios(t, []scenario{
		{"the BMC is no uplink", "name: a\nnics: {up: {match: {name: usb0}}}", nil, "refuse 4", "the BMC's own port"},
		{"a dead link is the only problem", "name: a\nnics: {up: {match: {speed: 100G}}}\nhostname: '{{ .nics.up.lldp.port }}'\nnetwork: {e: {ports: up}}", nil, "refuse 4", "the role up needs 1 port"},
		{"no MAC to bind to", portRoles + "  e: {ports: one}", noMAC, "refuse 4", "no permanent MAC"},
	})
}
