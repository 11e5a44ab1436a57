// Command piezo installs CoreOS on bare metal from rules kept in git.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/rs/zerolog"

	"example.com/piezo/internal/text/problem"
)

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

// An app holds what every command shares. Results go to stdout, logs to stderr.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	log            zerolog.Logger
	// started is set once the command line has been accepted.
	started bool
}

// An exit is the exit code of a command that has already printed its errors.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// usage returns an error in the command line or in a file that it names.
func usage(format string, args ...any) error {
	return problem.Invalidf(format, args...)
}

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	// The first signal lets a command clean up; a second ends it immediately.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !a.started {
		_, _ = fmt.Fprintf(stderr, "%s\nSee %q.\n", strings.TrimSpace(err.Error()), cmd.CommandPath()+" --help")
		return int(problem.Invalid)
	}
	if code, ok := errors.AsType[exit](err); ok {
		return int(code)
	}
	if errors.Is(err, context.Canceled) && problem.From(err).ExitCode() == int(problem.Failed) {
		err = errors.New("interrupted")
	}
	_, _ = fmt.Fprintln(stderr, err)
	return problem.From(err).ExitCode()
}
