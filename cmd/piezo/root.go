package main

import (
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/piezo/internal/text/problem"
)

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "piezo",
		Short: "Install CoreOS on bare metal from rules kept in git",
		Long: `piezo inspects a machine's hardware, finds the matching rules in a git
repository (the "fleet"), and installs CoreOS with an Ignition config made for
that machine. If it cannot do so safely, it writes nothing and explains why.

Exit codes:
  0  done, or already installed    3  unknown machine, or no rule matches
  1  failed, nothing written       4  refused as unsafe or ambiguous
  2  wrong usage or invalid fleet  5  failed after writing began`,
		Example: `  piezo init
  piezo inspect -o json > facts/node1.json
  piezo plan --facts facts/node1.json
  piezo check`,
		Version:       currentVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	showPlainSwitches(root)
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.AddCommand(
		readOnly(a.inspectCommand()), a.schemaCommand(), readOnly(a.planCommand()), a.renderCommand(), readOnly(a.checkCommand()), readOnly(a.diffCommand()), readOnly(a.statusCommand()),
		a.initCommand(), a.importCommand(), a.watchCommand(), a.bmcCommand(), a.rehearseCommand(), a.installCommand(), a.liveCommand(), a.versionCommand(),
	)
	root.InitDefaultCompletionCmd()

	level := choiceFlag(root, root.PersistentFlags(), "log-level", "", "lowest `level` to log", "info", "debug", "warn", "error")
	format := choiceFlag(root, root.PersistentFlags(), "log-format", "", "`format` of logs", "text", "json")
	onStart(root, func() {
		a.started = true
		a.log = a.logger(level.String(), format.String())
	})
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = func(_ *cobra.Command, args []string) error {
			if cmd, rest, _ := root.Find(args); len(rest) > 0 {
				return requireSubcommand(cmd, rest)
			}
			return nil
		}
	}
	return root
}

// showPlainSwitches makes the help show --all instead of --all[=true|false].
func showPlainSwitches(root *cobra.Command) {
	printUsage := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.Value.Type() == "bool" {
				flag.Value = struct{ pflag.Value }{flag.Value} // hides the method by which pflag knows a switch
			}
		})
		return printUsage(cmd)
	})
}

// onStart makes each command call start once its arguments and flags are accepted.
// Any error before that is a usage error.
func onStart(cmd *cobra.Command, start func()) {
	for _, sub := range cmd.Commands() {
		onStart(sub, start)
	}
	body := cmd.RunE
	if body == nil {
		// By default, cobra prints the help and exits 0 when the subcommand is missing.
		cmd.Args, body = cobra.ArbitraryArgs, requireSubcommand
		cmd.FParseErrWhitelist.UnknownFlags = true
	}
	if cmd.Args == nil {
		cmd.Args = noArguments
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		start()
		return body(cmd, args)
	}
}

func noArguments(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case cmd.Flag("machine") != nil:
		return usage("%s takes no arguments; to choose a machine, write --machine %s or --facts FILE", cmd.Name(), args[0])
	}
	return usage("%s takes no arguments, but %q was given", cmd.Name(), args[0])
}

// takes replaces cobra's error, which only counts the arguments, with one that says what they are.
func takes(what string, check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return usage("%s takes %s", cmd.Name(), what)
		}
		return nil
	}
}

func requireSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		cmd.PrintErr(cmd.UsageString())
		return exit(problem.Invalid)
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	return usage("%s has no command %q; %s", cmd.CommandPath(), args[0], problem.Suggest(args[0], names))
}

func (a *app) logger(level, format string) zerolog.Logger {
	least, _ := zerolog.ParseLevel(level) // the flag takes only known levels
	out := zerolog.SyncWriter(a.stderr)
	if format == "json" {
		return zerolog.New(out).Level(least).With().Timestamp().Logger()
	}
	return zerolog.New(zerolog.ConsoleWriter{Out: out, NoColor: true, PartsExclude: []string{zerolog.TimestampFieldName}}).Level(least)
}
