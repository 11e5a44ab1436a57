package inspect

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/vishvananda/netlink"

	"example.com/piezo/internal/clock"
)

// addNetlinkFacts adds what sysfs lacks: permanent MACs, alternative names and addresses.
func addNetlinkFacts(ctx context.Context, nics []NIC) error {
	links, err := retryDump(ctx, netlink.LinkList)
	if err != nil {
		return fmt.Errorf("listing network ports: %w", err)
	}
	addresses, err := retryDump(ctx, func() ([]netlink.Addr, error) { return netlink.AddrList(nil, netlink.FAMILY_ALL) })
	if err != nil {
		return fmt.Errorf("listing network addresses: %w", err)
	}
	for _, link := range links {
		attrs := link.Attrs()
		i := slices.IndexFunc(nics, func(n NIC) bool { return n.Name == attrs.Name })
		if i < 0 {
			continue
		}
		n := &nics[i]
		n.AltNames = sortedSet(attrs.AltNames)
		if len(attrs.PermHWAddr) > 0 {
			n.MAC = attrs.PermHWAddr.String()
		}
		for _, a := range addresses {
			if a.LinkIndex == attrs.Index {
				n.Addresses = append(n.Addresses, a.IPNet.String())
			}
		}
	}
	return nil
}

// retryDump asks again if the list changed while the kernel was sending it.
func retryDump[T any](ctx context.Context, list func() ([]T, error)) ([]T, error) {
	for attempt := 1; ; attempt++ {
		items, err := list()
		if !errors.Is(err, netlink.ErrDumpInterrupted) || attempt == 20 || clock.Sleep(ctx, 50*time.Millisecond) != nil {
			return items, err
		}
	}
}

// bringPortsUp brings up every port and waits for the links to settle. A port
// that is down reports neither carrier nor speed.
func (m *inspector) bringPortsUp(ctx context.Context, nics []NIC) error {
	var ports []string
	for _, n := range nics {
		if n.BMC {
			continue
		}
		link, err := netlink.LinkByName(n.Name)
		if err == nil && link.Attrs().Flags&net.FlagUp == 0 {
			err = netlink.LinkSetUp(link)
		}
		// A port that will not come up, such as one without firmware, has no carrier to wait for.
		if err == nil {
			ports = append(ports, n.Name)
		}
	}
	if len(ports) == 0 {
		return nil
	}
	m.Waiting("the network links to settle")
	return m.settleLinks(ctx, ports)
}

const (
	linksSteady  = 2 * time.Second  // enough when every port had carrier from the start
	linksQuiet   = 10 * time.Second // copper at 10 Gbit/s takes most of this to negotiate
	linksTimeout = time.Minute
)

// settleLinks returns once no port has changed for a while.
func (m *inspector) settleLinks(ctx context.Context, ports []string) error {
	quiet, last := linksSteady, ""
	start := time.Now()
	for changed := start; time.Since(changed) < quiet && time.Since(start) < linksTimeout; {
		state := ""
		for _, name := range ports {
			carrier, speed := m.link(name)
			up := carrier != nil && *carrier
			if !up {
				quiet = linksQuiet
			}
			// The counter reveals a link that went down and up between two polls.
			state += fmt.Sprintln(up, speed, m.Attr(sysNet+"/"+name+"/carrier_changes"))
		}
		if last != "" && state != last {
			changed, quiet = time.Now(), linksQuiet
		}
		last = state
		if err := clock.Sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
