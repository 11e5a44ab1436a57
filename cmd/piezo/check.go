package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/piezo/internal/fleet/check"
	"example.com/piezo/render"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the fleet and plan every machine",
		Long: `Validate the fleet, plan and render every machine in facts/, and look for
conflicts between machines, such as duplicate addresses. A row of machines.csv
that has no facts file is planned on its sample, if fleet.yaml sets "samples".

The exit code is that of the most serious error: 2, then 4, then 3. Warnings
do not change the exit code.`,
		Example: `  piezo check
  piezo check --fleet examples/racks -o json
  piezo check -o github`,
	}
	var src sourceFlags
	src.flags(cmd)
	ageKeys := ageKeyFlag(cmd)
	output := outputFlag(cmd, "table", "json", "github")
	all := cmd.Flags().Bool("all", false, "list every machine and problem, even in a large fleet")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		renderer, err := render.New(sealed(*ageKeys))
		if err != nil {
			return err
		}
		fleet, done, err := a.loadFleet(cmd.Context(), &src)
		if err != nil {
			return err
		}
		defer done()
		ctx, stopProgress := a.showProgress(cmd.Context())
		report, err := check.Fleet(ctx, fleet, renderer)
		stopProgress()
		if err != nil {
			return err
		}

		switch output.String() {
		case "json":
			err = a.printJSON(report)
		case "github":
			err = a.print(report.Annotations(workspacePath(fleet.Dir)))
		default:
			err = a.print(report.Table(*all))
		}
		if err != nil {
			return err
		}
		if report.ExitCode != 0 && output.String() != "github" && a.redirected() {
			_, _ = fmt.Fprintln(a.stderr, report.Errors())
		}
		return exit(report.ExitCode)
	}
	return cmd
}

// workspacePath returns dir relative to the top of the checkout, as GitHub annotations need it.
func workspacePath(dir string) string {
	top, _ := filepath.Abs(cmp.Or(os.Getenv("GITHUB_WORKSPACE"), "."))
	dir, _ = filepath.Abs(dir)
	if folder, err := filepath.Rel(top, dir); err == nil && filepath.IsLocal(folder) {
		return filepath.ToSlash(folder)
	}
	return ""
}
