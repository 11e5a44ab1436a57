package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/piezo/rules"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema [rule|fleet]",
		Short:     "Print the JSON Schema of rule files or of fleet.yaml, for editors",
		Example:   "  piezo schema > rule.schema.json\n  piezo schema fleet > fleet.schema.json",
		ValidArgs: []string{"rule", "fleet"},
		Args:      takes("either rule or fleet", cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs)),
		RunE: func(_ *cobra.Command, args []string) error {
			generate := rules.RuleSchema
			if len(args) == 1 && args[0] == "fleet" {
				generate = rules.FleetSchema
			}
			schema, err := generate()
			if err == nil {
				_, err = fmt.Fprintf(a.stdout, "%s\n", schema)
			}
			return err
		},
	}
}
