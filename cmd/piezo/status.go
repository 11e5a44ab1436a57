package main

import (
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"example.com/piezo/internal/fleet/diff"
	"example.com/piezo/internal/fleet/status"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/internal/rack/watch"
	"example.com/piezo/render"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show which machines are installed, and which differ from the fleet",
		Long: `List every row of machines.csv and every recorded machine, with its state:

  unseen     a row without facts
  pending    it would be installed
  current    installed with the config that it would get today
  drifted    installed with another config
  installed  installed, but its stamp does not say with which config
  reinstall  it is reinstalled at its next boot of the live system
  retire     it is erased at its next boot of the live system
  retired    it has been erased
  refused    installing, reinstalling or retiring it is refused

No machine is contacted. The facts come from facts/ and from --reports, and
the newer record of a machine is used.`,
		Example: `  piezo status
  piezo status --reports piezo-watch -o csv`,
	}
	var src sourceFlags
	src.flags(cmd)
	reports := cmd.Flags().String("reports", "", "also use the reports in this `folder`, the --dir of \"piezo watch\"")
	output := outputFlag(cmd, "table", "json", "csv")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		loader, err := a.fetcher(&src)
		if err != nil {
			return err
		}
		defer loader.Close()
		options := status.Options{Side: diff.Side{
			Fleet: loader.Load(cmd.Context(), src.fleet), Renderer: render.NewSealed(), History: history(cmd.Context(), loader, src.fleet),
		}}
		if cmd.Flag("reports").Changed {
			if options.Reports, err = a.readReports(*reports, options.Fleet.Name); err != nil {
				return err
			}
		}
		ctx, stopProgress := a.showProgress(cmd.Context())
		result, err := status.Fleet(ctx, options)
		stopProgress()
		if err != nil {
			return err
		}
		switch output.String() {
		case "json":
			return a.printJSON(result)
		case "csv":
			return result.WriteCSV(a.stdout)
		}
		return a.print(result.Table(time.Now()))
	}
	return cmd
}

// readReports returns the facts in watch's folder, except those from the boot media of another fleet.
func (a *app) readReports(dir, fleet string) (records []status.Record, err error) {
	machines, err := watch.ReadFolder(dir)
	if err != nil {
		return nil, usage("--reports: %v", err)
	}
	for _, m := range machines {
		switch facts, err := m.Facts(); {
		case m.Fleet != "" && m.Fleet != fleet, errors.Is(err, fs.ErrNotExist):
		case err != nil:
			a.log.Warn().Msgf("a report is left out: %v", err)
		default:
			if m.State == watch.Overdue {
				m.State = report.Installed
			}
			records = append(records, status.Record{
				Machine: inventory.Machine{File: filepath.Join(dir, "facts", m.FactsFile), Facts: facts}, Seen: m.Seen, Report: m.Status,
			})
		}
	}
	return records, nil
}
