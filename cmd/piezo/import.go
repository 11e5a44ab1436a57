package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"example.com/piezo/internal/fleet/draft"
	"example.com/piezo/internal/fleet/importer"
	"example.com/piezo/internal/source"
	"example.com/piezo/internal/text/problem"
)

func (a *app) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Import another tool's inventory or an Ignition config",
		Long: `Add rules and rows to the fleet from agent-config.yaml, install-config.yaml,
BareMetalHosts with their Secrets, ClusterInstances, SiteConfigs, NMStateConfigs,
a Matchbox data folder, or Ironic nodes, ports and root device hints.
Nothing is overwritten. Each setting that cannot be imported gets a warning.

An Ignition config is printed as Butane, and a pool's rendered MachineConfig is
printed without its contents. The file "-" is standard input.`,
		Example: `  piezo import agent-config.yaml
  piezo import --fleet dc1 /var/lib/matchbox
  piezo import worker.ign`,
		Args: takes("one or more files", cobra.MinimumNArgs(1)),
	}
	dir := cmd.Flags().String("fleet", ".", "the fleet's `folder`; a new fleet is created if the folder has none")
	cmd.RunE = func(_ *cobra.Command, files []string) error {
		result := importer.Read(files, a.stdin, *dir)
		if result.Text != nil || result.Problems.Fatal() {
			if err := a.reportDraft(result.Problems); err != nil {
				return err
			}
			return a.print(string(result.Text))
		}
		if source.Remote(*dir) || strings.Contains(*dir, "://") {
			return usage("import writes to a folder, not a URL; clone the fleet and pass its folder to --fleet")
		}
		hasRows := func() bool { return draft.Find(*dir, "machines.csv") != "" }
		isNew, hadRows := draft.FindFleet(*dir) == "", hasRows()
		if isNew {
			result.Files = append(result.Files, result.FleetFile(draft.FleetName(*dir)))
		}
		written := result.Write(*dir)
		if !isNew && !hadRows && hasRows() {
			result.Problems.Add(problem.Advice, problem.Pos{}, "the fleet now has machines.csv, so it refuses machines without a row unless fleet.yaml says unlisted: allow")
		}
		if err := a.reportDraft(result.Problems); err != nil {
			return err
		}
		return a.printWritten(*dir, written)
	}
	return cmd
}

// reportDraft prints warnings, or returns only the errors if there are any.
func (a *app) reportDraft(problems problem.List) error {
	if problems.Fatal() || len(problems) == 0 {
		return problems.Errors().Sorted().Err()
	}
	_, err := fmt.Fprintln(a.stderr, draft.Grouped(problems.Sorted()))
	return err
}

func (a *app) printWritten(dir string, written []string) error {
	if len(written) == 0 {
		return a.print("nothing to write: the fleet already contains all of this\n")
	}
	var text strings.Builder
	for _, path := range written {
		text.WriteString("wrote " + filepath.Join(dir, path) + "\n")
	}
	return a.print(text.String())
}
