package cache

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

func TestCacheIsBounded(t *testing.T) {
	var c Cache[int, int]
	for i := range 1000 {
		if got := c.Get(i, func() (int, int) { return -i, 1 << 20 }); got != -i || len(c.entries) > maxSize>>20 {
			t.Fatalf("key %d gave %d, with %d entries of 1 MiB", i, got, len(c.entries))
		}
	}
}

func TestConcurrentCallersShareOneBuild(t *testing.T) {
	var c Cache[string, int32]
	var builds atomic.Int32
	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() {
			got := c.Get("a", func() (int32, int) {
				runtime.Gosched()
				return builds.Add(1), 0
			})
			if got != 1 {
				t.Errorf("got the result of build %d", got)
			}
		})
	}
	wg.Wait()
}
