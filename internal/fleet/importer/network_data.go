package importer

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// These are the parts of nmstate that OpenStack's network_data.json can express.
type (
	nmState struct {
		Interfaces []*nmInterface
		Routes     struct{ Config []nmRoute }
		DNS        struct{ Config struct{ Server []string } } `yaml:"dns-resolver"`
	}
	nmInterface struct {
		Name, Type string
		MAC        string `yaml:"mac-address,omitempty"`
		MTU        string `yaml:",omitempty"`
		IPv4, IPv6 nmFamily
		Bond       struct {
			Mode    string
			Port    []string
			Options map[string]string
		} `yaml:"link-aggregation,omitempty"`
		VLAN struct {
			Parent string `yaml:"base-iface"`
			ID     string
		} `yaml:",omitempty"`
	}
	nmFamily struct {
		DHCP, Autoconf bool
		Address        []nmAddress
	}
	nmAddress struct{ IP string }
	nmRoute   struct {
		Destination string
		Via         string `yaml:"next-hop-address"`
		Interface   string `yaml:"next-hop-interface"`
	}
)

// fromNetworkData rewrites OpenStack's network_data.json, which is Metal3's own format, as nmstate.
func fromNetworkData(data field) field {
	var state nmState
	links := state.addLinks(data.get("links").list())
	for _, network := range data.get("networks").list() {
		network.ignore("id", "network_id")
		if link := links[network.get("link").text()]; link == nil {
			network.fail("the link %q of this network is not in links", network.get("link").peek())
		} else {
			state.addNetwork(link, network)
		}
	}
	state.addDNS(data)

	var node yaml.Node
	_ = node.Encode(state) // strings and booleans cannot fail
	return field{source: data.source, node: &node, pos: data.pos}
}

// addLinks returns the interfaces by link id. The ids differ from host to host, so
// the interfaces are numbered instead, and similar hosts can share a rule.
func (s *nmState) addLinks(links []field) map[string]*nmInterface {
	byID, count := map[string]*nmInterface{}, map[string]int{}
	for _, link := range links {
		iface := &nmInterface{Type: link.get("type").text(), MTU: link.get("mtu").text()}
		prefix := iface.Type
		if iface.Type != "bond" && iface.Type != "vlan" {
			iface.Type, prefix, iface.MAC = "ethernet", "port", link.get("ethernet_mac_address").mac()
			if iface.MAC == "" {
				link.fail("this link has no ethernet_mac_address, so its port cannot be found")
			}
		}
		iface.Name = prefix + strconv.Itoa(count[prefix])
		count[prefix]++
		link.ignore("vif_id")
		byID[link.get("id").text()], s.Interfaces = iface, append(s.Interfaces, iface)
	}
	name := func(id field) string {
		if iface := byID[id.text()]; iface != nil {
			return iface.Name
		}
		id.fail("%s is %q, which is not the id of a link", id.path, id.peek())
		return ""
	}
	for i, link := range links {
		switch iface := s.Interfaces[i]; iface.Type {
		case "vlan":
			iface.VLAN.Parent, iface.VLAN.ID = name(link.get("vlan_link")), link.get("vlan_id").text()
		case "bond":
			for _, port := range link.get("bond_links").list() {
				iface.Bond.Port = append(iface.Bond.Port, name(port))
			}
			iface.Bond.Mode = link.get("bond_mode").text()
			for key, value := range link.entries {
				if option, ok := strings.CutPrefix(key, "bond_"); ok && option != "links" && option != "mode" {
					put(&iface.Bond.Options, option, value.text())
				}
			}
		}
	}
	return byID
}

func (s *nmState) addNetwork(link *nmInterface, network field) {
	switch kind := network.get("type").text(); kind {
	case "ipv4":
		link.IPv4.Address = append(link.IPv4.Address, nmAddress{withNetmask(network, "ip_address")})
	case "ipv6":
		link.IPv6.Address = append(link.IPv6.Address, nmAddress{withNetmask(network, "ip_address")})
	case "ipv4_dhcp":
		link.IPv4.DHCP = true
	case "ipv6_dhcp", "ipv6_dhcpv6-stateful":
		link.IPv6.DHCP = true
	case "ipv6_slaac", "ipv6_dhcpv6-stateless":
		link.IPv6.Autoconf = true
	default:
		network.warn("a network of the type %q has no equivalent and is not imported", kind)
		return
	}
	for _, route := range network.get("routes").list() {
		s.Routes.Config = append(s.Routes.Config, nmRoute{withNetmask(route, "network"), route.get("gateway").text(), link.Name})
		s.addDNS(route)
	}
	s.addDNS(network)
}

func (s *nmState) addDNS(parent field) {
	for _, service := range parent.get("services").list() {
		if service.get("type").peek() != "dns" {
			continue
		}
		service.ignore("type")
		if server := service.get("address").text(); !slices.Contains(s.DNS.Config.Server, server) {
			s.DNS.Config.Server = append(s.DNS.Config.Server, server)
		}
	}
}

// withNetmask returns the address in f's key with f's netmask as a prefix length.
func withNetmask(f field, key string) string {
	address, netmask := f.get(key).text(), f.get("netmask").text()
	if strings.Contains(address, "/") {
		return address
	}
	if mask, err := netip.ParseAddr(netmask); err == nil {
		if ones, bits := net.IPMask(mask.AsSlice()).Size(); bits != 0 {
			netmask = strconv.Itoa(ones)
		}
	}
	return address + "/" + netmask
}
