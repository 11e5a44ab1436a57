package importer

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"example.com/piezo/internal/fleet/draft"
)

func (f field) address() netip.Addr {
	text := f.text()
	address, err := netip.ParseAddr(text)
	if text != "" && (err != nil || address.Zone() != "") {
		f.fail("%s is %q, which is not a plain IP address", f.path, text)
		return netip.Addr{}
	}
	return address
}

func hasFamily(iface *draft.Interface, like netip.Addr) bool {
	if like.Is4() {
		return iface.IPv4 != "off"
	}
	return iface.IPv6 != "off"
}

func hasGateway(iface *draft.Interface, like netip.Addr) bool {
	return slices.ContainsFunc(iface.Gateway, func(g draft.Quoted) bool { return strings.Contains(string(g), ":") != like.Is4() })
}

func (n *netState) route(f field) {
	if f.get("state").text() == "absent" {
		f.markRead() // A new install has no route to remove.
		return
	}
	destination := f.get("destination")
	to, err := netip.ParsePrefix(destination.text())
	if err != nil {
		destination.fail("%s is %q; give a network such as 0.0.0.0/0", destination.path, destination.text())
		return
	}
	via, name := f.get("next-hop-address").address(), f.get("next-hop-interface").text()
	for _, candidate := range n.order {
		if name == "" && slices.ContainsFunc(n.subnets[candidate], func(p netip.Prefix) bool { return p.Contains(via) }) {
			name = candidate
		}
	}
	iface := n.rule.Network[name]
	if iface == nil || !hasFamily(iface, to.Addr()) || f.has("route-type") {
		f.warn("the route to %s is not imported, because it does not use an imported interface that has this address family", to)
		return
	}

	// In nmstate, -1 is the default metric; 0 and 254 are the main table.
	route := draft.Route{To: draft.Quoted(to.Masked().String()), Metric: max(f.get("metric").number(), 0), Table: f.get("table-id").number()}
	if route.Table == 254 {
		route.Table = 0
	}
	if via.IsValid() && !via.IsUnspecified() {
		route.Via = draft.Quoted(via.String())
	}
	static := slices.ContainsFunc(n.subnets[name], func(p netip.Prefix) bool { return p.Addr().Is4() == via.Is4() })
	if to.Bits() == 0 && route.Via != "" && route.Metric == 0 && route.Table == 0 && !hasGateway(iface, via) && static {
		iface.Gateway = append(iface.Gateway, route.Via)
	} else {
		iface.Routes = append(iface.Routes, route)
	}
}

// resolver is the interface that holds the machine's DNS settings for a family:
// the one with the gateway, else the first that has the family.
func (n *netState) resolver(like netip.Addr) (first *draft.Interface) {
	for _, name := range n.order {
		iface := n.rule.Network[name]
		if hasGateway(iface, like) {
			return iface
		}
		if first == nil && hasFamily(iface, like) {
			first = iface
		}
	}
	return first
}

func (n *netState) dns(config field) {
	for _, server := range config.get("server").list() {
		address := server.address()
		if iface := n.resolver(address); iface != nil {
			iface.DNS = append(iface.DNS, draft.Quoted(address.String()))
		} else {
			server.warn("no interface can reach the DNS server %s, so it is not imported", address)
		}
	}
	iface := cmp.Or(n.resolver(netip.IPv4Unspecified()), n.resolver(netip.IPv6Unspecified()))
	for _, domain := range config.get("search").list() {
		if iface != nil {
			iface.Search = append(iface.Search, draft.Quoted(draft.Literal(domain.text())))
		}
	}
}
