package cache

import "testing"

func TestCacheIsBounded(t *testing.T) {
	var c Cache[int, int]
	for i := range 1000 {
		if got := c.Get(i, func() (int, int) { return -i, 1 << 20 }); got != -i || len(c.entries) > maxSize>>20 {
			t.Fatalf("key %d gave %d, with %d entries of 1 MiB", i, got, len(c.entries))
		}
	}
}
