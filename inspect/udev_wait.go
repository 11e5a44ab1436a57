package inspect

import (
	"context"
	"slices"
	"time"

	"example.com/piezo/inspect/internal/udev"
	"example.com/piezo/internal/clock"
)

const (
	udevTimeout = 2 * time.Minute  // for an event queue that never empties
	udevGrace   = 10 * time.Second // for a record that an idle udev has not written yet
)

// scanAfterUdev scans the block devices once udev has finished with them. A device
// that udev never processes is still returned, without a record.
func (m *inspector) scanAfterUdev(ctx context.Context) (blockDevices, error) {
	if err := m.Stat(udev.DataDir); err != nil {
		return nil, m.missingFolder("udev's database", udev.DataDir, "piezo needs udev to inspect this machine, so in a container add -v /run/udev:/run/udev", err)
	}
	if !m.isThisMachine() {
		return m.scan()
	}
	start := time.Now()
	busy, announced := start, false
	for {
		timedOut := time.Since(start) >= udevTimeout
		if m.Exists(udev.QueueFile) && !timedOut {
			busy = time.Now()
		} else {
			found, err := m.scan()
			waiting := slices.ContainsFunc(found, func(b *blockDevice) bool { return b.isDisk() && !b.probed() })
			if err != nil || timedOut || !m.Exists(udev.QueueFile) && (!waiting || time.Since(busy) >= udevGrace) {
				return found, err
			}
		}
		if !announced && time.Since(start) > time.Second {
			m.Waiting("udev to finish with the disks")
			announced = true
		}
		if err := clock.Sleep(ctx, 100*time.Millisecond); err != nil {
			return nil, err
		}
	}
}
