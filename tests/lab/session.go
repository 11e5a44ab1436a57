package lab

import (
	"bytes"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/piezo/internal/fleet/vm"
)

// A Session is one run of a guest, from power on to power off. If the test
// fails, the end of its console is logged.
type Session struct {
	t        testing.TB
	cmd      atomic.Pointer[exec.Cmd]
	keyboard io.Writer
	console  transcript
	seen     int // how much of the console Expect has passed
	deadline time.Time
	done     chan struct{}
	err      error
}

// Start waits until the host has room for another guest, and powers this one on.
func (g *Guest) Start(boot vm.Boot) *Session {
	g.t.Helper()
	boot.Isolated, boot.CPUs = boot.Isolated || g.Net == nil, g.CPUs
	if g.hasTPM() {
		boot.Extra = append(g.startTPM(), boot.Extra...)
	}
	command, err := g.Prepare(boot)
	check(g.t, err)
	if g.Net != nil {
		return Launch(g.t, g.Net.Command(vm.QEMU, command.Args...), g.Limit)
	}
	return Launch(g.t, exec.Command(vm.QEMU, command.Args...), g.Limit)
}

// earlyPanic is a crash of the kernel before it has started any program. QEMU 7.2's emulation
// causes one now and then. No disk has been touched yet, so the guest is started once more.
var earlyPanic = regexp.MustCompile(`PID: 1 Comm: swapper/0(?s:.*)Kernel panic`)

// Launch is [Guest.Start] for a command that runs QEMU itself.
func Launch(t testing.TB, cmd *exec.Cmd, limit time.Duration) *Session {
	t.Helper()
	s := &Session{t: t, done: make(chan struct{})}
	s.console.grew = make(chan struct{}, 1)
	cmd.Stdout, cmd.Stderr = &s.console, &s.console
	if dir := os.Getenv("PIEZO_LAB_CONSOLES"); dir != "" {
		file, err := os.OpenFile(filepath.Join(dir, url.PathEscape(t.Name())+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
		check(t, err)
		t.Cleanup(func() { check(t, file.Close()) })
		cmd.Stdout = io.MultiWriter(&s.console, file)
		cmd.Stderr = cmd.Stdout
	}
	keys, keyboard, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { _, _ = keys.Close(), keyboard.Close() })
	cmd.Stdin, s.keyboard = keys, keyboard

	turn := takeTurn(t)
	s.deadline = time.Now().Add(limit)
	ended := func(err error) { s.err = err; close(s.done); turn.end() }
	s.cmd.Store(cmd)
	err = start(cmd, func(err error) {
		if earlyPanic.MatchString(s.Console()) && err == nil {
			again := &exec.Cmd{Path: cmd.Path, Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Env, Stdin: keys, Stdout: cmd.Stdout, Stderr: cmd.Stderr}
			if err = start(again, ended); err == nil {
				s.cmd.Store(again)
				return
			}
		}
		ended(err)
	})
	if err != nil {
		go turn.end()
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.Kill()
		if t.Failed() {
			console := s.Console()
			t.Logf("the guest's console:\n%s", console[max(0, len(console)-16<<10):])
		}
	})
	return s
}

// Expect waits for the console to show a regular expression, after all that
// was expected before, and returns the match and its groups.
func (s *Session) Expect(pattern string) []string {
	s.t.Helper()
	re := regexp.MustCompile(pattern)
	for stopped := false; ; {
		text := s.Console()[s.seen:]
		if at := re.FindStringIndex(text); at != nil {
			s.seen += at[1]
			return re.FindStringSubmatch(text)
		}
		if stopped {
			s.t.Fatalf("the guest stopped without showing %q", pattern)
		}
		select {
		case <-s.console.grew:
		case <-s.done:
			stopped = true
		case <-time.After(time.Until(s.deadline)):
			s.t.Fatalf("the guest's time ran out before it showed %q", pattern)
		}
	}
}

// Send types at the console.
func (s *Session) Send(text string) {
	s.t.Helper()
	_, err := io.WriteString(s.keyboard, text)
	check(s.t, err)
}

// Kill cuts the power: whatever the guest has not yet sent to a disk is lost.
func (s *Session) Kill() {
	select {
	case <-s.done:
	default:
		_ = syscall.Kill(-s.cmd.Load().Process.Pid, syscall.SIGKILL) // it may just have ended
		<-s.done
		s.err = nil
	}
}

// Wait waits for the guest to power off, and returns its console.
func (s *Session) Wait() string {
	s.t.Helper()
	select {
	case <-s.done:
		check(s.t, s.err)
	case <-time.After(time.Until(s.deadline)):
		s.t.Fatal("the guest's time ran out before it powered off")
	}
	return s.Console()
}

// Console returns all that the guest has shown so far, without carriage returns.
func (s *Session) Console() string { return s.console.String() }

// A transcript collects a process's output while others read it.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
	grew chan struct{}
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text.Write(bytes.ReplaceAll(p, []byte("\r"), nil))
	select {
	case t.grew <- struct{}{}:
	default:
	}
	return len(p), nil
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
