package importer

import (
	"cmp"
	"maps"
	"net/netip"
	"strconv"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/draft"
)

// A netState translates one host's nmstate.
type netState struct {
	*host
	macs       map[string]string  // by the names that the state uses
	roles      map[string]string  // the NIC roles, by the same names
	entries    map[string]field   // absent for a port that the state only refers to
	sriovPorts []field            // the interfaces that create virtual functions
	controlled map[string][]field // the interfaces that name a controller, by its name
	dropped    map[string]bool
	order      []string                  // of the interfaces that are imported
	subnets    map[string][]netip.Prefix // by interface
}

func (h *host) nmstate(state field, macs map[string]string) {
	n := &netState{host: h, macs: macs, roles: map[string]string{}, entries: map[string]field{}, dropped: map[string]bool{}, subnets: map[string][]netip.Prefix{}}
	columns := maps.Clone(h.row.Cells)
	names := n.selectInterfaces(state.get("interfaces").list())
	// Bonds and bridges come first, because their ports get no interface of their own.
	for _, name := range names {
		if !n.isEthernet(name) {
			n.virtual(name)
		}
	}
	for _, name := range names {
		if n.isEthernet(name) && n.roles[name] == "" {
			n.ethernet(name)
		}
	}
	for _, route := range state.get("routes", "config").list() {
		n.route(route)
	}
	n.dns(state.get("dns-resolver", "config"))

	if len(n.dropped) > 0 && n.lostAllAddresses() {
		h.rule.Network, h.rule.NICs, h.row.Ports = nil, nil, nil
		maps.DeleteFunc(h.row.Cells, func(column, _ string) bool { return columns[column] == "" })
		state.get("interfaces").warn("no imported interface has an address, so the rule has no network and the machine will use DHCP on every port; write the rule's network section manually")
	}
	for _, iface := range h.rule.Network { // Leave out what the addresses imply.
		if len(iface.Addresses) > 0 {
			implied := strings.NewReplacer("static", "", "off", "")
			iface.IPv4, iface.IPv6 = implied.Replace(iface.IPv4), implied.Replace(iface.IPv6)
		}
	}
}

// isEthernet is also true of a name that the state only refers to.
func (n *netState) isEthernet(name string) bool { return interfaceType(n.entries[name]) == "ethernet" }

// role returns the NIC role of a physical port.
func (n *netState) role(name string) string {
	if n.roles[name] != "" {
		return n.roles[name]
	}
	entry := n.entries[name]
	role := draft.Unique(identifier(name), "_", func(role string) bool { return n.rule.NICs[role].Match != nil })
	match := draft.Match{"name": draft.Quote(draft.Literal(draft.Glob(name)))}
	mac := n.macs[name]
	if own := entry.get("mac-address"); mac == "" || strings.EqualFold(own.peek(), mac) {
		mac = cmp.Or(own.mac(), mac)
	}
	if mac != "" {
		match = draft.Match{"mac": draft.Quote(n.cell(role+"_mac", mac))}
	} else if entry.get("identifier").text() == "pci-address" { // The name is then only a label.
		match = draft.Match{"pci": draft.Quote(draft.Literal(draft.Glob(entry.get("pci-address").text())))}
	}
	entry.ignore("identifier")
	put(&n.rule.NICs, role, draft.Role{Match: match})
	n.roles[name], n.row.Ports = role, append(n.row.Ports, inspect.NIC{Name: name, MAC: mac})
	return role
}

// port is the role of a bond's or bridge's port, which has no settings of its own.
func (n *netState) port(name string, mtu int) string {
	entry := n.entries[name]
	entry.ignoreDefault("mtu", strconv.Itoa(cmp.Or(mtu, 1500)))
	for _, family := range []string{"ipv4", "ipv6"} {
		for _, key := range []string{"enabled", "dhcp", "autoconf"} {
			entry.get(family).ignoreDefault(key, "false")
		}
	}
	return n.role(name)
}

func (n *netState) ethernet(name string) {
	if n.rule.Network[name] == nil {
		n.define(name, &draft.Interface{Type: "ethernet", Ports: []string{n.role(name)}})
	}
}

func (n *netState) virtual(name string) {
	entry := n.entries[name]
	iface := &draft.Interface{Type: strings.TrimPrefix(interfaceType(entry), "linux-")}
	mtu := entry.get("mtu").number()
	switch iface.Type {
	case "bond":
		n.bond(name, iface, mtu)
	case "vlan":
		iface.Parent, iface.ID = entry.get("vlan", "base-iface").text(), entry.get("vlan", "id").number()
		entry.get("vlan").ignoreDefault("protocol", "802.1q")
		if iface.Parent != "" && n.isEthernet(iface.Parent) {
			n.ethernet(iface.Parent)
		}
		iface.Parent = draft.Literal(iface.Parent)
	case "bridge":
		for _, name := range n.keptPorts(name) {
			if n.isEthernet(name) {
				name = n.port(name, mtu)
			}
			iface.Ports = append(iface.Ports, draft.Literal(name))
		}
		entry.get("bridge", "options", "stp").ignoreDefault("enabled", strconv.FormatBool(len(iface.Ports) > 1))
	}
	n.define(name, iface)
}

func (n *netState) define(name string, iface *draft.Interface) {
	entry := n.entries[name]
	iface.MTU = entry.get("mtu").number()
	iface.IPv4 = n.family(name, iface, entry.get("ipv4"), "ip")
	iface.IPv6 = n.family(name, iface, entry.get("ipv6"), "ip6")
	put(&n.rule.Network, name, iface)
	n.order = append(n.order, name)
}

// family adds the addresses of ipv4 or ipv6, and returns the method.
func (n *netState) family(name string, iface *draft.Interface, f field, column string) string {
	dhcp, autoconf := f.get("dhcp").boolean(), f.get("autoconf").boolean()
	if enabled := f.get("enabled"); !enabled.empty() && !enabled.boolean() {
		return "off"
	}
	for _, key := range []string{"auto-dns", "auto-gateway", "auto-routes"} {
		f.ignoreDefault(key, "true")
	}
	addresses := f.get("address").list()
	for _, address := range addresses {
		ip, bits := address.get("ip").text(), address.get("prefix-length").text()
		if bits == "" {
			ip, bits, _ = strings.Cut(ip, "/")
		}
		prefix, err := netip.ParsePrefix(ip + "/" + bits)
		if err != nil || prefix.Addr().Is4() != (column == "ip") {
			address.fail("%q is not an address for %s; correct ip and prefix-length", ip+"/"+bits, f.path)
			continue
		}
		n.subnets[name] = append(n.subnets[name], prefix)
		iface.Addresses = append(iface.Addresses, draft.Quoted(n.cell(name+"_"+column, prefix.Addr().String())+"/"+bits))
	}
	switch {
	case autoconf:
		return "auto"
	case dhcp:
		return "dhcp"
	case len(addresses) > 0:
		return "static"
	case column == "ip6" && f.get("enabled").boolean():
		f.warn("IPv6 with only a link-local address has no equivalent; it is turned off")
	}
	return "off"
}
