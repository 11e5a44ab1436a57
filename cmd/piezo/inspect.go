package main

import (
	"encoding/json"
	"io"
	"os"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"example.com/piezo/inspect"
)

func (a *app) inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect",
		Short: "Print the facts that rules can match",
		Long: `Print a machine's facts: identity, firmware, processors, memory, disks, network
ports and PCI devices. Run it as root, or serials and stamps cannot be read.
The table is a summary; JSON and YAML hold every fact. No disk is written.`,
		Example: `  piezo inspect
  piezo inspect --lldp -o json > facts/node1.json
  piezo inspect --facts facts/node1.json -o yaml`,
	}
	options := inspect.Options{Waiting: func(what string) { a.log.Info().Msg("waiting for " + what) }}
	machine, output := addMachineFlags(cmd), outputFlag(cmd, "table", "json", "yaml")
	cmd.Flags().BoolVar(&options.Links, "links", false, "in a live system, bring up the ports and let them settle first")
	cmd.Flags().BoolVar(&options.LLDP, "lldp", false, "as --links, then listen up to 35 seconds for each port's switch")
	for _, waits := range []string{"links", "lldp"} {
		cmd.MarkFlagsMutuallyExclusive(waits, "facts", "root")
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
			return printFactsYAML(a.stdout, facts)
		}
		_, err = io.WriteString(a.stdout, factsTable(facts))
		return err
	}
	return cmd
}

// printFactsYAML goes through JSON for its names and order, and keeps its quotes
// on text: unquoted, other tools read some serials and MACs as numbers.
func printFactsYAML(w io.Writer, facts *inspect.Facts) error {
	data, err := json.Marshal(facts)
	if err != nil {
		return err
	}
	var doc yaml.Node
	if err := yaml.Unmarshal(data, &doc); err != nil {
		return err
	}
	var unfold func(n *yaml.Node)
	unfold = func(n *yaml.Node) {
		n.Style &^= yaml.FlowStyle
		for i, child := range n.Content {
			if n.Kind == yaml.MappingNode && i%2 == 0 {
				child.Style = 0
			}
			unfold(child)
		}
	}
	unfold(&doc)
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(&doc); err != nil {
		return err
	}
	return encoder.Close()
}
