package bmc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"example.com/piezo/internal/clock"
	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/internal/rack/bmc/redfish"
	"example.com/piezo/internal/rack/watch"
)

const (
	// pollsPerMediumCheck keeps logins to the BMCs rarer than reads of a local folder.
	pollsPerMediumCheck = 5
	// firstReportTimeout allows for a slow power-on self-test and a slow virtual CD.
	firstReportTimeout = 45 * time.Minute
)

// A reportReader shares each read of watch's folder among all machines.
type reportReader struct {
	dir    string
	maxAge time.Duration

	mu       sync.Mutex
	read     time.Time
	machines []watch.Machine
}

func (r *reportReader) all() ([]watch.Machine, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.read) > r.maxAge {
		machines, err := watch.ReadFolder(r.dir)
		if err != nil {
			return nil, err
		}
		r.machines, r.read = machines, time.Now()
	}
	return r.machines, nil
}

// latest returns the newest report of the machine with these ids.
func latest(reports []watch.Machine, own ids) (newest watch.Machine, found bool) {
	for _, m := range reports {
		if m.Seen.After(newest.Seen) && own.same(ids{m.Serial, m.UUID, m.MACs}) {
			newest, found = m, true
		}
	}
	return newest, found
}

// follow waits until a started machine no longer reads the served ISO and, under a limit, has
// come up or failed. A machine that has failed keeps its ISO, because it waits for a fix.
func (b *boot) follow(t *target, since time.Time, settled func()) {
	reading, underWay, lastState := b.iso != nil, b.Limit > 0, ""
	settle := func(err error) {
		if underWay {
			underWay = false
			if b.fail(t, err); err != nil {
				b.stopped.Store(true)
			}
			settled()
		}
	}
	stopReading := func() {
		if reading {
			reading = false
			b.readers.Add(-1)
		}
	}
	askBMC := true
	for poll := 1; reading || underWay; poll++ {
		if clock.Sleep(b.serving, b.Poll) != nil {
			if settle(b.serving.Err()); reading && t.err == nil {
				b.fail(t, errors.New("started, but piezo stopped serving its ISO; unless it had finished, boot it again"))
			}
			return
		}
		last, reported := b.reportSince(t, since)
		if state := strings.TrimSuffix(string(last.State)+": "+last.Message, ": "); reported && state != lastState {
			b.progress(t, "%s", state)
			lastState = state
		}
		switch {
		case reported && last.State == report.Kept && b.shouldRetire(t):
			err := errors.New(report.KeptInsteadOfRetired)
			b.fail(t, err)
			settle(err)
		case reported && last.Up():
			settle(nil)
		case reported && last.Failed():
			settle(errors.New(lastState))
		case !reported && time.Since(since) > firstReportTimeout:
			settle(fmt.Errorf("no report in %v; check its console, and that the media were made with --watch", firstReportTimeout))
		}
		if reported && last.Ended() {
			stopReading()
		}
		if reading && askBMC && poll%pollsPerMediumCheck == 0 {
			out, err := b.mediumIsOut(t)
			if askBMC = !errors.Is(err, redfish.ErrLogin); out {
				b.progress(t, "its medium is out")
				stopReading()
				settle(errors.New("its medium was ejected before the install ended"))
			}
		}
	}
}

func (b *boot) reportSince(t *target, since time.Time) (watch.Machine, bool) {
	if b.reports == nil {
		return watch.Machine{}, false
	}
	reports, _ := b.reports.all() // it could be read at the start, so try again at the next poll
	last, found := latest(reports, idsOfRow(t.Row))
	return last, found && last.Seen.After(since)
}

func (b *boot) mediumIsOut(t *target) (out bool, err error) {
	err = b.inSession(b.serving, t, func(s *redfish.Session) error {
		inserted, err := s.HasMedium()
		out = err == nil && !inserted
		return err
	})
	return out, err
}

func (b *boot) waitForReaders() {
	if b.readers.Load() > 0 {
		until := `its medium is out ("piezo bmc eject")`
		if b.reports != nil {
			until = "it has reported the end of its install, or " + until
		}
		b.paragraph("Serving the ISO on port %d. Leave this running: each machine reads it until %s.", b.iso.address.Port, until)
	}
	b.watchers.Wait()
	// A machine reports its end before it shuts down, and that still reads programs from the ISO.
	const maxPolls = 60
	for poll := 0; b.iso != nil && b.reports != nil && b.iso.lastRead.Load() != 0 && poll < maxPolls; poll++ {
		if poll >= pollsPerMediumCheck && b.iso.idleFor() > pollsPerMediumCheck*b.Poll || clock.Sleep(b.serving, b.Poll) != nil {
			return
		}
	}
}

// stopServingOnInterrupt only warns at the first Ctrl-C, if that would break an install.
func (b *boot) stopServingOnInterrupt(stop context.CancelFunc) {
	for warned := false; ; warned = true {
		select {
		case <-b.serving.Done():
			return
		case signal := <-b.Signals:
			readers := int(b.readers.Load())
			if signal != os.Interrupt || warned || readers == 0 {
				stop()
				return
			}
			b.paragraph("The ISO is still in use by %s. Stopping now breaks their installs. Press Ctrl-C again to stop anyway.", explain.Count(readers, "machine"))
		}
	}
}
