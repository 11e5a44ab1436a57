package livenet

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

const (
	forwardingTimeout = 40 * time.Second // spanning tree blocks a new link for 30 seconds
	probeTime         = 4 * time.Second  // for the kernel's three requests
	leaseTimeout      = 90 * time.Second // as in the profiles
	gatewayTimeout    = 10 * time.Second
)

func hasIP(iface rules.Interface) bool { return iface.IPv4 != rules.Off || iface.IPv6 != rules.Off }

// checkAddressesAreFree asks the network who has each static address. The interfaces have no
// address yet, so the requests claim nothing.
func checkAddressesAreFree(ctx context.Context, interfaces []rules.Interface) problem.List {
	// A silent network proves nothing while the switch still blocks the port. A gateway's answer shows that it forwards.
	_ = retry(ctx, forwardingTimeout, func() problem.List { return silentGateways(interfaces) })

	var taken problem.List
	_ = retry(ctx, probeTime, func() (unanswered problem.List) {
		for _, iface := range interfaces {
			for _, prefix := range iface.Addresses {
				switch mac, err := whoHas(iface, prefix.Addr()); {
				case err != nil:
					taken.Add(problem.Failed, iface.Pos, "cannot check whether the address %s of %s is free: %v", prefix.Addr(), iface.Name, err)
				case mac != nil:
					taken.Add(problem.Failed, iface.Pos, "the address %s of %s is already used by the host with the MAC %s; give one of them another address", prefix.Addr(), iface.Name, mac)
				default:
					unanswered.Add(problem.Failed, iface.Pos, "no answer")
				}
			}
		}
		return unanswered
	})
	return taken.Sorted()
}

func checkLeasesAndGateways(ctx context.Context, interfaces []rules.Interface) problem.List {
	problems := retry(ctx, leaseTimeout, func() (problems problem.List) {
		for _, iface := range interfaces {
			if hasIP(iface) && !hasUsableAddress(iface) {
				problems.Add(problem.Failed, iface.Pos, "the interface %s got no address; check the DHCP server and the VLAN of the switch port", iface.Name)
			}
		}
		return problems
	})
	return append(problems, retry(ctx, gatewayTimeout, func() problem.List { return silentGateways(interfaces) })...)
}

// hasUsableAddress accepts either family, as NetworkManager does.
func hasUsableAddress(iface rules.Interface) bool {
	link, err := findLink(iface)
	if err != nil {
		return false
	}
	addresses, _ := netlink.AddrList(link, netlink.FAMILY_ALL) // the caller tries again
	return slices.ContainsFunc(addresses, func(a netlink.Addr) bool {
		return (a.IP.IsGlobalUnicast() || len(iface.Addresses) > 0 && a.IP.To4() != nil) && a.Flags&unix.IFA_F_TENTATIVE == 0
	})
}

// silentGateways uses ARP and neighbour discovery, because many routers ignore a ping.
func silentGateways(interfaces []rules.Interface) (problems problem.List) {
	for _, iface := range interfaces {
		for _, gateway := range iface.Gateways {
			if mac, err := whoHas(iface, gateway); err != nil {
				problems.Add(problem.Failed, iface.Pos, "cannot ask for the gateway %s on %s: %v", gateway, iface.Name, err)
			} else if mac == nil {
				problems.Add(problem.Failed, iface.Pos, "the gateway %s does not answer on %s; check its address and the VLAN of the switch port", gateway, iface.Name)
			}
		}
	}
	return problems
}

// whoHas returns the MAC that has answered for an address. If none has yet, it makes the kernel ask.
func whoHas(iface rules.Interface, address netip.Addr) (net.HardwareAddr, error) {
	link, err := findLink(iface)
	if err != nil {
		return nil, err
	}
	neighbours, err := netlink.NeighList(link.Attrs().Index, netlink.FAMILY_ALL)
	if err != nil {
		return nil, err
	}
	for _, n := range neighbours {
		if n.IP.Equal(address.AsSlice()) && len(n.HardwareAddr) > 0 && n.State&(netlink.NUD_FAILED|netlink.NUD_INCOMPLETE) == 0 {
			return n.HardwareAddr, nil
		}
	}
	return nil, netlink.NeighSet(&netlink.Neigh{LinkIndex: link.Attrs().Index, IP: address.AsSlice(), Flags: netlink.NTF_USE})
}
