package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/coreos/go-semver/semver"
	"github.com/rs/zerolog"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/install/internal/firmware"
	"example.com/piezo/install/internal/installer"
	"example.com/piezo/internal/host"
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
	// Progress is called during the stages fetch, check, write and finish, or erase for a retirement.
	Progress func(stage string, percent int)
	// Inspect inspects the machine once more, just before the first write.
	// It should not wait for links or LLDP, during which the disks could change.
	Inspect func(context.Context) (*inspect.Facts, error)
	// Preflight, if set, is called before that last inspection. Its error stops the install with
	// nothing written. "piezo install" runs the fleet's [rules.Preflight] checks here.
	Preflight func(context.Context, *Plan) error
}

func (o Options) liveSystem() *host.Host {
	return &host.Host{Root: cmp.Or(o.HostRoot, "/"), Log: o.Log}
}

// A run is one plan being carried out.
type run struct {
	Options
	host             *host.Host
	plan             *Plan
	args             []string        // the installer's, with those forwarded
	written          bool            // writing has begun
	installerVersion *semver.Version // nil if it is unknown
	bios             *firmware.BIOSSkip
	erasures         []Erasure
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
	return &run{Options: opts, host: opts.liveSystem(), plan: p}
}

// A Result is what came of executing a plan.
type Result struct {
	// Plan is the plan that was followed in the end. After a reinstall or retirement that failed
	// with nothing written, it is a new plan that keeps the old install.
	Plan *Plan
	// Stuck is an [ErrStuck] if a reboot would not reach the installed disk.
	Stuck error
	// Erasures has a record for each disk that a retirement wrote to, also if it failed.
	Erasures []Erasure
}

// Execute carries out a plan that was made from this machine's facts: it installs, retires,
// or tells the firmware to start the disk that is kept. It does not change the plan,
// and its result is valid even with an error. A refused plan's problems are returned
// as they are; any other error is a problem of the kind Failed, Unsafe or Damaged.
// Once writing has begun, ctx no longer stops it.
func Execute(ctx context.Context, p *Plan, opts Options) (Result, error) {
	if p.Action == rules.Refuse {
		return Result{Plan: p}, p.Problems
	}
	r := newRun(p, opts)
	release, err := lockAndStage(r.host)
	if err != nil {
		return Result{Plan: p, Stuck: fmt.Errorf("%w: %w", ErrStuck, err)}, r.asProblem(err)
	}
	defer release()
	if p.Action == rules.Keep {
		return keep(ctx, r.host, p), nil
	}
	carryOut := r.install
	if p.Action == rules.Retire {
		carryOut = r.retire
	}
	if err := carryOut(ctx); err != nil {
		failure := r.asProblem(err)
		if !r.written && p.Decision.Installed != nil && ctx.Err() == nil {
			return keep(ctx, r.host, assemblePlan(withProblems(p.Decision, failure), p.Config, diskPlan{})), failure
		}
		return Result{Plan: p, Erasures: r.erasures}, failure
	}
	return Result{Plan: p, Erasures: r.erasures}, nil
}

// Run is [Execute], but records the result in the plan, for [After] and [Plan.Stuck].
//
// A reinstall that fails with nothing written returns its error and turns the
// plan into keep, so that [After] can still start the old install.
func Run(ctx context.Context, p *Plan, opts Options) error {
	result, err := Execute(ctx, p, opts)
	*p = *result.Plan
	p.stuck = result.Stuck
	return err
}

// asProblem gives an error the kind that says whether the disks were written to.
func (r *run) asProblem(err error) problem.Problem {
	var p problem.Problem
	switch {
	case r.written && r.plan.Action == rules.Retire:
		return problem.New(problem.Damaged, problem.Pos{}, "%v; the machine is only partly erased, so remove the cause or list that disk under protect, and run piezo again", err)
	case r.written:
		return problem.New(problem.Damaged, problem.Pos{}, "%v; the install on %s is unfinished, so remove the cause and run piezo again", err, r.plan.diskPlan.target.Name)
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
		undo = firmware.BootLiveSystemNext(r.host)
	}
	defer func() { r.bios.Close() }()
	if err := r.writeImage(ctx); err != nil {
		if !r.written {
			undo()
		}
		return err
	}
	return r.finish(ctx, uefi)
}

// prepare does everything that can fail without writing.
func (r *run) prepare(ctx context.Context) error {
	p := r.plan
	if _, err := r.host.Program(installer.Program); err != nil {
		return err
	}
	if _, err := os.Stat(r.host.Path("/run/udev/control")); err != nil {
		return fmt.Errorf("the installer needs udev to be running: %w", err)
	}
	cmdline, err := os.ReadFile(r.host.Path("/proc/cmdline"))
	if err != nil {
		return err
	}
	forwarded, err := installer.ForwardedArgs(string(cmdline))
	if err != nil {
		return err
	}
	r.args = slices.Insert(slices.Clone(p.InstallerArgs), len(p.InstallerArgs)-1, forwarded...)
	if err := r.checkLiveRootfs(); err != nil {
		return err
	}
	if err := stageConfig(r.host, p.Config); err != nil {
		return err
	}
	if err := r.checkImage(ctx); err != nil {
		return err
	}
	if r.Preflight != nil {
		if err := r.Preflight(ctx, p); err != nil {
			return err
		}
	}
	if err := r.recheckDisks(ctx); err != nil {
		return err
	}
	if err := blockdev.StopHolders(ctx, r.host, p.diskPlan.stopHolders); err != nil {
		return err
	}
	if err := blockdev.EnsureMultipathMap(ctx, r.host, p.diskPlan.target); err != nil {
		return err
	}
	return ctx.Err()
}
