package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Sushy returns the BMC emulator of sushy-tools: the one on PATH, or one that
// it installs in the user's cache. If that fails, it skips the test.
func Sushy(t testing.TB) string {
	t.Helper()
	const program, version = "sushy-emulator", "2.2.0"
	if path, err := exec.LookPath(program); err == nil {
		return path
	}
	cache, err := os.UserCacheDir()
	check(t, err)
	venv := filepath.Join(cache, "piezo", "sushy-tools-"+version)
	check(t, os.MkdirAll(venv, 0o755))
	// The tests of several packages may ask at the same time.
	lock, err := os.Open(venv)
	check(t, err)
	defer lock.Close()
	check(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))

	path := filepath.Join(venv, "bin", program)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	for _, argv := range [][]string{{"python3", "-m", "venv", venv}, {venv + "/bin/pip", "install", "sushy-tools==" + version}} {
		if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
			t.Skipf("needs sushy-tools: %v\n%s", err, out)
		}
	}
	return path
}
