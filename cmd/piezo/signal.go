package main

import (
	"time"

	"github.com/spf13/cobra"
)

// cleanupTime is how long a read-only command may take to stop after a signal.
const cleanupTime = 2 * time.Second

// readOnly makes a command end after a signal even if it is stuck in a read that
// cannot be cancelled, as from a pipe or a dead network filesystem. Commands that
// write must not use it, because they have to finish or undo what they started.
func readOnly(cmd *cobra.Command) *cobra.Command {
	body := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, result := cmd.Context(), make(chan error, 1)
		go func() { result <- body(cmd, args) }()
		select {
		case err := <-result:
			return err
		case <-ctx.Done():
		}
		select {
		case err := <-result:
			return err
		case <-time.After(cleanupTime):
			return ctx.Err()
		}
	}
	return cmd
}
