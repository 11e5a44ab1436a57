package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/piezo/internal/fleet/check"
	"example.com/piezo/internal/fleet/starter"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

func (a *app) initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Create a new fleet",
		Long: `Create a small, commented fleet and a CI workflow in DIR or the current folder.
With --facts, also propose a rule for each kind of machine and a row in
machines.csv for each machine. Existing files are never overwritten, and the
proposed rules install only to empty disks.

If DIR is inside a git repository, the workflow is written to the top of that
repository, because CI does not look for it anywhere else.`,
		Example: `  piezo init
  piezo init dc1 --ci gitlab --ssh-key ~/.ssh/id_ed25519.pub
  piezo init dc1 --facts node-1.json node-2.json`,
		Args: cobra.ArbitraryArgs,
	}
	var options starter.Options
	cmd.Flags().StringArrayVar(&options.Facts, "facts", nil, "facts `file` from \"piezo inspect\"; more files may follow")
	cmd.Flags().StringVar(&options.Name, "name", "", "the fleet's `name`, which is written to each installed disk (default: the folder's name)")
	cmd.Flags().StringArrayVar(&options.KeyFiles, "ssh-key", nil, "`file` with SSH public keys for the user core; repeatable")
	ci := choiceFlag(cmd, cmd.Flags(), "ci", "", "the CI `system` to write a workflow for", starter.AutoCI, starter.GitHub, starter.GitLab, starter.NoCI)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir := ""
		for _, arg := range args {
			info, err := os.Stat(arg)
			switch isFile := err == nil && !info.IsDir() || err != nil && filepath.Ext(arg) == ".json"; {
			case isFile && options.Facts != nil:
				options.Facts = append(options.Facts, arg)
			case isFile:
				return usage("%s is not a folder; if it is a facts file, put --facts before it", arg)
			case dir != "":
				return usage("init takes one folder, but both %s and %s were given", dir, arg)
			default:
				dir = arg
			}
		}
		options.Dir, options.CI = cmp.Or(dir, "."), ci.String()
		return a.initFleet(cmd.Context(), options)
	}
	return cmd
}

func (a *app) initFleet(ctx context.Context, options starter.Options) error {
	fleet, err := starter.New(options)
	if err != nil {
		return err
	}
	written := fleet.Write(options.Dir)
	if err := a.reportDraft(fleet.Problems); err != nil {
		return err
	}
	if err := a.printWritten(options.Dir, written); err != nil {
		return err
	}
	text := fleet.NextSteps
	if options.Facts != nil {
		report, err := check.Fleet(ctx, rules.Load(rules.Checkout{Dir: options.Dir, Source: options.Dir}, nil), render.NewSealed())
		if err != nil {
			return err
		}
		text = "\n" + report.Table(false) + text
	}
	return a.print(text)
}
