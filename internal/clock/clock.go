// Package clock waits in a way that can be interrupted.
package clock

import (
	"context"
	"time"
)

// Sleep waits for d, and fails if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
