package fetch

import (
	"context"
	"math/rand/v2"
	"time"
)

const tries = 3

// retry rides out a dropped connection or a busy server. Longer outages are for
// the caller's polling, since an installed machine must not wait for them.
func (f *Fetcher) retry(ctx context.Context, src source, try func(context.Context) (*snapshot, error)) (*snapshot, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, errTooLong)
	defer cancel()
	for n := 1; ; n++ {
		snap, err := try(ctx)
		if err != nil && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err == nil || final(err) || src.local() || n == tries {
			return snap, err
		}
		f.log.Debug().Err(described(src.name, err)).Msg("trying again")
		if err := sleep(ctx, backOff(f.retryAfter, n-1)); err != nil {
			return nil, err
		}
	}
}

// Pause waits between two polls: about 4 seconds in round 0, and twice as long
// each round up to about 30. It fails only if ctx ends.
func Pause(ctx context.Context, round int) error {
	return sleep(ctx, backOff(3750*time.Millisecond, round))
}

// backOff is random within half either way, so that machines that were switched
// on together drift apart.
func backOff(first time.Duration, round int) time.Duration {
	mean := first << min(max(round, 0), 3)
	return mean/2 + rand.N(mean)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
