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

const waitingHeadline = "nothing was written; piezo retries until this problem is fixed"

// Wait repeats [Agent.Once] until the machine is installed, kept or retired. It stops at a
// failure after writing began, so that it does not rewrite the disks endlessly.
func (a *Agent) Wait(ctx context.Context) (install.Result, error) {
	var w retryState
	// Random delays spread the load of machines that were powered on together.
	waits := backoff.ExponentialBackOff{InitialInterval: 4 * time.Second, Multiplier: 2, MaxInterval: 30 * time.Second, RandomizationFactor: 0.5}
	for {
		if err := a.Host.copyResolvConf(); err != nil {
			a.Log.Debug().Err(err).Msg("cannot update the DNS servers from the host")
		}
		result, err := a.poll(ctx, &w)
		failure, _ := errors.AsType[problem.Problem](err)
		switch {
		case failure.Kind == problem.Damaged:
			a.notify("failed after writing to disk began; restart the machine to try again", err)
			return install.Result{}, err
		case ctx.Err() != nil && err != nil:
			return install.Result{}, fmt.Errorf("interrupted; nothing was written: %w", ctx.Err())
		case err == nil:
			return result, nil
		case result.Plan != nil && result.Plan.Action == rules.Keep:
			a.Log.Warn().Msgf("keeping the old install: %v", err)
			return result, nil
		}
		a.notify(waitingHeadline, err)
		if err := a.machine.sleep(ctx, waits.NextBackOff()); err != nil {
			return install.Result{}, fmt.Errorf("interrupted; nothing was written: %w", err)
		}
	}
}

// A retryState remembers the last plan, and how executing it failed.
type retryState struct {
	text     string
	err      error
	failures int
	skip     int // polls until the next try
}

func (a *Agent) poll(ctx context.Context, w *retryState) (install.Result, error) {
	plan, err := a.plan(ctx)
	if err != nil {
		*w = retryState{}
		a.Reporter.Fail(err)
		return install.Result{}, err
	}
	text := explain.Text(plan, false)
	if text != w.text {
		*w = retryState{text: text}
		// A broken console must not prevent an install.
		_ = a.Show(plan)
	}
	// An attempt may download a whole OS image, so an unchanged plan is retried less and less often.
	if w.skip > 0 {
		w.skip--
		return install.Result{}, w.err
	}
	a.Reporter.Plan(plan, text)
	if plan.Action == rules.Refuse {
		return install.Result{}, plan.Problems
	}
	a.setNotice("")
	result, err := a.execute(ctx, plan)
	w.err, w.skip = err, 1<<min(w.failures, 4)-1
	w.failures++
	return result, err
}
