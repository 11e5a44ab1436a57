package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"github.com/vishvananda/netns"
)

// A Net is a network namespace of the test's own, with only its loopback up.
// It has no name, so nothing is left of it however the test ends. It needs root.
type Net struct {
	t  testing.TB
	ns netns.NsHandle
}

// NewNet returns a new network namespace.
func NewNet(t testing.TB) *Net {
	t.Helper()
	skipShort(t)
	n := &Net{t: t}
	if err := onThread(func() (err error) { n.ns, err = netns.New(); return err }); err != nil {
		t.Fatalf("cannot make a network namespace: %v; run the test as root", err)
	}
	t.Cleanup(func() { check(t, n.ns.Close()) })
	n.Run("ip", "link", "set", "lo", "up")
	return n
}

// Command is [exec.Command] inside the namespace.
func (n *Net) Command(name string, args ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{fmt.Sprintf("--net=/proc/%d/fd/%d", os.Getpid(), int(n.ns)), name}, args...)...)
}

// Run runs a command inside the namespace and returns its output.
func (n *Net) Run(name string, args ...string) string {
	n.t.Helper()
	out, err := output(n.Command(name, args...))
	check(n.t, err)
	return out
}

// Start runs a server inside the namespace until stop is called or the test
// ends. If the test fails, the server's output is logged.
func (n *Net) Start(name string, args ...string) (stop func()) {
	n.t.Helper()
	var log transcript
	cmd, done := n.Command(name, args...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = &log, &log
	check(n.t, start(cmd, func(error) { close(done) }))
	stop = sync.OnceFunc(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may have ended
		<-done
	})
	n.t.Cleanup(func() {
		stop()
		if text := log.String(); n.t.Failed() {
			n.t.Logf("%s said:\n%s", name, text[max(0, len(text)-4<<10):])
		}
	})
	return stop
}

// Listen opens a TCP port inside the namespace, until the test ends.
func (n *Net) Listen(address string) net.Listener {
	n.t.Helper()
	var listener net.Listener
	check(n.t, n.Do(func() (err error) { listener, err = net.Listen("tcp", address); return err }))
	n.t.Cleanup(func() { _ = listener.Close() }) // a server may have closed it
	return listener
}

// Dial connects to an IP address inside the namespace. It fits [http.Transport.DialContext].
func (n *Net) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = n.Do(func() (err error) { conn, err = new(net.Dialer).DialContext(ctx, network, address); return err })
	return conn, err
}

// Do calls f inside the namespace. Goroutines that f starts are outside.
func (n *Net) Do(f func() error) error {
	return onThread(func() error {
		if err := netns.Set(n.ns); err != nil {
			return err
		}
		return f()
	})
}

// onThread lets f change its thread's network namespace.
func onThread(f func() error) error {
	runtime.LockOSThread()
	home, err := netns.Get()
	if err != nil {
		return err
	}
	err = f()
	if err := errors.Join(netns.Set(home), home.Close()); err != nil {
		return err // the thread stays locked, and ends with its goroutine
	}
	runtime.UnlockOSThread()
	return err
}

// start runs cmd in a session of its own, to die with the tests, and calls ended when it has.
func start(cmd *exec.Cmd, ended func(error)) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // Pdeathsig follows the thread, not the process
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			ended(cmd.Wait())
		}
	}()
	return <-started
}
