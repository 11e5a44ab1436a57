// Package cache remembers results that many machines share, within a limit on memory.
package cache

import "sync"

// maxSize bounds the estimated bytes of each cache.
const maxSize = 32 << 20

// A Cache is safe for concurrent use. It empties itself when it is full, since
// the entries that many machines share are soon built again.
type Cache[K comparable, V any] struct {
	mu      sync.RWMutex
	entries map[K]V
	size    int
}

// Get returns the key's value. If there is none, it calls build, which also estimates the value's size in bytes.
func (c *Cache[K, V]) Get(key K, build func() (V, int)) V {
	c.mu.RLock()
	v, ok := c.entries[key]
	c.mu.RUnlock()
	if ok {
		return v
	}
	v, size := build()
	c.mu.Lock()
	defer c.mu.Unlock()
	if first, ok := c.entries[key]; ok {
		return first
	}
	// One huge entry must not push out the others for every machine.
	size = min(size+1024, maxSize/4)
	if c.size += size; c.size > maxSize || c.entries == nil {
		c.entries, c.size = map[K]V{}, size
	}
	c.entries[key] = v
	return v
}
