// Package cache remembers results that many machines share, within a limit on memory.
package cache

import "sync"

// maxSize bounds the estimated bytes of each cache.
const maxSize = 32 << 20

// A Cache is safe for concurrent use. It empties itself when it is full, since
// the entries that many machines share are soon built again.
type Cache[K comparable, V any] struct {
	mu      sync.RWMutex
	entries map[K]*entry[V]
	size    int
}

type entry[V any] struct {
	built sync.Once
	value V
}

// Get returns the key's value. If there is none, it calls build, which also estimates the
// value's size in bytes. Other callers with the same key wait for that result.
func (c *Cache[K, V]) Get(key K, build func() (V, int)) V {
	c.mu.RLock()
	e := c.entries[key]
	c.mu.RUnlock()
	if e == nil {
		e = c.add(key)
	}
	e.built.Do(func() {
		var size int
		e.value, size = build()
		// One huge entry must not push out the others for every machine.
		size = min(size+1024, maxSize/4)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.size += size; c.size > maxSize {
			c.entries, c.size = map[K]*entry[V]{key: e}, size
		}
	})
	return e.value
}

func (c *Cache[K, V]) add(key K) *entry[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[K]*entry[V]{}
	}
	if c.entries[key] == nil {
		c.entries[key] = &entry[V]{}
	}
	return c.entries[key]
}
