package source

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const tries = 3

// retry covers a dropped connection or a busy server. Longer outages are left to
// the caller's polling, since an installed machine must not wait for them.
func (f *Fetcher) retry(ctx context.Context, src location, try func(context.Context) (*snapshot, error)) (*snapshot, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, errTimeout)
	defer cancel()
	waits := backoff.NewExponentialBackOff()
	waits.InitialInterval, waits.Multiplier = f.retryDelay, 2
	snap, err := backoff.Retry(ctx, func() (*snapshot, error) {
		snap, err := try(ctx)
		if permanent(err) || src.local() {
			err = backoff.Permanent(err)
		}
		return snap, err
	}, backoff.WithBackOff(waits), backoff.WithMaxTries(tries), backoff.WithNotify(func(err error, _ time.Duration) {
		f.log.Debug().Err(withSource(src.name, err)).Msg("trying again")
	}))
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return snap, err
}
