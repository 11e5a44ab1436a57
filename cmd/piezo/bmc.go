package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/piezo/internal/fleet/draft"
	"example.com/piezo/internal/rack/bmc"
	"example.com/piezo/internal/rack/bmc/redfish"
	"example.com/piezo/internal/source"
	"example.com/piezo/rules"
)

func (a *app) bmcCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bmc",
		Short: "Read facts from BMCs and boot machines, over Redfish",
		Long: `Work on machines through their BMCs. The column bmc of machines.csv has each
BMC's address. A MACHINE is a hostname, serial, UUID or MAC.`,
	}
	cmd.AddCommand(outlivesTerminal(a.bmcFactsCommand()), outlivesTerminal(a.bmcBootCommand()), outlivesTerminal(a.bmcEjectCommand()))
	return cmd
}

// outlivesTerminal lets a command log out after a hangup, and continue when nobody reads its
// output. Ctrl-C ends a "| tee", and the warning that follows must not end the installs.
func outlivesTerminal(cmd *cobra.Command) *cobra.Command {
	body := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		brokenPipes := make(chan os.Signal, 1)
		signal.Notify(brokenPipes, syscall.SIGPIPE)
		defer signal.Stop(brokenPipes)
		if !signal.Ignored(syscall.SIGHUP) { // it is ignored under nohup
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
			defer stop()
			cmd.SetContext(ctx)
		}
		return body(cmd, args)
	}
	return cmd
}

// bmcFlags say where the fleet is and how to log in to its BMCs.
type bmcFlags struct {
	source        sourceFlags
	netrc         string
	insecure, yes bool
}

func (f *bmcFlags) flags(cmd *cobra.Command) {
	f.source.flags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.netrc, "netrc", "", "`file` with the BMCs' user names and passwords, in the format of ~/.netrc")
	flags.BoolVar(&f.insecure, "insecure", false, "allow plain HTTP to BMCs, and do not check their certificates")
	flags.BoolVarP(&f.yes, "yes", "y", false, "answer every question with yes")
}

func (f *bmcFlags) dialer() (*redfish.Dialer, error) {
	d := &redfish.Dialer{Insecure: f.insecure}
	if f.netrc != "" {
		data, err := os.ReadFile(f.netrc) // may be a pipe from a password manager
		if err != nil {
			return nil, usage("--netrc: %v", err)
		}
		if d.Netrc, err = redfish.ParseNetrc(f.netrc, data); err != nil {
			return nil, err
		}
	}
	var err error
	if d.RootCAs, err = source.ReadCA(f.source.options.CA); err != nil {
		return nil, usage("%v", err)
	}
	return d, nil
}

// withRack loads the fleet for a bmc command.
func (a *app) withRack(ctx context.Context, f *bmcFlags, work func(*bmc.Rack, *rules.Fleet) error) error {
	dialer, err := f.dialer()
	if err != nil {
		return err
	}
	fleet, done, err := a.loadFleet(ctx, &f.source)
	if err != nil {
		return err
	}
	defer done()
	options := bmc.Options{Dialer: dialer, Out: a.stdout}
	if !f.yes {
		options.Confirm = func(ctx context.Context, question string) error { return a.ask(ctx, question+"\n") }
	}
	rack, err := bmc.New(ctx, fleet, options)
	if err != nil {
		return err
	}
	return work(rack, fleet)
}

func (a *app) bmcFactsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "facts [MACHINE...]",
		Short: "Record facts from BMCs, before the machines have booted",
		Long: `Write a file in facts/ for each row of machines.csv that has none, so that
"piezo check" can plan it. A row without an id gets the BMC's, after a question.
Naming a machine reads it again. Facts from "piezo inspect" are never replaced.`,
		Example: `  piezo bmc facts --netrc bmc.netrc
  piezo bmc facts --netrc bmc.netrc --insecure --address 192.0.2.101`,
		Args: cobra.ArbitraryArgs,
	}
	var f bmcFlags
	f.flags(cmd)
	address := cmd.Flags().String("address", "", "print the facts of the BMC at this `URL` or host, without a fleet")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if cmd.Flags().Changed("address") {
			if len(names) > 0 {
				return usage("--address reads one BMC without a fleet, so it cannot be combined with machine names")
			}
			return a.printBMCFacts(cmd.Context(), &f, *address)
		}
		return a.withRack(cmd.Context(), &f, func(rack *bmc.Rack, fleet *rules.Fleet) error {
			return rack.RecordFacts(cmd.Context(), names, func(cells map[int]map[string]string) error { return draft.FillRows(fleet.Dir, cells) })
		})
	}
	return cmd
}

func (a *app) printBMCFacts(ctx context.Context, f *bmcFlags, typed string) error {
	address, err := redfish.ParseAddress(typed)
	if err != nil {
		return usage("--address: %v", err)
	}
	dialer, err := f.dialer()
	if err != nil {
		return err
	}
	session, err := dialer.Open(ctx, address)
	if err != nil {
		return err
	}
	defer session.Close()
	facts, warnings, err := session.Facts()
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		a.log.Warn().Msg(warning)
	}
	return a.printJSON(facts)
}

func (a *app) bmcEjectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "eject MACHINE...",
		Short:   "Take the virtual CD out of machines",
		Example: `  piezo bmc eject --netrc bmc.netrc node-1 node-2`,
		Args:    takes("the names of one or more machines", cobra.MinimumNArgs(1)),
	}
	var f bmcFlags
	f.flags(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		return a.withRack(cmd.Context(), &f, func(rack *bmc.Rack, _ *rules.Fleet) error { return rack.Eject(cmd.Context(), names) })
	}
	return cmd
}
