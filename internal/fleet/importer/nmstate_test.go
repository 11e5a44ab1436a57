package importer

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// importNetwork imports a host with these interfaces, and renders it for a machine with the ports enp0 and enp1.
func importNetwork(t *testing.T, interfaces string) (keyfiles, notes string) {
	t.Helper()
	fleet, notes := mustImport(t, "hosts:\n- interfaces: [{name: enp0, macAddress: '02:00:00:00:00:01'}]\n  networkConfig: {interfaces: ["+interfaces+"]}")
	facts := machine("02:00:00:00:00:01 02:00:00:00:00:02", twoDisks[0])
	facts.NICs[1].PCI = "0000:3b:00.1"
	_, config := mustRender(t, fleet, facts)
	return profiles(config), notes
}

func TestBondOptionsBecomeNetworkManagers(t *testing.T) {
	for bond, want := range map[string]string{
		"mode: 5, options: {all_slaves_active: delivered, use_carrier: true, tlb_dynamic_lb: false}":                        "all_slaves_active=1 use_carrier=1 tlb_dynamic_lb=0 mode=balance-tlb",
		"mode: 2, options: {all_slaves_active: dropped, balance_slb: 'yes', xmit_hash_policy: vlan+srcmac}":                 "all_slaves_active=0 balance-slb=1",
		"mode: lacp, options: {arp_interval: 0, arp_ip_target: '', arp_validate: none, lacp_active: True, lacp_rate: fast}": "mode=802.3ad lacp_active=1 lacp_rate=fast",
		"mode: 1, options: {arp_interval: 50, arp_ip_target: '192.0.2.1, 192.0.2.2'}":                                       "arp_ip_target=192.0.2.1,192.0.2.2",
	} {
		keyfiles, _ := importNetwork(t, "{name: bond0, ipv4: {dhcp: true}, link-aggregation: {port: [enp0, enp1], "+bond+"}}")
		assert.Subset(t, strings.Fields(keyfiles), strings.Fields(want), bond)
	}
}

func TestRulesDoNotRequireWhatWasDropped(t *testing.T) {
	const (
		kept    = "{name: enp1, ipv4: {address: [{ip: 192.0.2.7/24}]}}, "
		sriov   = "{name: enp0, ethernet: {sr-iov: {total-vfs: 2, vfs: [{id: 1, mac-address: '02:00:00:00:05:01'}]}}}, "
		address = "ipv4: {address: [{ip: 198.51.100.7, prefix-length: 24}]}"
	)
	for name, c := range map[string]struct{ interfaces, note string }{
		"a virtual function":      {sriov + "{name: enp0v0, " + address + "}", "SR-IOV virtual function"},
		"one by udev's name":      {sriov + "{name: ens3f0v1, " + address + "}", "SR-IOV virtual function"},
		"one by its MAC":          {sriov + "{name: vf, mac-address: '02:00:00:00:05:01', " + address + "}", "SR-IOV virtual function"},
		"a VLAN on one":           {sriov + "{name: v, type: vlan, vlan: {base-iface: 'sriov:enp0:0', id: 7}, " + address + "}", "it needs sriov:enp0:0"},
		"a VLAN on their bond":    {sriov + "{name: v, vlan: {base-iface: b, id: 7}, " + address + "}, {name: b, link-aggregation: {port: [enp0v0, enp0v1]}}", "it needs b,"},
		"a VLAN on OVS":           {"{name: br, type: ovs-bridge}, {name: br, type: ovs-interface}, {name: v, vlan: {base-iface: br, id: 7}, " + address + "}", "it needs br,"},
		"a bond of InfiniBand":    {"{name: ib0, type: infiniband}, {name: b, link-aggregation: {port: [ib0]}, " + address + "}", "it needs ib0,"},
		"a bridge on a dead bond": {"{name: b, type: bond, state: absent}, {name: br, type: linux-bridge, bridge: {port: [{name: b}]}, " + address + "}", "it needs b,"},
	} {
		t.Run(name, func(t *testing.T) {
			keyfiles, notes := importNetwork(t, kept+c.interfaces)
			contains(t, notes, c.note, "will not have the address 198.51.100.7")
			contains(t, keyfiles, "192.0.2.7/24")
			assert.NotContains(t, keyfiles, "198.51.100.7")

			// Profiles without any address would cut the machine off.
			keyfiles, notes = importNetwork(t, c.interfaces)
			contains(t, notes, "will use DHCP on every port")
			assert.Empty(t, keyfiles)
		})
	}
	keyfiles, notes := importNetwork(t, "{name: x, type: vxlan}, {name: br, type: linux-bridge, bridge: {port: [{name: x}, {name: enp0}]}, "+address+"}")
	contains(t, notes, `"br" is imported without its port "x"`)
	contains(t, keyfiles, "198.51.100.7/24")
}

func TestOtherWaysToNameAPort(t *testing.T) {
	for _, interfaces := range []string{
		"{name: b, type: bond, ipv4: {dhcp: true}}, {name: enp1, controller: b}",
		"{name: b, link-aggregation: {ports-config: [{name: enp1}]}, ipv4: {dhcp: true}}",
		"{name: uplink, identifier: pci-address, pci-address: '0000:3b:00.1', ipv4: {dhcp: true}}",
	} {
		keyfiles, _ := importNetwork(t, interfaces)
		contains(t, keyfiles, "mac-address=02:00:00:00:00:02")
	}
}

func hostWithSecret(secret string) string {
	return `kind: BareMetalHost
metadata: {name: node-1}
spec: {bootMACAddress: "02:00:00:00:00:01", networkData: {name: lan}}
---
kind: Secret
metadata: {name: lan, namespace: site}
` + secret
}

const networkData = `{"links": [
	{"id": "tap-1f", "type": "phy", "ethernet_mac_address": "02:00:00:00:00:01"}, {"id": "tap-2c", "type": "phy", "ethernet_mac_address": "02:00:00:00:00:02"},
	{"id": "v", "type": "vlan", "vlan_id": 40, "vlan_link": "b", "vlan_mac_address": "02:00:00:00:00:09"},
	{"id": "b", "type": "bond", "bond_links": ["tap-1f", "tap-2c"], "bond_mode": "802.3ad", "bond_miimon": 140, "mtu": 9000}],
"networks": [
	{"id": "a", "link": "v", "type": "ipv4", "ip_address": "192.0.2.7", "netmask": "255.255.255.0", "routes": [{"network": "0.0.0.0", "netmask": "0.0.0.0", "gateway": "192.0.2.1"}]},
	{"id": "b", "link": "v", "type": "ipv6", "ip_address": "2001:db8::7", "netmask": "ffff:ffff:ffff:ffff::"}],
"services": [{"type": "dns", "address": "192.0.2.53"}]}`

func TestNetworkInASecret(t *testing.T) {
	const nmstate = "interfaces: [{name: enp0, ipv4: {address: [{ip: 192.0.2.7, prefix-length: 24}]}}]"
	for _, key := range networkKeys {
		for text, want := range map[string]string{
			nmstate:     "address1=192.0.2.7/24",
			networkData: "address1=192.0.2.7/24 gateway=192.0.2.1 dns=192.0.2.53; address1=2001:db8::7/64 id=40 parent=bond0 miimon=140 mtu=9000",
		} {
			for _, secret := range []string{
				fmt.Sprintf("stringData: {%s: %q}", key, text), fmt.Sprintf("data: {%s: %s}", key, base64.StdEncoding.EncodeToString([]byte(text))),
			} {
				fleet, notes := mustImport(t, hostWithSecret(secret))
				_, config := mustRender(t, fleet, machine("02:00:00:00:00:01 02:00:00:00:00:02", twoDisks[0]))
				assert.Subset(t, strings.Fields(profiles(config)), strings.Fields(want))
				assert.Equal(t, text == networkData, strings.Contains(notes, "links[].vlan_mac_address has no equivalent"), notes)
			}
		}
	}
	_, notes := mustImport(t, hostWithSecret("stringData: {other: a}"))
	contains(t, notes, "none of the keys nmstate, networkData, value")
}

func TestHostAddressKeepsItsGateway(t *testing.T) {
	fleet, _ := mustImport(t, `hosts:
- interfaces: [{name: a, macAddress: '02:00:00:00:00:01'}]
  networkConfig:
    interfaces: [{name: a, ipv4: {address: [{ip: 192.0.2.7, prefix-length: 32}]}}]
    routes: {config: [{destination: 0.0.0.0/0, next-hop-address: 198.51.100.1, next-hop-interface: a}]}`)
	_, config := mustRender(t, fleet, machine("02:00:00:00:00:01", twoDisks[0]))
	contains(t, profiles(config), "192.0.2.7/32", "198.51.100.1")
}
