package importer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/internal/fleet/draft"
)

// bondModes is in the order of the kernel's numbers.
var bondModes = []string{"balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb"}

// bondOptionNames has the options that nmstate also accepts under another name than NetworkManager's.
var bondOptionNames = map[string]string{"balance_slb": "balance-slb", "all_ports_active": "all_slaves_active"}

// bondSwitches are the options that are true or false in nmstate, and 1 or 0 in NetworkManager.
var bondSwitches = []string{"all_slaves_active", "balance-slb", "lacp_active", "tlb_dynamic_lb", "use_carrier"}

func (n *netState) bond(name string, iface *draft.Interface, mtu int) {
	bond := n.entries[name].get("link-aggregation")
	for _, port := range n.keptPorts(name) {
		if !n.isEthernet(port) {
			bond.fail("%q is not a physical port; the ports of a bond must be ethernet interfaces", port)
		}
		iface.Ports = append(iface.Ports, n.port(port, mtu))
	}
	iface.Mode = draft.Literal(bond.get("mode").text())
	if i, err := strconv.Atoi(iface.Mode); err == nil && i >= 0 && i < len(bondModes) {
		iface.Mode = bondModes[i]
	} else if iface.Mode == "lacp" {
		iface.Mode = "802.3ad"
	}
	arpOff := bond.get("options", "arp_interval").peek() == "0"
	for option, f := range bond.get("options").entries {
		switch option, value := cmp.Or(bondOptionNames[option], option), f.text(); {
		// "nmstatectl show" prints these for options that are not set.
		case value == "", option == "ad_actor_system" && value == "00:00:00:00:00:00", arpOff && strings.HasPrefix(option, "arp_"):
		case option == "primary" || option == "active_slave":
			f.warn("the bond option %s names a port by its kernel name, and is not imported", option)
		case slices.Contains(bondSwitches, option):
			number := "0"
			if value == "delivered" || value != "dropped" && f.boolean() {
				number = "1"
			}
			put(&iface.Options, option, draft.Quoted(number))
		default: // A list of addresses may have spaces.
			put(&iface.Options, option, draft.Quoted(draft.Literal(strings.ReplaceAll(value, " ", ""))))
		}
	}
}
