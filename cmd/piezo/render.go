package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/piezo/internal/fleet/outdir"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

func (a *app) renderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print a machine's Ignition config",
		Long: `Print the Ignition config that a machine would be installed with. The config
contains the fleet's secrets, decrypted. If the machine would be refused, render
prints the errors instead. It needs real facts, and refuses a sample or facts
from a BMC.`,
		Example: `  piezo render --facts facts/node1.json
  piezo render --machine node1 --age-key key.txt --out node1`,
	}
	planner := addPlanFlags(cmd)
	out := cmd.Flags().String("out", "", "write config.ign, network/ and manifests/ to this `folder`")
	_ = cmd.MarkFlagDirname("out")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flag("out").Changed && *out == "" {
			return usage("--out is empty; give it a folder, or leave it out to print the config")
		}
		plan, err := a.plan(cmd.Context(), planner, render.Options{AgeKeys: *planner.ageKeys})
		if err != nil {
			return err
		}
		if facts := plan.Decision.Facts; facts.Assumed() {
			return problem.New(problem.Unsafe, plan.Decision.Row, "the facts of this machine are assumed (source: %s), so its config could name disks and ports "+
				`that it does not have; record it with "piezo inspect -o json"`, facts.Source)
		}
		// On an installed machine, errors become warnings so that it still boots.
		// Here they are errors again, because the config could not be installed.
		// A machine that would be installed only has warnings about other machines' rows.
		problems := slices.Clone(plan.Problems)
		for i, one := range problems {
			problems[i].Warning = one.Kind == problem.Advice || plan.Action == rules.Install
		}
		if err := problems.Err(); err != nil {
			return err
		}
		for _, one := range plan.Problems {
			_, _ = fmt.Fprintln(a.stderr, one)
		}
		if plan.Retire != nil {
			return problem.New(problem.Unsafe, plan.Retire.Pos, "this rule retires the machine, so it has no config")
		}
		if plan.Config == nil {
			return errors.New(`the fleet has no config for this machine; run "piezo plan" to see why`)
		}
		if *out != "" {
			return a.writeConfig(*out, plan.Config)
		}
		if len(plan.Config.Network) > 0 {
			a.log.Info().Msg("the NetworkManager keyfiles are not part of the Ignition config; use --out to write them too")
		}
		return a.print(strings.TrimSpace(string(plan.Config.Ignition)) + "\n")
	}
	return cmd
}

func (a *app) writeConfig(dir string, config *render.Config) error {
	files := map[string][]byte{"config.ign": config.Ignition}
	for _, file := range config.Network {
		files["network/"+file.Name] = file.Data
	}
	for _, file := range config.Manifests {
		files["manifests/"+file.Name] = file.Data
	}
	edited, err := outdir.Write(dir, files)
	if err != nil {
		return fmt.Errorf("cannot write to %s: %w", dir, err)
	}
	for _, one := range config.ManifestWarnings {
		_, _ = fmt.Fprintln(a.stderr, one)
	}
	for _, name := range edited {
		a.log.Warn().Str("file", name).Msg("this file is no longer rendered, but it was not deleted because it has been edited")
	}
	return nil
}
