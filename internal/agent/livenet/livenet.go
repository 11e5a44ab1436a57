// Package livenet puts the live system on the network that a machine's rules
// describe, and takes it off again. The live system's own NetworkManager
// activates the rendered profiles. Start with [Switcher.Use]. If the network does not
// work, its error names the port, address or gateway that is at fault.
package livenet

import (
	"bytes"
	"context"
	"slices"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/clock"
	"example.com/piezo/internal/host"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// A Network is one machine's interfaces, with the profiles that were rendered from them.
// The zero value stands for the network of the boot media: DHCP, or their keyfiles.
type Network struct {
	Interfaces []rules.Interface
	Profiles   []render.File
}

// IsZero reports whether n stands for the network of the boot media.
func (n Network) IsZero() bool { return len(n.Profiles) == 0 }

// Equal reports whether two networks have the same profiles.
func (n Network) Equal(other Network) bool {
	return slices.EqualFunc(n.Profiles, other.Profiles, func(a, b render.File) bool { return bytes.Equal(a.Data, b.Data) })
}

// A Switcher changes the live system from one network to another.
type Switcher struct {
	Host *host.Host
	// ListenForLLDP returns the ports with their neighbours. It is slow, so it is called only to explain a failure.
	ListenForLLDP func(context.Context) []inspect.NIC

	current Network
	media   []connection // what was active on the network of the boot media
}

// Current returns the network that is in use.
func (s *Switcher) Current() Network { return s.current }

// Use changes to the network n, and checks it while it comes up. After an error the
// network may still be partly usable, and the caller decides whether to stay on it.
func (s *Switcher) Use(ctx context.Context, n Network) error {
	if n.IsZero() {
		return s.restoreMedia(ctx)
	}
	// The links come up without addresses first, so that a duplicate address never disturbs its owner.
	if err := s.activateLinks(ctx, n); err != nil {
		return err
	}
	problems := s.checkPorts(ctx, n.Interfaces)
	if inactive := s.checkActive(ctx, n); inactive.Fatal() {
		if problems.Fatal() {
			return problems // a port without a link is the cause, and the inactive profile only the effect
		}
		return inactive
	}
	if taken := checkAddressesAreFree(ctx, n.Interfaces); taken.Fatal() {
		return append(problems, taken...)
	}
	if err := s.addAddresses(ctx, n); err != nil {
		return append(problems, problem.From(err)...)
	}
	return append(problems, checkLeasesAndGateways(ctx, n.Interfaces)...).Err()
}

// retry repeats check until it finds no problem or the time is up, and returns its last result.
func retry(ctx context.Context, timeout time.Duration, check func() problem.List) problem.List {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		if problems := check(); len(problems) == 0 || clock.Sleep(ctx, time.Second) != nil {
			return problems
		}
	}
}
