// Package lab runs piezo in QEMU guests, for tests. docs/lab.md shows how.
//
// Everything here skips the test under -short, and fails it on any error.
package lab

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// fastArgs are a console and the fast_kargs of the lab's images.
const fastArgs = "console=ttyS0,115200n8 quiet mitigations=off nokaslr norandmaps lsm=capability cryptomgr.notests" +
	" init_on_alloc=0 no_timer_check OPENSSL_ia32cap=0:0" +
	" systemd.default_timeout_start_sec=900 systemd.default_device_timeout_sec=900"

// LiveArgs are the kernel arguments for the lab's PXE files.
const LiveArgs = "ignition.firstboot ignition.platform.id=metal " + fastArgs

var (
	root        = sync.OnceValues(func() (string, error) { return output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}")) })
	folder      = sync.OnceValues(func() (string, error) { return buildStep("lab") })
	piezoBinary = sync.OnceValues(buildPiezo)
)

// Root returns the checkout's top folder.
func Root(t testing.TB) string {
	t.Helper()
	return need(t, root)
}

// File returns the path of one of the lab's files, which the test must not change.
func File(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(need(t, folder), name)
	_, err := os.Stat(path)
	check(t, err)
	return path
}

// ExtraFile is [File] for what only slow tests need. It builds that step of
// lab/build, unless the cache has it.
func ExtraFile(t testing.TB, step, name string) string {
	t.Helper()
	return filepath.Join(need(t, func() (string, error) { return buildStep(step) }), name)
}

// Deployed returns where a file under /etc or /var of the lab's OS lies in its root partition.
func Deployed(t testing.TB, path string) string {
	t.Helper()
	const stateroot = "/ostree/deploy/coreos"
	if strings.HasPrefix(path, "/var/") {
		return stateroot + path
	}
	deployment, err := os.ReadFile(File(t, "deployment"))
	check(t, err)
	return stateroot + "/deploy/" + strings.TrimSpace(string(deployment)) + path
}

// Piezo returns the binary under test: $PIEZO_BINARY, or one built from this checkout.
func Piezo(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("PIEZO_BINARY"); path != "" {
		return path
	}
	return need(t, piezoBinary)
}

// Full skips the test unless PIEZO_FULL is set.
func Full(t testing.TB) {
	t.Helper()
	if os.Getenv("PIEZO_FULL") == "" {
		t.Skip("slow; make test-full runs it")
	}
}

func need(t testing.TB, once func() (string, error)) string {
	t.Helper()
	skipShort(t)
	path, err := once()
	check(t, err)
	return path
}

func skipShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the lab")
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func buildStep(step string) (string, error) {
	dir, err := root()
	if err != nil {
		return "", err
	}
	return output(exec.Command(filepath.Join(dir, "lab", "build"), step))
}

// buildPiezo keeps a binary for each checkout, so that an unchanged one is not linked again.
func buildPiezo() (string, error) {
	dir, err := root()
	if err != nil {
		return "", err
	}
	lab, err := folder()
	if err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(lab), fmt.Sprintf("piezo-%.8x", sha256.Sum256([]byte(dir))), "piezo")
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/piezo")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	_, err = output(cmd)
	return path, err
}

// output runs a command for its one line of output. An error holds its stderr.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
