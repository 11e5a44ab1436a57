package render

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/rules"
)

// keyfiles returns a NetworkManager profile for each interface, and for each
// physical port of a bond or bridge, sorted by file name.
func keyfiles(d *rules.Decision) []File {
	var files []File
	net := network(d.Network)
	for _, iface := range net {
		files = append(files, net.profile(iface))
		if iface.Type == "ethernet" {
			continue
		}
		for _, port := range iface.Ports {
			files = append(files, net.portProfile(iface, port.MAC))
		}
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Name, b.Name) })
	return files
}

// A network is one machine's interfaces, which name each other.
type network []rules.Interface

func (n network) find(name string) rules.Interface {
	if i := slices.IndexFunc(n, func(iface rules.Interface) bool { return iface.Name == name }); i >= 0 {
		return n[i]
	}
	return rules.Interface{}
}

func (n network) profile(iface rules.Interface) File {
	k := newKeyfile(iface.Name, iface.Type)
	if iface.Type != "ethernet" {
		k.set("interface-name", iface.Name)
	}
	if iface.Bridge != "" {
		k.portOf(iface.Bridge, "bridge")
	}

	switch iface.Type {
	case "ethernet":
		k.section("ethernet")
		k.set("mac-address", n.mac(iface))
	case "vlan":
		k.section("vlan")
		k.set("id", strconv.Itoa(iface.ID))
		if n.find(iface.Parent).Type == "ethernet" {
			// The port's kernel name is unknown, so name its profile.
			k.set("parent", profileUUID(iface.Parent))
		} else {
			k.set("parent", iface.Parent)
		}
		k.section("ethernet")
	case "bond", "bridge":
		k.set("autoconnect-slaves", "1")
		k.section(iface.Type)
		options := n.options(iface)
		for _, name := range slices.Sorted(maps.Keys(options)) {
			k.set(name, options[name])
		}
		k.section("ethernet")
		k.set("cloned-mac-address", n.mac(iface))
	}
	k.setNumber("mtu", n.mtu(iface))

	if iface.Bridge == "" {
		k.ipv4(iface)
		k.ipv6(iface)
	}
	return k.file()
}

func (n network) portProfile(iface rules.Interface, mac string) File {
	// Longer than any interface name, so the two kinds of file cannot collide.
	k := newKeyfile(iface.Name+"-port-"+strings.ReplaceAll(mac, ":", ""), "ethernet")
	k.portOf(iface.Name, iface.Type)
	k.section("ethernet")
	k.set("mac-address", mac)
	k.setNumber("mtu", n.mtu(iface))
	return k.file()
}

// members are the other interfaces that a bridge has as ports.
func (n network) members(bridge rules.Interface) network {
	return slices.DeleteFunc(slices.Clone(n), func(iface rules.Interface) bool { return iface.Bridge != bridge.Name })
}

func (n network) options(iface rules.Interface) map[string]string {
	if iface.Type == "bridge" {
		// One port cannot loop, and spanning tree would cost it 30 seconds or trip a BPDU guard.
		return map[string]string{"stp": strconv.FormatBool(len(iface.Ports)+len(n.members(iface)) > 1)}
	}
	options := map[string]string{"mode": iface.Mode}
	maps.Copy(options, iface.Options)
	return options
}

// mtu hands a bridge's MTU down to its ports, which the kernel does not.
func (n network) mtu(iface rules.Interface) int {
	return cmp.Or(iface.MTU, n.find(iface.Bridge).MTU)
}

// mac is the lowest permanent address below an interface. Unlike "the first
// port up", it is the same in the initramfs and on every later boot.
func (n network) mac(iface rules.Interface) string {
	lowest := ""
	seen := map[string]bool{"": true}
	for queue := (network{iface}); len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		if seen[next.Name] {
			continue
		}
		seen[next.Name] = true
		for _, port := range next.Ports {
			if lowest == "" || port.MAC < lowest {
				lowest = port.MAC
			}
		}
		queue = append(append(queue, n.find(next.Parent)), n.members(next)...)
	}
	return lowest
}

// dhcpTimeout, in seconds, outlasts a switch port that waits for LACP or
// spanning tree. Giving up would reset the link and start that wait again.
const dhcpTimeout = 90

func (k *keyfile) ipv4(iface rules.Interface) {
	k.section("ipv4")
	switch iface.IPv4 {
	case rules.Static:
		k.set("method", "manual")
	case rules.DHCP:
		k.set("method", "auto")
		// Other client ids derive from the machine id, which the initramfs lacks.
		k.set("dhcp-client-id", "mac")
		k.setNumber("dhcp-timeout", dhcpTimeout)
		// A quick IPv6 address alone must not count as being online.
		k.setNumber("required-timeout", 20_000)
	default:
		k.set("method", "disabled")
		return
	}
	k.addressing(iface, netip.IPv4Unspecified())
}

func (k *keyfile) ipv6(iface rules.Interface) {
	k.section("ipv6")
	switch iface.IPv6 {
	case rules.Static:
		k.set("method", "manual")
	case rules.Auto, rules.DHCP:
		k.set("method", string(iface.IPv6))
		k.set("dhcp-duid", "ll")
		k.set("dhcp-iaid", "mac")
		k.setNumber("dhcp-timeout", dhcpTimeout)
	default:
		k.set("method", "disabled")
		return
	}
	// The default mixes in a host secret, so the address would change after the initramfs.
	k.set("addr-gen-mode", "eui64")
	k.addressing(iface, netip.IPv6Unspecified())
}

// addressing writes what an interface has of zero's address family.
func (k *keyfile) addressing(iface rules.Interface, zero netip.Addr) {
	other := func(a netip.Addr) bool { return a.Is4() != zero.Is4() }
	addresses := slices.DeleteFunc(slices.Clone(iface.Addresses), func(p netip.Prefix) bool { return other(p.Addr()) })
	routes := slices.DeleteFunc(slices.Clone(iface.Routes), func(r rules.Route) bool { return other(r.To.Addr()) })

	for i, address := range addresses {
		k.set(fmt.Sprint("address", i+1), address.String())
	}
	for _, gateway := range iface.Gateways {
		if !other(gateway) {
			k.set("gateway", gateway.String())
		}
	}

	var servers []string
	for _, server := range iface.DNS {
		if !other(server) {
			servers = append(servers, server.String())
		}
	}
	k.setList("dns", servers)
	if zero.Is4() || iface.IPv4 == rules.Off {
		k.setList("dns-search", iface.Search)
	}

	for i, route := range routes {
		key, value := fmt.Sprint("route", i+1), route.To.String()
		if route.Via.IsValid() || route.Metric != 0 {
			value += "," + cmp.Or(route.Via, zero).String()
		}
		if route.Metric != 0 {
			value += "," + strconv.Itoa(route.Metric)
		}
		k.set(key, value)
		if route.Table != 0 {
			k.set(key+"_options", fmt.Sprint("table=", route.Table))
		}
	}
}
