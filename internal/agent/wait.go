package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

const waiting = "waiting, with nothing written; it goes on by itself once this is fixed"

// Wait is [Agent.Once] again and again, until the machine is installed or kept.
// It gives up only on a failure after writing began, which trying again would
// repeat on the disks for ever.
func (a *Agent) Wait(ctx context.Context) (*install.Plan, error) {
	var w waiter
	// The scatter lets machines that were switched on together drift apart.
	waits := backoff.ExponentialBackOff{InitialInterval: 4 * time.Second, Multiplier: 2, MaxInterval: 30 * time.Second, RandomizationFactor: 0.5}
	for {
		if err := a.Host.followResolver(); err != nil {
			a.Log.Debug().Err(err).Msg("keeping the name servers from the start")
		}
		plan, err := a.poll(ctx, &w)
		failure, _ := errors.AsType[problem.Problem](err)
		switch {
		case failure.Kind == problem.Damaged:
			a.notify("stopped after writing began; restart the machine to try again", err)
			return nil, err
		case ctx.Err() != nil && err != nil:
			return nil, fmt.Errorf("interrupted; nothing was written: %w", ctx.Err())
		case err == nil:
			return plan, nil
		case plan != nil && plan.Action == rules.Keep:
			a.Log.Warn().Msgf("keeping the old install: %v", err)
			return plan, nil
		}
		a.notify(waiting, err)
		if err := a.machine.pause(ctx, waits.NextBackOff()); err != nil {
			return nil, fmt.Errorf("interrupted; nothing was written: %w", err)
		}
	}
}

// A waiter remembers the last plan, and how carrying it out went.
type waiter struct {
	text     string
	err      error
	failures int
	skip     int // polls until the next try
}

func (a *Agent) poll(ctx context.Context, w *waiter) (*install.Plan, error) {
	plan, err := a.plan(ctx)
	if err != nil {
		*w = waiter{}
		a.Reporter.Fail(err)
		return nil, err
	}
	text := explain.Text(plan, false)
	if text != w.text {
		*w = waiter{text: text}
		// A console that has gone away is no reason to leave a machine uninstalled.
		_ = a.Show(plan)
	}
	// A try may download a whole OS image, so the same plan gets ever fewer.
	if w.skip > 0 {
		w.skip--
		return nil, w.err
	}
	a.Reporter.Plan(plan, text)
	if plan.Action == rules.Refuse {
		return nil, plan.Problems
	}
	a.clearNotice()
	w.err = a.carryOut(ctx, plan)
	w.skip = 1<<min(w.failures, 4) - 1
	w.failures++
	return plan, w.err
}
