package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/internal/text/ident"
)

// interfaceType returns the type, which nmstate allows to be left out.
func interfaceType(entry field) string {
	switch given := entry.get("type").text(); {
	case given != "":
		return given
	case entry.has("link-aggregation"):
		return "bond"
	case entry.has("vlan"):
		return "vlan"
	}
	return "ethernet"
}

// selectInterfaces returns the names of the interfaces that can be imported. It also
// drops whatever is built on a dropped one: a rule that still asked for it would
// refuse the machine, since no such port exists.
func (n *netState) selectInterfaces(entries []field) (names []string) {
	for _, entry := range entries {
		if sriov := entry.get("ethernet", "sr-iov"); !sriov.empty() && sriov.get("total-vfs").peek() != "0" {
			n.sriovPorts = append(n.sriovPorts, entry)
		}
		if controller := entry.get("controller").peek(); controller != "" {
			put(&n.controlled, controller, append(n.controlled[controller], entry))
		}
	}
	for _, entry := range entries {
		name, kind := entry.get("name").text(), interfaceType(entry)
		switch up := cmp.Or(entry.get("state").text(), "up") == "up"; {
		case name == "":
			entry.fail("this interface has no name; give it one")
		case !slices.Contains([]string{"ethernet", "bond", "vlan", "linux-bridge"}, kind):
			n.drop(name, entry, fmt.Sprintf("its type %q has no equivalent", kind))
		case n.entries[name].node != nil:
			entry.fail("the interface %q is given twice; keep one", name)
		case n.isVirtualFunction(name, entry.get("mac-address").peek()):
			n.drop(name, entry, "it is an SR-IOV virtual function, and piezo does not create those")
		case !up && kind == "ethernet": // The port still exists.
			entry.warn("the interface %q is not up, so it gets no profile; NetworkManager may try DHCP on it", name)
		case !up:
			n.drop(name, entry, "it is not up")
		default:
			n.entries[name], names = entry, append(names, name)
		}
	}
	for before := -1; before != len(names); {
		before = len(names)
		names = slices.DeleteFunc(names, func(name string) bool {
			below := n.builtOn(name)
			if len(below) == 0 || slices.ContainsFunc(below, n.exists) {
				return false
			}
			n.drop(name, n.entries[name], "it needs "+strings.Join(below, " and ")+", which piezo does not create")
			delete(n.entries, name)
			return true
		})
	}
	return names
}

func (n *netState) drop(name string, entry field, reason string) {
	n.dropped[name] = true
	lost := ""
	for _, address := range slices.Concat(entry.get("ipv4", "address").list(), entry.get("ipv6", "address").list()) {
		lost += "; the machine will not have the address " + address.get("ip").peek()
	}
	entry.warn("the interface %q is not imported, because %s%s", name, reason, lost)
}

// exists reports whether the machine will have this interface. A name that the state does not list is a physical port.
func (n *netState) exists(name string) bool {
	return n.entries[name].node != nil || !n.dropped[name] && !n.isVirtualFunction(name, "")
}

// virtualFunctionName is how udev names one, or how nmstate refers to one.
var virtualFunctionName = regexp.MustCompile(`^(en\w*\dv\d+|sriov:.+)$`)

// isVirtualFunction reports whether a port exists only after this state's SR-IOV settings are applied.
func (n *netState) isVirtualFunction(name, mac string) bool {
	mac = ident.MACKey(cmp.Or(n.macs[name], mac))
	return slices.ContainsFunc(n.sriovPorts, func(entry field) bool {
		vfs := entry.get("ethernet", "sr-iov", "vfs").list()
		number, below := strings.CutPrefix(name, entry.get("name").peek()+"v")
		_, err := strconv.Atoi(number)
		return below && err == nil || virtualFunctionName.MatchString(name) || mac != "" && slices.ContainsFunc(vfs, func(vf field) bool {
			return ident.MACKey(vf.get("mac-address").peek()) == mac
		})
	})
}

// builtOn returns a VLAN's parent, or the ports of a bond or bridge.
func (n *netState) builtOn(name string) (names []string) {
	entry := n.entries[name]
	add := func(f field) {
		if name := f.text(); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	switch interfaceType(entry) {
	case "ethernet":
		return nil
	case "vlan":
		add(entry.get("vlan", "base-iface"))
		return names
	case "bond":
		bond := entry.get("link-aggregation")
		for _, port := range bond.get("port").or(bond.get("ports")).or(bond.get("slaves")).list() {
			add(port)
		}
		for _, port := range bond.get("ports-config").list() {
			add(port.get("name"))
		}
	default:
		for _, port := range entry.get("bridge", "port").or(entry.get("bridge", "ports")).list() {
			add(port.get("name"))
		}
	}
	for _, port := range n.controlled[name] {
		port.ignore("controller")
		add(port.get("name"))
	}
	return names
}

// keptPorts returns the ports of a bond or bridge that the machine will have.
func (n *netState) keptPorts(name string) []string {
	return slices.DeleteFunc(n.builtOn(name), func(port string) bool {
		if !n.exists(port) {
			n.entries[name].get("name").warn("%q is imported without its port %q, which piezo does not create", name, port)
		}
		return !n.exists(port)
	})
}

// lostAllAddresses reports whether the imported interfaces would leave the machine unreachable.
func (n *netState) lostAllAddresses() bool {
	for _, iface := range n.rule.Network {
		if iface.IPv4 != "off" || iface.IPv6 != "off" {
			return false
		}
	}
	return true
}
