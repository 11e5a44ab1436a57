package inspect

import (
	"context"
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"example.com/piezo/inspect/internal/udev"
)

// These run on synctest's clock, so they take no time and their timings are exact.

func TestWaitsForUdev(t *testing.T) {
	for name, tc := range map[string]struct {
		queue, record time.Duration // when the queue drains, and when the record comes
		took          time.Duration
		probed        bool
	}{
		"done":                    {0, 0, 0, true},
		"long queue":              {40 * time.Second, 35 * time.Second, 40 * time.Second, true},
		"event not yet sent":      {0, 4 * time.Second, 4 * time.Second, true},
		"record never comes":      {0, time.Hour, udevGrace, false},
		"queue that never drains": {time.Hour, 0, udevTimeout, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newFixture(t)
				late := r.sata("sdb", 1, "TS01")
				if tc.record > 0 {
					late.forget()
					defer time.AfterFunc(tc.record+time.Millisecond, func() { late.udev("ID_FS_TYPE=xfs") }).Stop()
				}
				if tc.queue > 0 {
					r.write("", udev.QueueFile+"=")
					defer time.AfterFunc(tc.queue+time.Millisecond, func() { r.must(os.Remove(r.dir + udev.QueueFile)) }).Stop()
				}
				start := time.Now()
				found, err := r.live().scanAfterUdev(t.Context())
				r.must(err)
				equal(t, time.Since(start).Round(time.Second), tc.took)
				equal(t, found[0].probed(), tc.probed)
			})
		})
	}
}

func TestLinksSettle(t *testing.T) {
	for name, tc := range map[string]struct {
		carrier string
		changes []int // the seconds at which the link comes up anew
		took    time.Duration
	}{
		"up and steady":  {"1", nil, linksSteady},
		"no cable":       {"0", nil, linksQuiet},
		"late link":      {"0", []int{8}, 8*time.Second + linksQuiet},
		"flaps for 30 s": {"1", []int{1, 9, 16, 23, 30}, 30*time.Second + linksQuiet},
		"flaps for ever": {"1", []int{1, 9, 18, 27, 36, 45, 54, 63}, linksTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newFixture(t)
				dir := r.port("pci0000:00/0000:00:03.0", "eno1", "ixgbe", "02:00:5e:10:00:01", "carrier="+tc.carrier)
				for _, second := range tc.changes {
					defer time.AfterFunc(time.Duration(second)*time.Second+time.Millisecond, func() {
						r.write(dir, "carrier=1", fmt.Sprint("carrier_changes=", second))
					}).Stop()
				}
				start := time.Now()
				r.must(r.live().settleLinks(t.Context(), []string{"eno1"}))
				equal(t, time.Since(start).Round(time.Second), tc.took)
			})
		})
	}
}

func TestWaitsEndWithTheContext(t *testing.T) {
	r := newFixture(t)
	r.write("", udev.QueueFile+"=")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := r.live().scanAfterUdev(ctx)
	equal(t, err, context.Canceled)
	equal(t, r.live().settleLinks(ctx, nil), context.Canceled)
}
