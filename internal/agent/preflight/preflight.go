// Package preflight tries what a machine will need from the network, before its disk is erased.
// [Run] takes the fleet's preflight setting and returns every check that fails, with its cause.
package preflight

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"example.com/piezo/internal/agent/livenet"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// Each check gets three tries, since a link that has just come up may lose the first packets.
const (
	tries      = 3
	tryTimeout = 5 * time.Second
)

// Run does the checks. If they include the network, the live system is put on own for
// the duration, and then gets back the network that it had.
func Run(ctx context.Context, checks rules.Preflight, own livenet.Network, switcher *livenet.Switcher) error {
	if checks.Network && !own.IsZero() {
		earlier := switcher.Current()
		defer func() {
			if !earlier.Equal(own) {
				// A fault in the earlier network says nothing about this machine's, and the next fetch reports it.
				_ = switcher.Use(context.WithoutCancel(ctx), earlier)
			}
		}()
		if err := switcher.Use(ctx, own); err != nil {
			return err
		}
	}
	return checkServices(ctx, checks, resolver{servers: nameServers(switcher.Host)}).Err()
}

// checkServices runs the checks of resolve, reach and ntp at the same time.
func checkServices(ctx context.Context, checks rules.Preflight, dns resolver) problem.List {
	var (
		group    sync.WaitGroup
		mu       sync.Mutex
		problems problem.List
	)
	start := func(targets []rules.PreflightTarget, check func(context.Context, string) error) {
		for _, target := range targets {
			group.Go(func() {
				_, err := backoff.Retry(ctx, func() (struct{}, error) {
					return struct{}{}, check(ctx, target.Address)
				}, backoff.WithMaxTries(tries))
				if err != nil {
					mu.Lock()
					defer mu.Unlock()
					problems.Add(problem.Failed, target.Pos, "%v", err)
				}
			})
		}
	}
	start(checks.Resolve, func(ctx context.Context, name string) error {
		_, err := dns.lookup(ctx, name)
		return err
	})
	start(checks.Reach, func(ctx context.Context, url string) error { return reach(ctx, dns, url) })
	start(checks.NTP, func(ctx context.Context, server string) error { return queryTime(ctx, dns, server) })
	group.Wait()
	return problems.Sorted()
}
