// Package host gives access to the files and programs of the live system,
// whether piezo runs directly on it or in a container. Start with [Host].
package host

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/coreos/go-semver/semver"
	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/rs/zerolog"
)

// RunDir holds the files that piezo needs while it installs.
const RunDir = "/run/piezo-install"

// toolTimeout limits each program that [Host.Run] starts.
const toolTimeout = 3 * time.Minute

const searchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// A Host is the live system.
type Host struct {
	Root string // where its files are; "/" outside a container
	Log  zerolog.Logger
}

// Path returns where piezo finds a file of the host. It follows links as the host would.
func (h *Host) Path(name string) string {
	if resolved, err := securejoin.SecureJoin(h.Root, name); err == nil {
		return resolved
	}
	return filepath.Join(h.Root, name) // opening this reports the cause
}

// Program finds one of the host's programs. A full path is returned as it is.
func (h *Host) Program(name string) (string, error) {
	if filepath.IsAbs(name) {
		return name, nil
	}
	dirs := searchPath
	if h.Root == "/" {
		dirs = os.Getenv("PATH") + ":" + dirs
	}
	for _, dir := range filepath.SplitList(dirs) {
		file := filepath.Join(dir, name)
		if info, err := os.Stat(h.Path(file)); err == nil && filepath.IsAbs(dir) && info.Mode().IsRegular() {
			return file, nil
		}
	}
	return "", fmt.Errorf("this system has no %s; run piezo from a CoreOS live system", name)
}

// Command prepares one of the host's programs to run.
func (h *Host) Command(ctx context.Context, name string, args ...string) (*exec.Cmd, error) {
	program, err := h.Program(name)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	// In a group of its own, so that Ctrl-C does not reach it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if h.Root != "/" {
		cmd.SysProcAttr.Chroot = h.Root
		cmd.Env = []string{"PATH=" + searchPath, "SYSTEMD_IGNORE_CHROOT=1"}
	}
	return cmd, nil
}

// Run runs one of the host's programs. If that fails, the error includes its output.
func (h *Host) Run(ctx context.Context, name string, args ...string) error {
	_, err := h.Output(ctx, name, args...)
	return err
}

// Output is [Host.Run], and returns the program's standard output.
func (h *Host) Output(ctx context.Context, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, toolTimeout)
	defer cancel()
	cmd, err := h.Command(ctx, name, args...)
	if err != nil {
		return "", err
	}
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s %s: %w: %s", name, strings.Join(args, " "), err, strings.TrimSpace(stdout.String()+stderr.String()))
	}
	return stdout.String(), nil
}

// WaitForUdev waits until udev has handled all pending events.
func (h *Host) WaitForUdev(ctx context.Context) error { return h.Run(ctx, "udevadm", "settle") }

// BootID returns an ID that is different for each boot.
func (h *Host) BootID() string {
	id, _ := os.ReadFile(h.Path("/proc/sys/kernel/random/boot_id"))
	return string(bytes.TrimSpace(id))
}

var versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+`)

// Version runs one of the host's programs with --version.
func (h *Host) Version(ctx context.Context, program string) (*semver.Version, error) {
	out, err := h.Output(ctx, program, "--version")
	if err != nil {
		return nil, err
	}
	return semver.NewVersion(versionNumber.FindString(out))
}
