package agent

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"example.com/piezo/install"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// These paths are on the host. /run is empty at each boot, so the copy of the
// script also records that it was started, even if the agent is restarted.
const (
	scriptFolder = "/run/piezo"
	scriptCopy   = scriptFolder + "/pre-install"
	scriptDone   = scriptFolder + "/pre-install.done"
)

// ReadScript reads the file for [Agent.PreInstall], or returns nil if name is empty.
func ReadScript(name string) ([]byte, error) {
	if name == "" {
		return nil, nil
	}
	script, err := yamldoc.ReadStream(name)
	if err != nil {
		return nil, problem.Invalidf("--pre-install %s: %v", name, problem.Cause(err))
	}
	if bytes.HasPrefix(script, []byte("\x7fELF")) {
		return script, nil
	}
	// A script that already starts correctly stays as it is, since it may contain an archive.
	if line, _, _ := bytes.Cut(script, []byte("\n")); !bytes.HasPrefix(line, []byte("#!")) || bytes.HasSuffix(line, []byte("\r")) {
		script = yamldoc.Text(script)
	}
	if !bytes.HasPrefix(script, []byte("#!")) {
		return nil, problem.New(problem.Invalid, problem.Pos{File: name, Line: 1}, "the --pre-install script must start with a line such as #!/bin/bash")
	}
	return script, nil
}

// preInstall runs the script if it is due, and reports whether it did.
func (a *Agent) preInstall(ctx context.Context, plan *install.Plan) (ran bool, err error) {
	if a.PreInstall == nil || a.Host.has(scriptDone) {
		return false, nil
	}
	if a.Host.has(scriptCopy) {
		return false, problem.New(problem.Damaged, problem.Pos{}, "the pre-install script did not succeed earlier in this boot, and it runs only once in each boot")
	}
	reason := plan.Decision.MayPreInstall()
	if reason == nil && slices.ContainsFunc(plan.Problems.Errors(), func(p problem.Problem) bool { return p.Kind == problem.Invalid }) {
		reason = errors.New("the machine's config is invalid")
	}
	if reason != nil {
		if text := reason.Error(); text != a.scriptSkipped {
			a.scriptSkipped = text
			a.Log.Info().Msgf("not running the pre-install script, because %s", text)
		}
		return false, nil
	}
	cmd, err := a.machine.script()
	if err != nil {
		return false, err
	}
	if err := a.Host.saveScript(a.PreInstall); err != nil {
		return false, fmt.Errorf("cannot copy the pre-install script to the host: %w", err)
	}

	a.setNotice("")
	a.Log.Info().Msg("running the pre-install script")
	var last []string
	err = runScript(ctx, cmd, func(line string) {
		a.Log.Info().Msgf("pre-install: %s", line)
		last = append(last[max(0, len(last)-2):], line)
	})
	if err == nil {
		err = os.WriteFile(a.Host.Path(scriptDone), nil, 0o600)
	}
	if err != nil {
		// The output stays on the machine: a report to piezo watch must not carry what a script prints.
		return true, scriptError{problem.New(problem.Damaged, problem.Pos{}, "the pre-install script failed (%v), and may have changed the hardware", err), last}
	}
	return true, nil
}

// A scriptError has the last lines of the script's output, for the notice.
type scriptError struct {
	problem.Problem
	output []string
}

func (e scriptError) Unwrap() error { return e.Problem }

func (h Host) has(name string) bool {
	_, err := os.Stat(h.Path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

func (h Host) saveScript(script []byte) error {
	if err := os.MkdirAll(h.Path(scriptFolder), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(h.Path(scriptCopy), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = file.Write(script)
	return errors.Join(err, file.Close())
}

// scriptCommand takes no context, because a cancelled one would kill the script.
func (h Host) scriptCommand() (*exec.Cmd, error) {
	argv := []string{scriptCopy}
	if _, err := os.Stat("/run/.containerenv"); err == nil && h.Root != "/" {
		// In a chroot alone, the script could not mount a filesystem or run podman.
		argv = []string{"nsenter", "--target=1", "--mount", "--uts", "--ipc", "--cgroup", scriptCopy}
	}
	cmd, err := h.Command(context.Background(), argv[0], argv[1:]...)
	if err == nil {
		cmd.Env = append(os.Environ(), cmd.Env...) // with the proxy settings
	}
	return cmd, err
}

// runScript has no time limit, and never kills the script: it may be writing firmware.
func runScript(ctx context.Context, cmd *exec.Cmd, show func(line string)) error {
	output, input := io.Pipe()
	cmd.Stdout, cmd.Stderr = input, input
	cmd.WaitDelay = 2 * time.Second // a daemon that the script starts may keep the pipe open
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w; check that the interpreter in its first line exists on the live system", err)
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()
	go func() { input.CloseWithError(cmd.Wait()) }()
	for lines := bufio.NewReader(output); ; {
		line, _, err := lines.ReadLine()
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, exec.ErrWaitDelay):
			return nil
		case err != nil:
			return err
		}
		show(strings.Map(printable, string(line)))
	}
}
