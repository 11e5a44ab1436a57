package agent

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"example.com/piezo/internal/host"
)

// A Host is the live system, with what only the agent needs of it.
type Host struct{ host.Host }

// Live reports whether the host runs from boot media.
func (h Host) Live() bool {
	_, err := os.Stat(h.Path("/run/ostree-live"))
	return err == nil
}

// Fleet returns the kernel argument piezo.fleet, if there is one.
func (h Host) Fleet() (string, error) {
	cmdline, err := os.ReadFile(h.Path("/proc/cmdline"))
	return fleetArgument(string(cmdline)), err
}

// The kernel lets double quotes keep spaces in a word.
var kernelWord = regexp.MustCompile(`(?:[^\s"]|"[^"]*"?)+`)

// fleetArgument returns the last piezo.fleet, because one typed at a boot menu comes last.
func fleetArgument(cmdline string) (source string) {
	for _, word := range kernelWord.FindAllString(cmdline, -1) {
		if value, ok := strings.CutPrefix(strings.ReplaceAll(word, `"`, ""), "piezo.fleet="); ok {
			source = value
		}
	}
	return source
}

// Write shows text on every console that accepts it without delay. It never fails: a
// serial line that nobody reads must not stop an install.
func (h Host) Write(text []byte) (int, error) {
	active, _ := os.ReadFile(h.Path("/sys/class/tty/console/active"))
	for name := range strings.FieldsSeq(string(active)) {
		// Opened each time, because a starting getty hangs up all other users of the terminal.
		tty, err := os.OpenFile(h.Path("/dev/"+name), os.O_WRONLY|os.O_APPEND|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
		if err != nil {
			continue
		}
		// At 9600 baud a byte takes a millisecond.
		_ = tty.SetWriteDeadline(time.Now().Add(100*time.Millisecond + time.Duration(len(text))*time.Millisecond))
		_, _ = tty.Write(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))
		_ = tty.Close()
	}
	return len(text), nil
}

// setIssue puts text above a live system's login prompts, or removes it.
func (h Host) setIssue(text string) error {
	if !h.Live() {
		return nil
	}
	name := h.Path("/etc/issue.d/50-piezo.issue")
	if text == "" {
		if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	// To agetty, a backslash starts an escape.
	if err := os.WriteFile(name, []byte(strings.ReplaceAll(text, `\`, `\\`)+"\n"), 0o644); err != nil {
		return err
	}
	// This is all that "agetty --reload" does.
	return os.WriteFile(h.Path("/run/agetty.reload"), []byte("\n"), 0o600)
}

// copyResolvConf gives a container the name servers that the host has now.
// podman copies them once, which may be before a late link has had its lease.
func (h Host) copyResolvConf() error {
	const name = "/etc/resolv.conf"
	if _, err := os.Stat("/run/.containerenv"); err != nil || h.Root == "/" || !h.Live() {
		return nil
	}
	want, err := os.ReadFile(h.Path(name))
	if have, _ := os.ReadFile(name); err != nil || bytes.Equal(have, want) {
		return err
	}
	return os.WriteFile(name, want, 0o644)
}
