package install

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// Options says how to reach the machine. The zero value is this one, silently.
type Options struct {
	// HostRoot is where the host's / is mounted, when piezo runs in a container.
	HostRoot string
	// Client fetches a named image.
	Client *http.Client
	Log    zerolog.Logger
	// Progress hears of the stages fetch, check, write and finish.
	Progress func(stage string, percent int)
	// Inspect takes the last look at the machine, as the plan's facts were taken.
	Inspect func(context.Context) (*inspect.Facts, error)
}

// A run is one plan being carried out.
type run struct {
	Options
	*host
	plan    *Plan
	args    []string // the installer's, with those forwarded
	written bool     // writing has begun
	bios    *biosHold
}

func newRun(p *Plan, opts Options) *run {
	opts.Client = cmp.Or(opts.Client, http.DefaultClient)
	if opts.Progress == nil {
		opts.Progress = func(string, int) {}
	}
	if opts.Inspect == nil {
		opts.Inspect = func(ctx context.Context) (*inspect.Facts, error) {
			return inspect.Machine(ctx, inspect.Options{HostRoot: opts.HostRoot})
		}
	}
	return &run{Options: opts, host: &host{root: cmp.Or(opts.HostRoot, "/"), log: opts.Log}, plan: p}
}

// Run carries out a plan that was made from this machine's facts: it installs,
// or has firmware start the disk that is kept. A refused plan's problems are
// returned as they are; any other error is a problem of the kind Failed,
// Unsafe or Damaged. Once writing has begun, ctx no longer stops it.
//
// A reinstall that fails with nothing written returns its error and turns the
// plan into keep, so that [After] can still start the old install.
func Run(ctx context.Context, p *Plan, opts Options) error {
	if p.Action == rules.Refuse {
		return p.Problems
	}
	r := newRun(p, opts)
	release, err := r.claim()
	if err != nil {
		p.stuck = fmt.Errorf("%w: %w", ErrStuck, err)
		return r.problem(err)
	}
	defer release()
	if p.Action == rules.Keep {
		r.keep(ctx)
		return nil
	}
	if err := r.install(ctx); err != nil {
		failure := r.problem(err)
		if !r.written && p.Decision.Installed != nil && ctx.Err() == nil {
			p.Decision.Add(failure)
			p.settle()
			r.keep(ctx)
		}
		return failure
	}
	return nil
}

// problem gives an error the kind that says whether the disks were touched.
func (r *run) problem(err error) problem.Problem {
	var p problem.Problem
	switch {
	case r.written:
		return problem.New(problem.Damaged, problem.Pos{}, "%v; the install on %s is unfinished, remove the cause and run piezo again", err, r.plan.work.target.Name)
	case errors.As(err, &p):
		return p
	}
	return problem.New(problem.Failed, problem.Pos{}, "%v; nothing was written", err)
}

func (r *run) install(ctx context.Context) error {
	if err := r.prepare(ctx); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	uefi := r.plan.Decision.Facts.Firmware.Mode == "uefi"
	undo := func() {}
	if uefi {
		undo = r.returnAfterCut()
	}
	defer func() { r.bios.close() }()
	if err := r.write(ctx); err != nil {
		if !r.written {
			undo()
		}
		return err
	}
	return r.finish(ctx, uefi)
}

// prepare does all that can fail without writing.
func (r *run) prepare(ctx context.Context) error {
	p := r.plan
	if _, err := r.program(installer); err != nil {
		return err
	}
	if _, err := os.Stat(r.path("/run/udev/control")); err != nil {
		return fmt.Errorf("the installer needs udev to be running: %w", err)
	}
	cmdline, err := os.ReadFile(r.path("/proc/cmdline"))
	if err != nil {
		return err
	}
	forwarded, err := forwardedArgs(string(cmdline))
	if err != nil {
		return err
	}
	r.args = slices.Insert(slices.Clone(p.InstallerArgs), len(p.InstallerArgs)-1, forwarded...)
	if err := r.stageConfig(p.Config); err != nil {
		return err
	}
	if image := p.Decision.Settings.Image; image != nil {
		err = r.prepareImage(ctx, image)
	} else if p.work.scrub || len(p.work.clearBefore) > 0 {
		// The installer looks for its image before it writes, but after piezo has.
		err = r.findOwnImage(p.work.target.SectorSize)
	}
	if err != nil {
		return err
	}
	if err := r.lastLook(ctx); err != nil {
		return err
	}
	if err := r.release(ctx, p.work.release); err != nil {
		return err
	}
	if err := r.mapPaths(ctx, p.work.target); err != nil {
		return err
	}
	return ctx.Err()
}

// write ends with the image and the config on the target.
func (r *run) write(ctx context.Context) error {
	w := r.plan.work
	first := w.clearBefore
	if w.scrub {
		first = append(slices.Clone(first), w.target)
	}
	if err := r.clearAll(ctx, first); err != nil {
		return err
	}
	dev, err := r.open(installDevice(w.target))
	if err != nil {
		return err
	}
	defer dev.close()
	before, err := dev.head()
	if err != nil {
		return err
	}
	stopHolding := func() {}
	if r.plan.Decision.Facts.Firmware.Mode == "bios" {
		if r.bios, err = r.holdBIOS(installDevice(w.target), before, len(w.saved)); err != nil {
			return err
		}
		stopHolding = repeat(50*time.Millisecond, r.bios.renew)
	}
	r.log.Info().Msg(installer + " " + strings.Join(r.args, " "))
	r.Progress("write", 0)
	stopFlushing := repeat(100*time.Millisecond, dev.flushImage)
	err = r.runInstaller(r.args, func(percent int) { r.Progress("write", percent) })
	stopFlushing()
	stopHolding()
	// The installer's first write is a new partition table, with a random GUID.
	after, readErr := dev.head()
	r.written = r.written || err == nil || readErr != nil || !bytes.Equal(before, after)
	return err
}

func (r *run) clearAll(ctx context.Context, disks []inspect.Disk) error {
	for _, disk := range disks {
		if err := r.settle(ctx); err != nil { // its links come and go while udev probes
			return err
		}
		r.stopNewArrays(ctx, disk)
		r.log.Info().Msgf("clearing old signatures from %s", disk.Name)
		if err := r.clear(disk, r.plan.Decision.Settings.Saves, func() { r.written = true }); err != nil {
			return fmt.Errorf("clearing %s: %w", disk.Name, err)
		}
		if err := r.settle(ctx); err != nil {
			return err
		}
	}
	return nil
}

// finish makes the new install the one that starts. The stamp comes after all
// else that it needs, since a stamped machine is never worked on again.
func (r *run) finish(ctx context.Context, uefi bool) error {
	target := r.plan.work.target
	r.Progress("finish", 0)
	if err := r.clearAll(ctx, r.plan.work.clearAfter); err != nil {
		return err
	}
	var entry uint16
	var entryErr error
	if uefi {
		entry, entryErr = r.bootEntry(ctx, installDevice(target), true)
	}
	if err := r.writeStamp(ctx, installDevice(target), r.plan.Decision.Stamp(), r.bios.lift); err != nil {
		return fmt.Errorf("writing the stamp: %w", err)
	}
	r.bios.close() // before the last wait for udev, which then reads the table anew
	if uefi && entryErr == nil {
		entryErr = r.efivars().set(bootNext, words(entry))
	}
	if entryErr != nil {
		_ = r.efivars().remove(bootNext)
		r.log.Warn().Msgf("firmware has no boot entry for %s: %v; if the disk does not start, put it first in the boot order", target.Name, entryErr)
	}
	// Only so that whoever looks next finds the partitions.
	if isMultipath(target) {
		_ = r.run(ctx, "kpartx", "-u", "-n", installDevice(target))
	}
	_ = r.settle(ctx)
	r.Progress("finish", 100)
	return nil
}
