// Command piezo installs CoreOS on bare metal from rules kept in git.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"example.com/piezo/internal/problem"
)

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

// An app holds what every command shares. Results go to stdout, logs to stderr.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	log            zerolog.Logger
}

// An exit ends a command that has already said why.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// usage is an error in the command line or in a file that it names.
func usage(format string, args ...any) error {
	return problem.New(problem.Invalid, problem.Pos{}, format, args...)
}

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	a.log = zerolog.New(zerolog.ConsoleWriter{Out: stderr, NoColor: true, PartsExclude: []string{zerolog.TimestampFieldName}}).Level(zerolog.InfoLevel)
	root := &cobra.Command{Use: "piezo", SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(a.commands()...)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(context.Background())
	var (
		code exit
		list problem.List
		one  problem.Problem
	)
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case errors.As(err, &list):
		code = exit(list.ExitCode())
	case errors.As(err, &one):
		code = exit(one.Kind)
	default:
		code = exit(problem.Failed)
	}
	fmt.Fprintln(stderr, err)
	return int(code)
}
