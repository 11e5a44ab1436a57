package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"example.com/piezo/install"
	"example.com/piezo/internal/agent"
	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/pipeline/load"
	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/internal/source"
)

type installFlags struct {
	agentFlags
	host                        agent.Host
	dryRun, yes, wait, consoles bool
	flagsFrom                   string
	embeddedNetwork             string // a folder
	mediaFleet                  string // --fleet, before the kernel argument overrides it
	output, after               *choice
}

func (a *app) installCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Plan this machine, then install it",
		Long: `Plan this machine, then install it. Nothing is written if this fleet has already
installed the machine, or if the plan is refused.

On a live system, piezo installs without asking, and then does what the fleet's
install.after says. On any other system it asks first, unless you give --yes,
and it reboots only if you give --after.

The kernel argument piezo.fleet= is the default for --fleet. With --wait, which
is how boot media run this command, the kernel argument overrides --fleet.`,
		Example: `  piezo install --dry-run
  piezo install --fleet https://git.example.com/fleet.git#main
  piezo install --wait --after poweroff`,
	}
	f := &installFlags{output: outputFlag(cmd, "table", "json")}
	f.flags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.dryRun, "dry-run", false, "only show the plan, as \"piezo plan\" does")
	flags.BoolVarP(&f.yes, "yes", "y", false, "install without asking, even if this is not a live system")
	flags.BoolVar(&f.wait, "wait", false, "if the plan is refused, wait for the fleet or the hardware to change and try again")
	flags.BoolVar(&f.consoles, "consoles", false, "also write the output to every console")
	flags.StringVar(&f.host.Root, "host-root", "/", "in a container, the `folder` where the host's / is mounted")
	flags.StringVar(&f.flagsFrom, "flags-from", "", "read more flags from this `file`, with one --name=value on each line")
	flags.StringVar(&f.embeddedNetwork, "embedded-network", "", "the `folder` where boot media carry a copy of the fleet for its network")
	_ = flags.MarkHidden("embedded-network")
	f.after = choiceFlag(cmd, flags, "after", "", "`action` after the install", "auto", "reboot", "poweroff", "stay")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if text := err.Error(); strings.HasSuffix(text, " --facts") || strings.HasSuffix(text, " --root") {
			return fmt.Errorf(`%w; install acts only on this machine, so use "piezo plan" for a recorded one`, err)
		}
		return err
	})
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := a.completeInstallFlags(cmd, f); err != nil {
			return err
		}
		if !f.dryRun {
			return a.install(cmd.Context(), f)
		}
		plan, err := a.plan(cmd.Context(), &planFlags{source: f.sourceFlags, machine: &machineFlags{}}, sealed(*f.ageKeys))
		if err != nil {
			return err
		}
		return a.printPlan(plan, f.output.String(), false)
	}
	return cmd
}

// completeInstallFlags adds the flags from --flags-from and from the kernel command line.
func (a *app) completeInstallFlags(cmd *cobra.Command, f *installFlags) (err error) {
	if f.flagsFrom != "" {
		if err := readFlags(cmd, f.flagsFrom); err != nil {
			return err
		}
	}
	if f.host.Root, err = filepath.Abs(cmp.Or(f.host.Root, "/")); err != nil {
		return err
	}
	from, err := f.host.Fleet()
	if errors.Is(err, os.ErrNotExist) {
		return usage("there is no running Linux system at %s; mount the host's / there, including its submounts (-v /:/host:rslave)", f.host.Root)
	}
	if f.consoles {
		a.stdout, a.stderr = io.MultiWriter(f.host, a.stdout), io.MultiWriter(f.host, a.stderr)
		a.log = a.logger(cmd.Flag("log-level").Value.String(), cmd.Flag("log-format").Value.String())
	}
	if f.mediaFleet = f.fleet; from != "" && (f.wait || !cmd.Flag("fleet").Changed) {
		f.fleet = from
		a.log.Info().Msgf("the kernel argument piezo.fleet names the fleet %s", source.Redact(from))
	}
	if f.wait && !f.yes && !f.dryRun && !f.host.Live() {
		return usage("this is not a live system, and with --wait any later commit could overwrite it; add --yes if you want that")
	}
	return err
}

func (a *app) install(ctx context.Context, f *installFlags) error {
	script, err := agent.ReadScript(f.preInstall)
	if err != nil {
		return err
	}
	if script != nil && !f.yes && !f.host.Live() {
		return usage("this is not a live system, and the --pre-install script runs before there is a plan to confirm; add --yes if you want that")
	}
	fetcher, token, err := a.openAgent(&f.agentFlags)
	if err != nil {
		return err
	}
	defer fetcher.Close()
	ca, _ := os.ReadFile(f.options.CA) // openAgent has checked it; there is none without --ca
	reporter := report.NewClient(f.watch, token, fetcher.Client())
	defer reporter.Close()
	worker := agent.New(agent.Agent{
		Host: f.host, Fetcher: fetcher, Source: f.fleet, AgeKeys: *f.ageKeys, Reporter: reporter, Log: a.log, PreInstall: script,
		CA: ca, After: f.after.String(),
		Show:   func(plan *install.Plan) error { return a.showAndAsk(ctx, f, plan) },
		Notice: func(text string) { _, _ = fmt.Fprintf(a.stderr, "\n%s\n", text) },
	})
	if f.embeddedNetwork != "" {
		embedded, err := load.New(source.Options{Embedded: f.embeddedNetwork})
		if err != nil {
			return err
		}
		defer embedded.Close()
		worker.NetworkFleet = embedded.Load(ctx, f.mediaFleet)
	}
	do := worker.Once
	if f.wait {
		a.log.Info().Msgf("piezo %s", currentVersion())
		do = worker.Wait
	}
	result, err := do(ctx)
	if err != nil {
		return err
	}
	worker.Finish(ctx, result)
	return nil
}

func (a *app) showAndAsk(ctx context.Context, f *installFlags, plan *install.Plan) error {
	if f.wait && f.output.String() != "json" {
		// Unlike printPlan, do not repeat the problems on stderr: the notice that follows lists them.
		return a.print("\n" + explain.Text(plan, false))
	}
	if err := a.printPlan(plan, f.output.String(), false); err != nil {
		return err
	}
	if len(plan.Writes) == 0 || f.yes || f.host.Live() {
		return nil
	}
	question := "\nThis is not a live system. piezo is about to change these disks:\n"
	for _, effect := range plan.Effects {
		question += fmt.Sprintf("  %s: %s\n", effect.Disk, effect.Text)
	}
	return a.ask(ctx, question)
}
