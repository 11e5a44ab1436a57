package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what would happen to a machine, and why",
		Long: `Show what would happen to a machine: which rules apply, why the other rules do
not match, and why each disk is used or not. Nothing is written. If an install
would be refused, plan exits with the same code as the install.`,
		Example: `  piezo plan
  piezo plan --facts facts/node1.json
  piezo plan --machine node1
  piezo plan --fleet https://git.example.com/fleet.git#main -o json`,
	}
	planner := addPlanFlags(cmd)
	output := outputFlag(cmd, "table", "json")
	all := cmd.Flags().Bool("all", false, "list every rule that does not match, even if there are many")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		plan, err := a.plan(cmd.Context(), planner, sealed(*planner.ageKeys))
		if problems := problem.From(err); output.String() == "json" && problems.ExitCode() > int(problem.Failed) {
			plan, err = refusedPlan(problems), nil
		}
		if err != nil {
			return err
		}
		return a.printPlan(plan, output.String(), *all)
	}
	return cmd
}

// planFlags select the fleet, the machine and the keys for a plan.
type planFlags struct {
	source  sourceFlags
	machine *machineFlags
	name    string // of a machine in the fleet
	ageKeys *[]string
}

func addPlanFlags(cmd *cobra.Command) *planFlags {
	p := &planFlags{machine: addMachineFlags(cmd), ageKeys: ageKeyFlag(cmd)}
	p.source.flags(cmd)
	cmd.Flags().StringVar(&p.name, "machine", "", "use the machine of the fleet with this `name`: a hostname, serial, UUID or MAC address")
	cmd.MarkFlagsMutuallyExclusive("machine", "facts", "root")
	return p
}

func ageKeyFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("age-key", nil, "decrypt the fleet's secrets with the key in this `file`; repeatable")
}

// sealed returns the options for commands that never show secrets. They need no key, but test any that is given.
func sealed(ageKeys []string) render.Options {
	return render.Options{AgeKeys: ageKeys, Sealed: len(ageKeys) == 0}
}

func (a *app) plan(ctx context.Context, flags *planFlags, options render.Options) (*install.Plan, error) {
	renderer, err := render.New(options)
	if err != nil {
		return nil, err
	}
	fleet, done, err := a.loadFleet(ctx, &flags.source)
	if err != nil {
		return nil, err
	}
	defer done()
	facts, err := flags.facts(ctx, fleet)
	if err != nil {
		return nil, err
	}
	return install.NewPlan(fleet, renderer, facts), nil
}

func (p *planFlags) facts(ctx context.Context, fleet *rules.Fleet) (*inspect.Facts, error) {
	if p.name != "" {
		m, err := inventory.Find(ctx, fleet, p.name)
		if err == nil && m.Facts == nil {
			err = cmp.Or(m.Problems.Err(), error(problem.New(problem.Invalid, m.Row.Pos,
				`no file in facts/ belongs to this row; record the machine, or set "samples" in fleet.yaml`)))
		}
		return m.Facts, err
	}
	facts, err := p.machine.read(ctx, inspect.Options{LLDP: fleet.NeedsLLDP(), Links: fleet.NeedsLinks()})
	if err == nil && p.machine.facts != "" {
		facts = inventory.AtNextBoot(facts)
	}
	return facts, err
}

// refusedPlan is the JSON output when the machine is not found, or its facts or a key cannot be read.
func refusedPlan(problems problem.List) *install.Plan {
	return &install.Plan{
		Version: 1, Action: rules.Refuse, Problems: problems,
		Rules: []string{}, Disks: map[string][]inspect.Disk{}, NICs: map[string][]inspect.NIC{},
	}
}

// printPlan shows a plan, and returns its exit code if that is not 0.
func (a *app) printPlan(plan *install.Plan, format string, all bool) error {
	var err error
	if format == "json" {
		err = a.printJSON(struct {
			*install.Plan
			ConfigDigest string `json:"config_digest,omitempty"`
		}{plan, plan.ConfigDigest()})
	} else {
		err = a.print(explain.Text(plan, all))
	}
	if err != nil || !plan.Problems.Fatal() {
		return err
	}
	if a.redirected() {
		_, _ = fmt.Fprintln(a.stderr, plan.Problems)
	}
	return exit(plan.Problems.ExitCode())
}

// redirected reports whether stdout and stderr go to different places. Errors are
// then repeated on stderr, so that the user sees why the command failed.
func (a *app) redirected() bool {
	stat := func(w io.Writer) os.FileInfo {
		file, _ := w.(*os.File)
		info, _ := file.Stat()
		return info
	}
	return !os.SameFile(stat(a.stdout), stat(a.stderr))
}
