package inventory

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Map calls f for each item, using all processors, and returns the results in
// the order of the items. It fails only if ctx is cancelled.
func Map[T, R any](ctx context.Context, items []T, f func(T) R) ([]R, error) {
	results := make([]R, len(items))
	next := make(chan int, len(items))
	for i := range items {
		next <- i
	}
	close(next)
	// Rendering needs a deep stack, so reusing a few goroutines is much faster than one per item.
	var workers errgroup.Group
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() error {
			for i := range next {
				if err := ctx.Err(); err != nil {
					return err
				}
				results[i] = f(items[i])
			}
			return nil
		})
	}
	return results, workers.Wait()
}
