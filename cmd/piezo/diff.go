package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/spf13/cobra"

	"example.com/piezo/internal/fleet/diff"
	"example.com/piezo/internal/pipeline/load"
	"example.com/piezo/internal/source"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff REV",
		Short: "Show what the changes since a git revision do to each machine",
		Long: `Compare each recorded machine's plan at a git revision with its plan in the
working tree. piezo assumes that the machines were installed from that revision.
So a change either reinstalls a machine, or has no effect until its next
reinstall. If a machine's facts have a stamp, the stamp takes precedence over
that assumption. Secrets are never decrypted or shown.

As in git, A..B compares two revisions, and A...B compares B with the commit
where it branched from A. Without B, both forms use the working tree.`,
		Example: `  piezo diff HEAD
  piezo diff origin/main -o markdown
  piezo diff origin/main...HEAD
  piezo diff v12 --exit-code`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("diff takes one git revision, such as HEAD or origin/main")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var src sourceFlags
	src.flags(cmd)
	cmd.Flag("fleet").Usage = "the fleet's `folder`, in a git working tree"
	output := outputFlag(cmd, "text", "json", "markdown")
	exitCode := cmd.Flags().Bool("exit-code", false, "exit with code 1 if the changes affect any machine")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, revision := cmd.Context(), args[0]
		fetcher, err := a.fetcher(&src)
		if err != nil {
			return err
		}
		defer fetcher.Close()

		from, to, err := source.SplitRange(src.fleet, revision)
		if err != nil {
			return err
		}
		before := diff.Side{Renderer: render.NewSealed(), History: history(ctx, fetcher, src.fleet)}
		after := diff.Side{Renderer: render.NewSealed()}
		if before.Fleet, err = fetcher.LoadAt(ctx, src.fleet, from); errors.Is(err, fs.ErrNotExist) {
			before.Fleet = rules.Unreachable(src.fleet, errors.New("the fleet's folder does not exist at that revision; if it was moved, compare the move separately from other changes"))
		} else if err != nil {
			return err
		}
		if to == "" {
			after.Fleet = fetcher.Load(ctx, src.fleet)
		} else if after.Fleet, err = fetcher.LoadAt(ctx, src.fleet, to); errors.Is(err, fs.ErrNotExist) {
			return usage("the fleet's folder does not exist at the revision %q", to)
		} else if err != nil {
			return err
		}
		ctx, stopProgress := a.showProgress(ctx)
		report, invalid := diff.Fleets(ctx, revision, before, after)
		stopProgress()
		if report == nil {
			return invalid
		}

		switch output.String() {
		case "json":
			err = a.printJSON(report)
		case "markdown":
			err = a.print(report.Markdown())
		default:
			err = a.print(report.Text())
		}
		if err = cmp.Or(err, invalid); err == nil && *exitCode && len(report.Groups) > 0 {
			return exit(1)
		}
		return err
	}
	return cmd
}

func history(ctx context.Context, loader *load.Loader, fleet string) *diff.History {
	return &diff.History{LoadAt: func(commit string) (*rules.Fleet, error) { return loader.LoadAt(ctx, fleet, commit) }}
}
