package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/piezo/inspect"
)

// machineFlags select the machine that a command is about. The default is the one that piezo runs on.
type machineFlags struct{ facts, root string }

func addMachineFlags(cmd *cobra.Command) *machineFlags {
	var m machineFlags
	cmd.Flags().StringVar(&m.facts, "facts", "", "use the machine recorded in this facts `file`")
	cmd.Flags().StringVar(&m.root, "root", "", "inspect a copy of sys, proc, run/udev and dev in this `folder`")
	cmd.MarkFlagsMutuallyExclusive("facts", "root")
	// An unset shell variable must not quietly mean this machine.
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, name := range []string{"facts", "root", "machine"} {
			if flag := cmd.Flag(name); flag != nil && flag.Changed && flag.Value.String() == "" {
				return usage("--%s is empty; give it a value, or leave it out to use this machine", name)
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
