package render

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/rules"
)

func keyfileTexts(network ...rules.Interface) map[string]string {
	texts := map[string]string{}
	for _, file := range Keyfiles(&rules.Decision{Network: network}) {
		texts[strings.TrimSuffix(file.Name, ".nmconnection")] = string(file.Data)
	}
	return texts
}

func TestKeyfiles(t *testing.T) {
	low, high := inspect.NIC{Name: "eno2", MAC: "02:00:00:00:00:01"}, inspect.NIC{Name: "eno1", MAC: "02:00:00:00:00:02"}
	ip, prefix := netip.MustParseAddr, netip.MustParsePrefix
	bond := rules.Interface{Name: "bond0", Type: "bond", Mode: "802.3ad", Ports: []inspect.NIC{high, low}, MTU: 9000, Options: map[string]string{"lacp_rate": "fast"}}
	lan := rules.Interface{Name: "lan", Type: "ethernet", Ports: []inspect.NIC{high}, IPv4: rules.Off, IPv6: rules.Off}
	with := func(change func(*rules.Interface)) []rules.Interface {
		iface := lan
		change(&iface)
		return []rules.Interface{iface}
	}
	bridged := []rules.Interface{
		bond,
		{Name: "bond0.7", Type: "vlan", Parent: "bond0", ID: 7, Bridge: "br0"},
		{Name: "br0", Type: "bridge", MTU: 9000, IPv4: rules.DHCP},
	}
	for _, test := range []struct {
		name       string
		network    []rules.Interface
		file       string
		has, lacks []string
	}{
		{"a port binds to its MAC", []rules.Interface{lan}, "lan",
			[]string{"mac-address=02:00:00:00:00:02", "[ipv4]\nmethod=disabled", "[ipv6]\nmethod=disabled"}, []string{"interface-name", "eno1"}},
		{"a bond takes its lowest MAC", []rules.Interface{bond}, "bond0",
			[]string{"cloned-mac-address=02:00:00:00:00:01", "[bond]\nlacp_rate=fast\nmode=802.3ad", "mtu=9000"}, nil},
		{"a bond's port has no addressing", []rules.Interface{bond}, "bond0-port-020000000002",
			[]string{"master=bond0", "slave-type=bond", "mac-address=02:00:00:00:00:02"}, []string{"[ipv4]", "eno1"}},
		{"a VLAN on a port names its profile", []rules.Interface{lan, {Name: "v7", Type: "vlan", Parent: "lan", ID: 7}}, "v7",
			[]string{"id=7", "parent=" + profileUUID("lan")}, nil},
		{"a bridged VLAN takes the bridge's MTU", bridged, "bond0.7",
			[]string{"parent=bond0", "master=br0", "mtu=9000"}, []string{"[ipv4]"}},
		{"a bridge takes the MAC below it", bridged, "br0",
			[]string{"cloned-mac-address=02:00:00:00:00:01", "stp=false"}, nil},
		{"a bridge that could loop runs STP", []rules.Interface{{Name: "br0", Type: "bridge", Ports: []inspect.NIC{low, high}}}, "br0",
			[]string{"stp=true"}, nil},
		{"each family gets its own", with(func(i *rules.Interface) {
			i.IPv4, i.IPv6 = rules.Static, rules.Static
			i.Addresses = []netip.Prefix{prefix("2001:db8::7/64"), prefix("192.0.2.7/24")}
			i.Gateways = []netip.Addr{ip("fe80::1"), ip("192.0.2.1")}
			i.DNS = []netip.Addr{ip("192.0.2.53"), ip("2001:db8::53")}
			i.Routes = []rules.Route{{To: prefix("2001:db8:1::/48"), Metric: 5}, {To: prefix("10.0.0.0/8"), Via: ip("192.0.2.2"), Table: 9}}
		}), "lan", []string{
			"[ipv4]\nmethod=manual\naddress1=192.0.2.7/24\ngateway=192.0.2.1\ndns=192.0.2.53;\nroute1=10.0.0.0/8,192.0.2.2\nroute1_options=table=9",
			"address1=2001:db8::7/64\ngateway=fe80::1\ndns=2001:db8::53;\nroute1=2001:db8:1::/48,::,5",
		}, nil},
		{"search domains work without IPv4", with(func(i *rules.Interface) { i.IPv6, i.Search = rules.Auto, []string{"example.com"} }), "lan",
			[]string{"addr-gen-mode=eui64\ndns-search=example.com;"}, nil},
		{"values stay text", with(func(i *rules.Interface) { i.IPv4, i.Search = rules.DHCP, []string{" a;b\n[proxy]\\"} }), "lan",
			[]string{`dns-search=\sa\;b\n[proxy]\\;`}, []string{"\n[proxy]"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			text := keyfileTexts(test.network...)[test.file]
			for _, want := range test.has {
				if !strings.Contains(text, "\n"+want+"\n") {
					t.Errorf("no %q in\n%s", want, text)
				}
			}
			for _, unwanted := range test.lacks {
				if strings.Contains(text, unwanted) {
					t.Errorf("%q in\n%s", unwanted, text)
				}
			}
		})
	}

	swapped := bond
	swapped.Ports = []inspect.NIC{{Name: "ens1", MAC: low.MAC}, {Name: "ens2", MAC: high.MAC}}
	before, after := Keyfiles(&rules.Decision{Network: []rules.Interface{bond}}), Keyfiles(&rules.Decision{Network: []rules.Interface{swapped}})
	if !slices.EqualFunc(before, after, func(a, b File) bool { return a.Name == b.Name && slices.Equal(a.Data, b.Data) }) {
		t.Error("the ports' order or kernel names changed the keyfiles")
	}
}

func TestOpenShiftDropsRoutesOfADHCPPrimary(t *testing.T) {
	d := worker(t, tree{})
	dhcp := rules.Interface{Name: "lan", Type: "ethernet", IPv4: rules.DHCP, Search: []string{"example.com"}}
	d.Network = []rules.Interface{dhcp}
	mustSay(t, mustRender(t, d).warnings.Error(), "br-ex")

	d.Network = append(d.Network, rules.Interface{Name: "up", Type: "ethernet", IPv4: rules.Static,
		Addresses: []netip.Prefix{netip.MustParsePrefix("192.0.2.7/24")}, Gateways: []netip.Addr{netip.MustParseAddr("192.0.2.1")}})
	mustEqual(t, len(mustRender(t, d).warnings), 0)
}
