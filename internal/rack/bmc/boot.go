package bmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/rack/bmc/redfish"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// BootOptions say which machines to boot, and from what. With neither ISOURL nor ISOFile, they boot by PXE.
type BootOptions struct {
	Names           []string // without names, the machines that are pending
	ISOURL, ISOFile string
	Listen, BaseURL string // for ISOFile
	Restart, DryRun bool
	Reports         string // watch's folder
	Limit           int    // how many machines may be under way; 0 means all
	// Signals stop the waiting. While machines read ISOFile, the first Ctrl-C only warns.
	Signals <-chan os.Signal
	Poll    time.Duration // how often to look at the reports; zero means 2 seconds
}

// A boot is one run of [Rack.Boot].
type boot struct {
	*Rack
	BootOptions
	renderer *render.Renderer
	iso      *isoServer
	reports  *reportReader
	// outdated has the rows of machines that began to write to their disks, and whose facts may be from before that.
	outdated map[rules.Pos]bool

	stopped  atomic.Bool // under a limit, a machine has failed
	readers  atomic.Int64
	serving  context.Context // outlasts the first Ctrl-C
	watchers sync.WaitGroup
}

// Boot starts machines once from the boot media. It touches only a machine whose ids fit its
// row. It returns when all have started and none needs this process any more.
func (r *Rack) Boot(ctx context.Context, options BootOptions) (err error) {
	b := &boot{Rack: r, BootOptions: options, renderer: render.NewSealed(), outdated: map[rules.Pos]bool{}}
	b.Poll = cmp.Or(b.Poll, 2*time.Second)
	if b.Reports != "" {
		b.reports = &reportReader{dir: b.Reports, maxAge: b.Poll / 2}
		if err := b.useReportedFacts(); err != nil {
			return err
		}
	}
	if b.ISOFile != "" {
		if b.iso, err = serveISO(b.ISOFile, b.Listen, b.BaseURL); err != nil {
			return err
		}
		defer b.iso.close()
	}
	targets, err := r.targets(ctx, b.Names, b.pending)
	if err != nil {
		return err
	}
	if len(targets) == 0 {
		r.paragraph("No machine is pending.")
		return nil
	}
	r.paragraph("The plans below come from this copy of the fleet. The fleet that the boot media name decides what really happens.")

	// Without a question or a limit, no machine has to wait for the BMC of another.
	checkFirst := b.DryRun || b.Confirm != nil || b.Limit > 0
	if checkFirst {
		r.forEach(targets, func(t *target) error {
			return r.inSession(ctx, t, func(s *redfish.Session) error { return b.checkAndShow(t, s) })
		})
		ready := succeeded(targets)
		if b.DryRun || len(ready) == 0 {
			return r.summary(targets, "would be started; nothing was changed")
		}
		if err := r.confirm(ctx, fmt.Sprintf("Boot %s?", explain.Count(len(ready), "machine"))); err != nil {
			return err
		}
	}
	var stopServing context.CancelFunc
	b.serving, stopServing = context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	go b.stopServingOnInterrupt(stopServing)

	b.startAll(ctx, targets, checkFirst)
	b.waitForReaders()
	if b.Limit > 0 {
		return r.summary(targets, "came up")
	}
	return r.summary(targets, "started")
}

func (b *boot) startAll(ctx context.Context, targets []*target, shown bool) {
	if b.Limit == 0 {
		b.forEach(targets, func(t *target) error { return b.start(ctx, t, shown, func() {}) })
		return
	}
	underWay := make(chan struct{}, b.Limit)
	for _, t := range succeeded(targets) {
		select {
		case underWay <- struct{}{}:
		case <-ctx.Done():
		}
		if ctx.Err() != nil || b.stopped.Load() {
			b.fail(t, cmp.Or(ctx.Err(), errors.New("not started, because another machine failed")))
			continue
		}
		b.watchers.Go(func() {
			if err := b.start(ctx, t, shown, func() { <-underWay }); err != nil {
				b.fail(t, err)
				b.stopped.Store(true)
				<-underWay
			}
		})
	}
}

// start boots one machine. If that succeeds, it follows the machine in the background and calls settled when it is up or has failed.
func (b *boot) start(ctx context.Context, t *target, shown bool, settled func()) error {
	err := b.inSession(ctx, t, func(s *redfish.Session) error {
		check := b.checkAndShow
		if shown {
			check = b.checkMayBoot // the question may have been open for a long time
		}
		if err := check(t, s); err != nil {
			return err
		}
		return b.bootOnce(t, s)
	})
	if err == nil && (b.iso != nil || b.Limit > 0) {
		since := time.Now()
		if b.iso != nil {
			b.readers.Add(1)
		}
		b.watchers.Go(func() { b.follow(t, since, settled) })
	}
	return err
}

func (b *boot) checkMayBoot(t *target, s *redfish.Session) error {
	facts, err := s.IDs()
	if err != nil {
		return err
	}
	t.setSeen(facts, s.Power())
	if err := b.checkIdentity(t); err != nil || t.power == "Off" {
		return err
	}
	switch last, _ := b.reportSince(t, time.Time{}); {
	case !t.named && last.Working():
		return refusal("it reports that it is %s now; wait until it has finished, or name it with --restart to reset it", last.State)
	case !b.Restart:
		return refusal("its power is %s, so it may be in use; add --restart to reset it", t.power)
	case !t.named && !b.isDue(t):
		return refusal("its power is %s, and its facts show no install that is due to be replaced or erased, so it may be in use; name it to restart it", t.power)
	}
	return nil
}

func (b *boot) checkAndShow(t *target, s *redfish.Session) error {
	if err := b.checkMayBoot(t, s); err != nil {
		return err
	}
	facts := t.Facts
	if facts == nil {
		read, _, err := s.Facts()
		if err != nil {
			return err
		}
		t.setSeen(read, s.Power())
		facts = inventory.AtNextBoot(read)
	}
	start := "will be powered on"
	if t.power != "Off" {
		start = "will be RESET without a shutdown"
	}
	b.print(func(p *explain.Page) {
		p.Paragraph("%s: %s (%s) %s", t.name, cmp.Or(t.seen.System.Product, "unknown model"), idsForRow(t.seen), start)
		for _, line := range b.consequences(facts) {
			p.Line("    ", line)
		}
	})
	return nil
}

// bootOnce changes the power last, so that a failure leaves a running machine running.
func (b *boot) bootOnce(t *target, s *redfish.Session) (err error) {
	image := b.ISOURL
	if b.iso != nil {
		if image, err = b.iso.url(t.address); err != nil {
			return err
		}
	}
	setBootDevice, power := s.BootOnceFromPXE, s.PowerOn
	if image != "" {
		if err := s.Insert(image); err != nil {
			return err
		}
		b.progress(t, "inserted the ISO")
		setBootDevice = s.BootOnceFromCD
	}
	if t.power != "Off" {
		power = s.Restart
	}
	if err = setBootDevice(); err == nil {
		err = power()
	}
	if err != nil {
		// Otherwise its next start, perhaps weeks from now, would run the installer.
		if s.CancelBootOnce() != nil {
			return fmt.Errorf("%w; its next boot may still be from the boot media", err)
		}
		return err
	}
	b.progress(t, "started")
	return nil
}
