package agent

import (
	"context"
	"errors"
	"fmt"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/agent/livenet"
	"example.com/piezo/internal/agent/preflight"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// preflight runs the fleet's checks of the network, for [install.Options.Preflight].
func (a *Agent) preflight(ctx context.Context, plan *install.Plan) error {
	checks := plan.Decision.Preflight
	own := livenet.Network{Interfaces: plan.Decision.Network, Profiles: plan.Config.Network}
	switch {
	case !checks.Network || own.IsZero():
	case a.Host.Live():
		a.Log.Info().Msg("preflight: trying this machine's own network")
	default:
		a.Log.Warn().Msg("preflight.network is skipped, because this is not a live system")
		checks.Network = false
	}
	return preflight.Run(ctx, checks, own, a.network)
}

// loadOverEitherNetwork fetches the fleet. If the media carry a copy of the fleet for the
// network, it tries the network in that copy first, and then the network of the media.
// The copy may be out of date, so the two alternate for as long as neither works.
func (a *Agent) loadOverEitherNetwork(ctx context.Context, facts *inspect.Facts) *rules.Fleet {
	if a.NetworkFleet == nil || !a.Host.Live() {
		return a.load(ctx, facts)
	}
	if !a.triedEmbeddedNetwork {
		a.triedEmbeddedNetwork = true
		a.switchNetwork(ctx, facts)
	}
	fleet := a.load(ctx, facts)
	if fleet.Problems.ExitCode() == int(problem.Failed) && ctx.Err() == nil && a.switchNetwork(ctx, facts) {
		return a.load(ctx, facts)
	}
	return fleet
}

// switchNetwork changes to the other of the two networks, and reports whether there is another.
func (a *Agent) switchNetwork(ctx context.Context, facts *inspect.Facts) bool {
	var next livenet.Network
	var err error
	if a.network.Current().IsZero() {
		if next, err = a.embeddedNetwork(ctx, facts); err != nil {
			a.warnOnce(fmt.Sprintf("using DHCP or the media's --network-keyfile, because the embedded fleet has no network for this machine: %v", err))
			return false
		}
		a.Log.Info().Msg("activating this machine's network from the embedded fleet")
	} else {
		a.Log.Info().Msg("cannot reach the fleet over the network from the embedded fleet; trying DHCP or the media's --network-keyfile")
	}
	if err := errors.Join(a.network.Use(ctx, next), a.Host.copyResolvConf()); err != nil {
		a.warnOnce(fmt.Sprintf("the network is not fully working: %v", err))
	}
	return true
}

// embeddedNetwork uses only the network of the copy's decision. The copy never decides about disks.
func (a *Agent) embeddedNetwork(ctx context.Context, facts *inspect.Facts) (livenet.Network, error) {
	facts, err := a.inspectFor(ctx, a.NetworkFleet, facts)
	if err != nil {
		return livenet.Network{}, err
	}
	d := a.NetworkFleet.Decide(facts)
	switch {
	case !d.NetworkComplete && len(d.Problems) > 0:
		return livenet.Network{}, d.Problems
	case !d.NetworkComplete || len(d.Network) == 0:
		return livenet.Network{}, errors.New("its rules do not set network")
	}
	return livenet.Network{Interfaces: d.Network, Profiles: render.Keyfiles(d)}, nil
}

// listenForLLDP returns the ports with their neighbours, or nothing if it cannot.
func (a *Agent) listenForLLDP(ctx context.Context) []inspect.NIC {
	facts, err := a.inspect(ctx, inspect.Options{LLDP: true})
	if err != nil {
		return nil
	}
	return facts.NICs
}

// warnOnce keeps a warning that repeats at each poll from filling the console.
func (a *Agent) warnOnce(text string) {
	if text != a.lastWarning {
		a.lastWarning = text
		a.Log.Warn().Msg(text)
	}
}
