package render

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/rules"
)

// This file describes interfaces as kernel arguments, in the syntax of
// dracut.cmdline(7) as NetworkManager's nm-initrd-generator reads it.

// kargObstacle says why kernel arguments cannot describe an interface, and what to do. It is empty if they can.
func (n network) kargObstacle(iface rules.Interface) string {
	for _, layer := range n.withLowerLayers(iface) {
		digits := layer.Name[len(strings.TrimRight(layer.Name, "0123456789")):]
		if id, _ := strconv.Atoi(digits); layer.Type == "vlan" && id != layer.ID {
			return fmt.Sprintf("vlan= takes a VLAN's id from the end of its name; rename %s to vlan%d", layer.Name, layer.ID)
		}
		if layer.Type == "bridge" && len(layer.Ports)+len(n.members(layer)) > 1 {
			return fmt.Sprintf("bridge= turns spanning tree off, so the ports of %s could form a loop; give it one port, such as a bond", layer.Name)
		}
	}
	return ""
}

// kargs returns the arguments that bring up the chosen interfaces, with the routes to the servers.
func (n network) kargs(chosen network, servers []server) []string {
	var kargs []string
	for _, top := range chosen {
		for _, iface := range n.withLowerLayers(top) {
			kargs = append(kargs, n.linkKargs(iface)...)
			if !slices.ContainsFunc(chosen, func(c rules.Interface) bool { return c.Name == iface.Name }) {
				iface.IPv4, iface.IPv6, iface.Addresses = rules.Off, rules.Off, nil
			}
			kargs = append(kargs, n.ipKargs(iface)...)
		}
		for _, route := range mainRoutes(top) {
			if slices.ContainsFunc(servers, func(s server) bool { return !s.address.IsValid() || route.To.Contains(s.address) }) {
				kargs = append(kargs, fmt.Sprintf("rd.route=%s:%s:%s", bracketed(route.To.String()), addressField(route.Via), n.kargName(top)))
			}
		}
		for _, address := range top.DNS {
			kargs = append(kargs, "nameserver="+addressField(address))
		}
	}
	var unique []string
	for _, karg := range kargs {
		if !slices.Contains(unique, karg) {
			unique = append(unique, karg)
		}
	}
	return unique
}

// kargName identifies an interface. A port is identified by its MAC, since its kernel name
// is unknown. vlan= needs a name, so the parent of a VLAN gets the one that udev derives from a MAC.
func (n network) kargName(iface rules.Interface) string {
	switch {
	case iface.Type != "ethernet":
		return iface.Name
	case slices.ContainsFunc(n, func(other rules.Interface) bool { return other.Parent == iface.Name }):
		return "enx" + strings.ReplaceAll(n.mac(iface), ":", "")
	}
	return dashed(n.mac(iface))
}

// linkKargs creates or names an interface.
func (n network) linkKargs(iface rules.Interface) (kargs []string) {
	var ports []string
	for _, port := range iface.Ports {
		ports = append(ports, dashed(port.MAC))
	}
	switch name := n.kargName(iface); iface.Type {
	case "vlan":
		return []string{"vlan=" + name + ":" + n.kargName(n.find(iface.Parent))}
	case "bond":
		return []string{"bond=" + name + ":" + strings.Join(ports, ",") + ":" + bondKargOptions(iface)}
	case "bridge":
		if len(ports) > 0 && iface.MTU != 0 {
			kargs = append(kargs, fmt.Sprintf("ip=%s:none:%d", ports[0], iface.MTU))
		}
		for _, member := range n.members(iface) {
			ports = append(ports, n.kargName(member))
		}
		return append(kargs, "bridge="+name+":"+strings.Join(ports, ","))
	default:
		if !slices.Contains(ports, name) {
			return []string{"ifname=" + name + ":" + n.mac(iface)}
		}
		return nil
	}
}

// bondKargOptions leaves out what contains the argument's own separators. The
// bond works without those options, and gets them from its profile after the initramfs.
func bondKargOptions(bond rules.Interface) string {
	list := []string{"mode=" + bond.Mode}
	for _, key := range slices.Sorted(maps.Keys(bond.Options)) {
		first, _, _ := strings.Cut(bond.Options[key], ",")
		if !strings.Contains(first, ":") && (key != "arp_interval" || bond.Options["arp_ip_target"] != "") {
			list = append(list, key+"="+first)
		}
	}
	return strings.Join(list, ",")
}

// ipKargs has one ip= for each address, or a single one if there is no address.
func (n network) ipKargs(iface rules.Interface) (kargs []string) {
	mtu := ""
	if n.mtu(iface) != 0 {
		mtu = strconv.Itoa(n.mtu(iface))
	}
	rest := strings.TrimRight(strings.Join([]string{n.kargName(iface), kargMethod(iface), mtu, n.clonedMAC(iface)}, ":"), ":")
	for _, address := range iface.Addresses {
		mask, gateway := strconv.Itoa(address.Bits()), ""
		if address.Addr().Is4() {
			mask = net.IP(net.CIDRMask(address.Bits(), 32)).String()
		}
		for _, g := range iface.Gateways {
			if g.Is4() == address.Addr().Is4() {
				gateway = addressField(g)
			}
		}
		kargs = append(kargs, fmt.Sprintf("ip=%s::%s:%s::%s", addressField(address.Addr()), gateway, mask, rest))
	}
	if kargs == nil {
		return []string{"ip=" + rest}
	}
	return kargs
}

func kargMethod(iface rules.Interface) string {
	switch dynamic6 := isDynamic(iface.IPv6); {
	case iface.IPv4 == rules.DHCP && dynamic6:
		return "dhcp,dhcp6" // either family is enough
	case iface.IPv4 == rules.DHCP:
		return "dhcp"
	case iface.IPv4 == rules.Static && dynamic6:
		return "any" // unlike dhcp6, this does not fail without an IPv6 router
	case dynamic6:
		return "dhcp6"
	}
	return "none"
}

func isDynamic(method rules.Method) bool { return method == rules.DHCP || method == rules.Auto }

// mainRoutes returns the routes of the main table, which is the only one that rd.route can fill.
func mainRoutes(iface rules.Interface) []rules.Route {
	const mainTable = 254
	return slices.DeleteFunc(slices.Clone(iface.Routes), func(r rules.Route) bool { return cmp.Or(r.Table, mainTable) != mainTable })
}

func dashed(mac string) string { return strings.ReplaceAll(mac, ":", "-") }

func addressField(a netip.Addr) string {
	if !a.IsValid() {
		return ""
	}
	return bracketed(a.String())
}

// bracketed keeps the colons of an IPv6 address from separating fields.
func bracketed(field string) string {
	if strings.Contains(field, ":") {
		return "[" + field + "]"
	}
	return field
}
