package main

import (
	"os"

	"github.com/spf13/cobra"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/explain"
)

func (a *app) inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect",
		Short: "Print the facts that rules can match",
		Long: `Print a machine's facts: identity, firmware, processors, memory, disks, network
ports and PCI devices. Run it as root, which is needed to read serial numbers
and stamps. The table is a summary; the JSON and YAML output have every fact.
This command never writes to a disk.`,
		Example: `  piezo inspect
  piezo inspect --lldp -o json > facts/node1.json
  piezo inspect --facts facts/node1.json -o yaml`,
	}
	options := inspect.Options{Waiting: func(what string) { a.log.Info().Msg("waiting for " + what) }}
	machine, output := addMachineFlags(cmd), outputFlag(cmd, "table", "json", "yaml")
	cmd.Flags().BoolVar(&options.Links, "links", false, "on a live system, first bring up the network ports and wait for their links")
	cmd.Flags().BoolVar(&options.LLDP, "lldp", false, "like --links, and also wait up to 35 seconds for LLDP packets from the switches")
	for _, flag := range []string{"links", "lldp"} {
		cmd.MarkFlagsMutuallyExclusive(flag, "facts", "root")
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		facts, err := machine.read(cmd.Context(), options)
		if err != nil {
			return err
		}
		if *machine == (machineFlags{}) && os.Geteuid() != 0 {
			a.log.Warn().Msg("serials and stamps are missing; run piezo as root to read them")
		}
		switch output.String() {
		case "json":
			return a.printJSON(facts)
		case "yaml":
			return explain.FactsYAML(a.stdout, facts)
		}
		return a.print(explain.Facts(facts))
	}
	return cmd
}
