package inventory

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// batchSize limits how many results [Each] holds at a time.
const batchSize = 512

// Each calls f for each item, using all processors, and passes the results to
// collect one at a time, in the order of the items. It fails only if ctx is cancelled.
func Each[T, R any](ctx context.Context, items []T, f func(T) R, collect func(R)) error {
	progress := progressOf(ctx)
	progress.total.Add(int64(len(items)))
	for batch := range slices.Chunk(items, batchSize) {
		results := make([]R, len(batch))
		var taken atomic.Int64
		// Rendering needs a deep stack, so reusing a few goroutines is much faster than one per item.
		var workers sync.WaitGroup
		for range runtime.GOMAXPROCS(0) {
			workers.Go(func() {
				for i := int(taken.Add(1)) - 1; i < len(batch) && ctx.Err() == nil; i = int(taken.Add(1)) - 1 {
					results[i] = f(batch[i])
					progress.done.Add(1)
				}
			})
		}
		if workers.Wait(); ctx.Err() != nil {
			return ctx.Err()
		}
		for _, result := range results {
			collect(result)
		}
	}
	return nil
}

// Map is [Each] for results that are all kept.
func Map[T, R any](ctx context.Context, items []T, f func(T) R) ([]R, error) {
	results := make([]R, 0, len(items))
	err := Each(ctx, items, f, func(result R) { results = append(results, result) })
	return results, err
}
