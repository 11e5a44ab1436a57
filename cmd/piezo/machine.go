package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/piezo/inspect"
)

// machineFlags say which machine a command is about; without them, this one.
type machineFlags struct{ facts, root string }

func addMachineFlags(cmd *cobra.Command) *machineFlags {
	var m machineFlags
	cmd.Flags().StringVar(&m.facts, "facts", "", "take the machine from this recorded `file`")
	cmd.Flags().StringVar(&m.root, "root", "", "take the machine from a copy of sys, proc, run/udev and dev in this `folder`")
	cmd.MarkFlagsMutuallyExclusive("facts", "root")
	// An unset shell variable must not quietly mean this machine.
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, name := range []string{"facts", "root"} {
			if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
				return usage("--%s is empty; give it a path, or leave it out for this machine", name)
			}
		}
		return nil
	}
	return &m
}

func (m *machineFlags) read(ctx context.Context, options inspect.Options) (*inspect.Facts, error) {
	if m.facts != "" {
		return inspect.ReadFile(m.facts)
	}
	options.Root = m.root
	return inspect.Machine(ctx, options)
}
