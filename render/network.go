package render

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/render/internal/keyfile"
	"example.com/piezo/rules"
)

// Keyfiles returns a NetworkManager profile for each interface, and for each physical
// port of a bond or bridge, sorted by file name. It renders nothing else, so it needs
// only a decision whose NetworkComplete is set.
func Keyfiles(d *rules.Decision) []File {
	var files []File
	net := network(d.Network)
	for _, iface := range net {
		files = append(files, net.interfaceProfile(iface))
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

// A network is one machine's interfaces, which refer to each other by name.
type network []rules.Interface

func (n network) find(name string) rules.Interface {
	if i := slices.IndexFunc(n, func(iface rules.Interface) bool { return iface.Name == name }); i >= 0 {
		return n[i]
	}
	return rules.Interface{}
}

func (n network) interfaceProfile(iface rules.Interface) File {
	p := newProfile(iface.Name, iface.Type)
	if iface.Type != "ethernet" {
		p.Set("interface-name", iface.Name)
	}
	if iface.Bridge != "" {
		p.setController(iface.Bridge, "bridge")
	}

	switch iface.Type {
	case "ethernet":
		p.Section("ethernet")
		p.Set("mac-address", n.mac(iface))
	case "vlan":
		p.Section("vlan")
		p.Set("id", strconv.Itoa(iface.ID))
		if n.find(iface.Parent).Type == "ethernet" {
			// The port's kernel name is unknown, so name its profile.
			p.Set("parent", profileUUID(iface.Parent))
		} else {
			p.Set("parent", iface.Parent)
		}
		p.Section("ethernet")
	case "bond", "bridge":
		p.Set("autoconnect-slaves", "1")
		p.Section(iface.Type)
		options := n.options(iface)
		for _, name := range slices.Sorted(maps.Keys(options)) {
			p.Set(name, options[name])
		}
		p.Section("ethernet")
		p.Set("cloned-mac-address", n.clonedMAC(iface))
	}
	p.SetNumber("mtu", n.mtu(iface))

	if iface.Bridge == "" {
		p.setIPv4(iface)
		p.setIPv6(iface)
	}
	return p.file()
}

func (n network) portProfile(iface rules.Interface, mac string) File {
	// Longer than any interface name, so the two kinds of file cannot collide.
	p := newProfile(iface.Name+"-port-"+strings.ReplaceAll(mac, ":", ""), "ethernet")
	p.setController(iface.Name, iface.Type)
	p.Section("ethernet")
	p.Set("mac-address", mac)
	p.SetNumber("mtu", n.mtu(iface))
	return p.file()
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

// mtu gives a bridge's ports the bridge's MTU, because the kernel does not.
func (n network) mtu(iface rules.Interface) int {
	return cmp.Or(iface.MTU, n.find(iface.Bridge).MTU)
}

// clonedMAC is the MAC that a bond or bridge is pinned to. With fail_over_mac=active
// a bond must take that of its active port, and pinning one can make it fail to activate.
func (n network) clonedMAC(iface rules.Interface) string {
	if iface.Type == "bridge" || iface.Type == "bond" && (iface.Mode != "active-backup" || iface.Options["fail_over_mac"] != "active") {
		return n.mac(iface)
	}
	return ""
}

// mac is the lowest permanent address below an interface. Unlike "the first
// port up", it is the same in the initramfs and on every later boot.
func (n network) mac(iface rules.Interface) (lowest string) {
	for _, layer := range n.withLowerLayers(iface) {
		for _, port := range layer.Ports {
			if lowest == "" || port.MAC < lowest {
				lowest = port.MAC
			}
		}
	}
	return lowest
}

// withLowerLayers returns the interfaces that top is built on, lowest first, and then top.
func (n network) withLowerLayers(top rules.Interface) (layers network) {
	seen := map[string]bool{} // an invalid fleet is rendered too, and its interfaces may form a cycle
	var visit func(rules.Interface)
	visit = func(iface rules.Interface) {
		seen[iface.Name] = true
		for _, lower := range n {
			if !seen[lower.Name] && (lower.Name == iface.Parent || lower.Bridge == iface.Name) {
				visit(lower)
			}
		}
		layers = append(layers, iface)
	}
	visit(top)
	return layers
}

// A profile is one NetworkManager connection profile.
type profile struct {
	keyfile.Writer
	id string
}

func newProfile(id, kind string) *profile {
	p := &profile{id: id}
	p.Section("connection")
	p.Set("id", id)
	p.Set("uuid", profileUUID(id))
	p.Set("type", kind)
	return p
}

// profileUUID depends only on the name, so that every render gives the same file.
func profileUUID(id string) string {
	b := sha256.Sum256([]byte("piezo profile " + id))
	b[6], b[8] = b[6]&0x0f|0x80, b[8]&0x3f|0x80 // RFC 9562, version 8
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}

func (p *profile) file() File { return File{Name: p.id + ".nmconnection", Data: p.Bytes()} }

// setController uses the keys that every NetworkManager reads; "controller" needs version 1.46.
func (p *profile) setController(name, kind string) {
	p.Set("master", name)
	p.Set("slave-type", kind)
}

// dhcpTimeout, in seconds, outlasts a switch port that waits for LACP or
// spanning tree. Giving up would reset the link and start that wait again.
const dhcpTimeout = 90

func (p *profile) setIPv4(iface rules.Interface) {
	p.Section("ipv4")
	switch iface.IPv4 {
	case rules.Static:
		p.Set("method", "manual")
	case rules.DHCP:
		p.Set("method", "auto")
		// Other client ids derive from the machine id, which the initramfs lacks.
		p.Set("dhcp-client-id", "mac")
		p.SetNumber("dhcp-timeout", dhcpTimeout)
		// A quick IPv6 address alone must not count as being online.
		p.SetNumber("required-timeout", 20_000)
	default:
		p.Set("method", "disabled")
		return
	}
	p.setAddresses(iface, netip.IPv4Unspecified())
}

func (p *profile) setIPv6(iface rules.Interface) {
	p.Section("ipv6")
	switch iface.IPv6 {
	case rules.Static:
		p.Set("method", "manual")
	case rules.Auto, rules.DHCP:
		p.Set("method", string(iface.IPv6))
		p.Set("dhcp-duid", "ll")
		p.Set("dhcp-iaid", "mac")
		p.SetNumber("dhcp-timeout", dhcpTimeout)
	default:
		p.Set("method", "disabled")
		return
	}
	// The default mixes in a host secret, so the address would change after the initramfs.
	p.Set("addr-gen-mode", "eui64")
	p.setAddresses(iface, netip.IPv6Unspecified())
}

// setAddresses writes the addresses, routes and DNS settings of one IP family. zero is 0.0.0.0 or ::.
func (p *profile) setAddresses(iface rules.Interface, zero netip.Addr) {
	otherFamily := func(a netip.Addr) bool { return a.Is4() != zero.Is4() }
	addresses := slices.DeleteFunc(slices.Clone(iface.Addresses), func(a netip.Prefix) bool { return otherFamily(a.Addr()) })
	routes := slices.DeleteFunc(slices.Clone(iface.Routes), func(r rules.Route) bool { return otherFamily(r.To.Addr()) })

	for i, address := range addresses {
		p.Set(fmt.Sprint("address", i+1), address.String())
	}
	for _, gateway := range iface.Gateways {
		if !otherFamily(gateway) {
			p.Set("gateway", gateway.String())
		}
	}

	var servers []string
	for _, server := range iface.DNS {
		if !otherFamily(server) {
			servers = append(servers, server.String())
		}
	}
	p.SetList("dns", servers)
	if zero.Is4() || iface.IPv4 == rules.Off {
		p.SetList("dns-search", iface.Search)
	}

	for i, route := range routes {
		key, value := fmt.Sprint("route", i+1), route.To.String()
		if route.Via.IsValid() || route.Metric != 0 {
			value += "," + cmp.Or(route.Via, zero).String()
		}
		if route.Metric != 0 {
			value += "," + strconv.Itoa(route.Metric)
		}
		p.Set(key, value)
		if route.Table != 0 {
			p.Set(key+"_options", fmt.Sprint("table=", route.Table))
		}
	}
}
