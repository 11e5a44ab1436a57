package install

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/rs/zerolog"
)

// toolTimeout bounds each of the host's programs but the installer and decompressors.
const toolTimeout = 3 * time.Minute

const hostPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// A host is the live system, seen from inside it or from piezo's container.
type host struct {
	root string // where its files are; "/" outside a container
	log  zerolog.Logger
}

// path is where piezo finds a file of the host's, links followed as the host would.
func (h *host) path(name string) string {
	if resolved, err := securejoin.SecureJoin(h.root, name); err == nil {
		return resolved
	}
	return filepath.Join(h.root, name) // opening this reports the cause
}

// program finds one of the host's programs.
func (h *host) program(name string) (string, error) {
	dirs := hostPath
	if h.root == "/" {
		dirs = os.Getenv("PATH") + ":" + dirs
	}
	for _, dir := range filepath.SplitList(dirs) {
		file := filepath.Join(dir, name)
		if info, err := os.Stat(h.path(file)); err == nil && filepath.IsAbs(dir) && info.Mode().IsRegular() {
			return file, nil
		}
	}
	return "", fmt.Errorf("this system has no %s; run piezo from a CoreOS live system", name)
}

func (h *host) command(ctx context.Context, name string, args ...string) (*exec.Cmd, error) {
	program, err := h.program(name)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	// In a group of its own, so that Ctrl-C does not reach it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if h.root != "/" {
		cmd.SysProcAttr.Chroot = h.root
		cmd.Env = []string{"PATH=" + hostPath, "SYSTEMD_IGNORE_CHROOT=1"}
	}
	return cmd, nil
}

// run runs one of the host's programs, whose output matters only if it fails.
func (h *host) run(ctx context.Context, name string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, toolTimeout)
	defer cancel()
	cmd, err := h.command(ctx, name, args...)
	if err != nil {
		return err
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w: %s", name, strings.Join(args, " "), err, bytes.TrimSpace(out))
	}
	return nil
}

func (h *host) settle(ctx context.Context) error { return h.run(ctx, "udevadm", "settle") }

// bootID tells one boot from the next.
func (h *host) bootID() string {
	id, _ := os.ReadFile(h.path("/proc/sys/kernel/random/boot_id"))
	return string(bytes.TrimSpace(id))
}
