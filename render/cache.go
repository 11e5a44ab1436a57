package render

import "sync"

// cacheSize bounds the estimated bytes of each cache.
const cacheSize = 32 << 20

// A cache starts afresh when it is full: what many machines share is soon
// back, and what only one needed is gone.
type cache[K comparable, V any] struct {
	mu      sync.RWMutex
	entries map[K]V
	size    int
}

// get returns the key's value, from build if need be. Build also estimates its size.
func (c *cache[K, V]) get(key K, build func() (V, int)) V {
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
	size = min(size+1024, cacheSize/4)
	if c.size += size; c.size > cacheSize || c.entries == nil {
		c.entries, c.size = map[K]V{}, size
	}
	c.entries[key] = v
	return v
}
