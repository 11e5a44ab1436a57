package livenet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// linkTimeout outlasts a slow transceiver and two LACP packets at the slow rate.
const linkTimeout = 75 * time.Second

// Bits of a port's LACP state, from IEEE 802.1AX.
const (
	lacpDistributing = 0x20 // the port carries traffic
	lacpDefaulted    = 0x40 // no packet from a partner has arrived
)

// checkPorts waits until each physical port has a link and has joined its bond.
func (s *Switcher) checkPorts(ctx context.Context, interfaces []rules.Interface) problem.List {
	check := func(describeSwitch func(inspect.NIC) string) (problems problem.List) {
		for _, iface := range interfaces {
			// A port with neither an address nor anything on top of it is meant to be unused.
			if iface.Type == "ethernet" && !hasIP(iface) && !carriesAnother(iface, interfaces) {
				continue
			}
			for _, port := range iface.Ports {
				if fault := portFault(iface, port, describeSwitch); fault != "" {
					problems.Add(problem.Failed, iface.Pos, "the port %s (%s) of %s %s", port.Name, port.MAC, iface.Name, fault)
				}
			}
		}
		return problems
	}
	if retry(ctx, linkTimeout, func() problem.List { return check(func(inspect.NIC) string { return "" }) }) == nil {
		return nil
	}
	ports := sync.OnceValue(func() []inspect.NIC { return s.ListenForLLDP(ctx) })
	return check(func(port inspect.NIC) string { return describeSwitch(ports(), port.MAC) })
}

func carriesAnother(iface rules.Interface, all []rules.Interface) bool {
	return iface.Bridge != "" || slices.ContainsFunc(all, func(other rules.Interface) bool { return other.Parent == iface.Name })
}

// portFault ends the sentence "the port X of Y …", or is empty if the port works.
func portFault(iface rules.Interface, port inspect.NIC, describeSwitch func(inspect.NIC) string) string {
	link, err := findPort(port.MAC)
	if err != nil {
		return fmt.Sprintf("cannot be read: %v", err)
	}
	member, inBond := link.Attrs().Slave.(*netlink.BondSlave)
	switch {
	case link.Attrs().RawFlags&unix.IFF_LOWER_UP == 0:
		return "has no link; check its cable and the switch port"
	case iface.Type != "bond":
		return ""
	case !inBond || member.MiiStatus != netlink.BondLinkUp:
		return "has a link but has not joined the bond; check the bond's options"
	case iface.Mode != "802.3ad":
		return ""
	case member.AdActorOperPortState&lacpDefaulted != 0:
		return "has no LACP partner; " + describeSwitch(port) + "; enable LACP on that switch port"
	case member.AdActorOperPortState&lacpDistributing == 0:
		return "has an LACP partner but carries no traffic; " + describeSwitch(port) + "; put all ports of the bond in one link aggregation group"
	}
	return ""
}

func describeSwitch(ports []inspect.NIC, mac string) string {
	for _, port := range ports {
		if neighbour := port.LLDP; port.MAC == mac && neighbour.Chassis != "" {
			return fmt.Sprintf("LLDP shows that it is cabled to the switch %q, port %q", cmp.Or(neighbour.Switch, neighbour.Chassis), neighbour.Port)
		}
	}
	return "no switch announces itself there by LLDP"
}

// findLink returns the kernel's device for an interface. An ethernet device keeps its kernel name.
func findLink(iface rules.Interface) (netlink.Link, error) {
	if iface.Type == "ethernet" {
		return findPort(iface.Ports[0].MAC)
	}
	link, err := netlink.LinkByName(iface.Name)
	if err != nil {
		return nil, fmt.Errorf("the interface %s: %w", iface.Name, err)
	}
	return link, nil
}

func findPort(mac string) (netlink.Link, error) {
	links, err := netlink.LinkList()
	if err != nil {
		return nil, err
	}
	for _, link := range links {
		if link.Type() == "device" && link.Attrs().PermHWAddr.String() == mac {
			return link, nil
		}
	}
	return nil, fmt.Errorf("no port has the permanent address %s", mac)
}
