// Package agent runs "piezo install" on the machine itself. It inspects the
// hardware, loads the fleet, makes a plan and executes it. Start with
// [Agent.Once], or [Agent.Wait] to retry until that succeeds.
package agent

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/agent/livenet"
	"example.com/piezo/internal/clock"
	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/pipeline/load"
	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/internal/source"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// fleetTimeout is how long an installed machine waits for its fleet before it boots from disk.
const fleetTimeout = time.Minute

// An Agent installs the machine that it runs on.
type Agent struct {
	Host     Host
	Fetcher  *load.Loader
	Source   string
	AgeKeys  []string
	Reporter *report.Client
	Log      zerolog.Logger
	// PreInstall is a script from [ReadScript] to run before a new machine is installed, or nil.
	PreInstall []byte
	// NetworkFleet is the copy of the fleet that media made with --embed=network carry, or nil.
	NetworkFleet *rules.Fleet
	// CA is the contents of --ca, with which the installed system checks watch's certificate.
	CA []byte
	// After is the value of --after: auto, reboot, poweroff or stay.
	After string
	// Show is given each new plan. An error from it ends [Agent.Once] with nothing written.
	Show func(*install.Plan) error
	// Notice is given what a person at the machine has to know.
	Notice func(text string)

	machine       machine
	facts         *inspect.Facts // the latest, if any
	lastNotice    string
	scriptSkipped string // why PreInstall last did not run

	network              *livenet.Switcher
	triedEmbeddedNetwork bool
	lastWarning          string
}

// machine holds the operations that tests replace, because they need real hardware or time.
type machine struct {
	inspect      func(context.Context, inspect.Options) (*inspect.Facts, error)
	run          func(context.Context, *install.Plan, install.Options) (install.Result, error)
	sleep        func(context.Context, time.Duration) error
	fleetTimeout time.Duration
	script       func() (*exec.Cmd, error)
}

// New returns the agent a, ready to act on this machine.
func New(a Agent) *Agent {
	a.machine = machine{inspect.Machine, install.Execute, clock.Sleep, fleetTimeout, a.Host.scriptCommand}
	a.Host.Log = a.Log
	a.network = &livenet.Switcher{Host: &a.Host.Host, ListenForLLDP: a.listenForLLDP}
	return &a
}

// Once makes a plan and executes it.
func (a *Agent) Once(ctx context.Context) (install.Result, error) {
	plan, err := a.plan(ctx)
	if err != nil {
		a.Reporter.Fail(err)
		return install.Result{}, err
	}
	a.Reporter.Plan(plan, explain.Text(plan, false))
	if err := a.Show(plan); err != nil {
		return install.Result{}, err
	}
	return a.execute(ctx, plan)
}

func (a *Agent) plan(ctx context.Context) (*install.Plan, error) {
	// A renderer caches files, and a fleet's folder can change between two plans.
	renderer, err := render.New(render.Options{AgeKeys: a.AgeKeys})
	if err != nil {
		return nil, err
	}
	facts, err := a.inspectAndReport(ctx, inspect.Options{})
	if err != nil {
		return nil, err
	}
	fleet := a.loadOverEitherNetwork(ctx, facts)
	if facts, err = a.inspectFor(ctx, fleet, facts); err != nil {
		return nil, err
	}
	// An interrupted fetch must not be mistaken for an unreachable fleet.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	plan := install.NewPlan(fleet, renderer, facts)
	if ran, err := a.preInstall(ctx, plan); err != nil {
		return nil, err
	} else if ran { // the hardware may have changed
		return a.plan(ctx)
	}
	return plan, nil
}

// inspectFor inspects again if the fleet needs facts that take time to collect.
func (a *Agent) inspectFor(ctx context.Context, fleet *rules.Fleet, quick *inspect.Facts) (*inspect.Facts, error) {
	if slow := (inspect.Options{Links: fleet.NeedsLinks(), LLDP: fleet.NeedsLLDP()}); slow.Links || slow.LLDP {
		return a.inspectAndReport(ctx, slow)
	}
	return quick, nil
}

func (a *Agent) inspectAndReport(ctx context.Context, options inspect.Options) (*inspect.Facts, error) {
	facts, err := a.inspect(ctx, options)
	if err == nil {
		a.facts = facts
		a.Reporter.Facts(facts)
	}
	return facts, err
}

// inspectQuickly is for looking at the disks again. It does not wait for links or LLDP.
func (a *Agent) inspectQuickly(ctx context.Context) (*inspect.Facts, error) {
	return a.inspect(ctx, inspect.Options{})
}

func (a *Agent) inspect(ctx context.Context, options inspect.Options) (*inspect.Facts, error) {
	if a.Host.Root != "/" {
		options.HostRoot = a.Host.Root
	}
	options.Waiting = func(what string) {
		if a.lastNotice == "" { // else each poll would scroll the notice away
			a.Log.Info().Msgf("waiting for %s", what)
		}
	}
	return a.machine.inspect(ctx, options)
}

// load fetches the fleet. It has a time limit if the machine would be kept without a fleet.
func (a *Agent) load(ctx context.Context, facts *inspect.Facts) *rules.Fleet {
	timeout := errors.New("there was no answer within one minute, which is the limit for an installed machine")
	if rules.Unreachable(source.Redact(a.Source), timeout).Decide(facts).Action == rules.Keep {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, a.machine.fleetTimeout, timeout)
		defer cancel()
	}
	return a.Fetcher.Load(ctx, a.Source)
}

func (a *Agent) execute(ctx context.Context, plan *install.Plan) (result install.Result, err error) {
	if plan.Action == rules.Install {
		fleet := plan.Decision.Fleet
		a.Log.Info().Str("fleet", fleet.Name).Str("commit", fleet.Commit).Str("disk", plan.InstallDisk.Name).Msg("installing")
	}
	// An installed system that is already running does not need BootNext.
	if result.Plan = plan; plan.Action != rules.Keep || a.Host.Live() {
		result, err = a.machine.run(ctx, a.withConfirmation(plan), a.options())
		a.recordErasures(result.Erasures)
		if err != nil {
			a.Reporter.Fail(err)
			return result, err
		}
	}
	if plan.Action == rules.Install {
		a.Log.Info().Str("hostname", plan.Hostname).Str("disk", plan.InstallDisk.Name).Msg("installed")
	}
	if plan.Action != rules.Keep {
		a.reportDisks(ctx)
	}
	a.Reporter.Done()
	return result, nil
}

// recordErasures gives the console and watch the only record of a retirement.
func (a *Agent) recordErasures(erasures []install.Erasure) {
	if len(erasures) == 0 {
		return
	}
	text := "piezo: the record of retiring this machine\n"
	for _, erasure := range erasures {
		text += "  " + strings.Map(printable, erasure.String()) + "\n"
	}
	a.Notice(text)
	a.Reporter.Erasures(erasures)
}

// reportDisks reports the disks as they are now, so that watch's facts have the new stamp.
func (a *Agent) reportDisks(ctx context.Context) {
	if a.Reporter == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	now, err := a.inspectQuickly(ctx)
	if err != nil {
		a.Log.Warn().Msgf("cannot inspect the machine again, so piezo watch keeps the earlier facts: %v", err)
		return
	}
	// The earlier facts may have links and LLDP neighbors, which take long to find.
	facts := *a.facts
	facts.Disks = now.Disks
	a.Reporter.Facts(&facts)
}

// ending returns reboot, poweroff or stay, or "" to leave the choice to the fleet.
func (a *Agent) ending(action rules.Action) string {
	switch {
	case a.After == "reboot" && action == rules.Retire:
		return "poweroff" // it would only return to the live system, and erase again
	case a.After != "auto":
		return a.After
	case a.Host.Live():
		return ""
	}
	return "stay"
}

// Finish reboots or powers off, as [install.Result.After] does. If a kept machine's
// disk cannot be started, it says so and leaves the machine as it is.
func (a *Agent) Finish(ctx context.Context, result install.Result) {
	if a.After == "auto" && !a.Host.Live() {
		return
	}
	a.Reporter.Fail(result.Stuck)
	a.Reporter.Close()
	if err := a.Reporter.Err(); err != nil {
		a.Log.Warn().Msgf("the last report to piezo watch did not arrive: %v", err)
	}
	switch err := result.After(ctx, a.options(), a.ending(result.Plan.Action)); {
	case err == nil:
	case result.Plan.Action == rules.Retire:
		a.notify("this machine is retired, but must be powered off manually", err)
	default:
		a.notify("this machine is installed, but must be started manually", err)
	}
}

func (a *Agent) options() install.Options {
	var lastStage string
	var lastTenth int
	return install.Options{
		HostRoot:  a.Host.Root,
		Client:    a.Fetcher.Client(),
		Log:       a.Log,
		Inspect:   a.inspectQuickly,
		Preflight: a.preflight,
		Progress: func(stage string, percent int) {
			a.Reporter.Progress(stage, percent)
			if stage != lastStage || percent/10 > lastTenth {
				lastStage, lastTenth = stage, percent/10
				a.Log.Info().Msgf("%s %d%%", stage, percent)
			}
		},
	}
}
