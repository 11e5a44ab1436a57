package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

const (
	piezoPackage  = "example.com/piezo/cmd/piezo"
	butanePackage = "github.com/coreos/butane/internal" // the command, at the version in go.mod
	megabyte      = 1e6
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func build(t testing.TB, pkg string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "command")
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, pkg)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", pkg, err, out)
	}
	return binary
}

// write streams a file. Linux counts this process's peak memory towards that of
// a command that it starts, so large inputs must not pass through it whole.
func write(t testing.TB, dir, name string, fill func(w io.Writer)) {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.Create(path)
	must(t, err)
	w := bufio.NewWriter(file)
	fill(w)
	must(t, w.Flush())
	must(t, file.Close())
}

// printf leaves errors to the Flush in write.
func printf(w io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }

func text(s string) func(io.Writer) { return func(w io.Writer) { printf(w, "%s", s) } }

// A run is what one command did and cost.
type run struct {
	output string
	code   int
	wall   time.Duration
	cpu    time.Duration
	peakMB float64
}

func measure(t testing.TB, dir string, argv ...string) run {
	t.Helper()
	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &output, &output
	start := time.Now()
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	peakKiB := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	return run{output.String(), cmd.ProcessState.ExitCode(), time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), float64(peakKiB) * 1024 / megabyte}
}

// bestOfThree has the least time and the most memory of three successful runs.
func bestOfThree(t testing.TB, dir string, argv ...string) run {
	t.Helper()
	var best run
	for i := range 3 {
		r := measure(t, dir, argv...)
		if r.code != 0 {
			t.Fatalf("%v: exit code %d\n%.2000s", argv[1:], r.code, r.output)
		}
		if i > 0 {
			r.wall, r.cpu, r.peakMB = min(r.wall, best.wall), min(r.cpu, best.cpu), max(r.peakMB, best.peakMB)
		}
		best = r
	}
	return best
}

func atMost(b *testing.B, got, limit float64, unit string) {
	b.Helper()
	b.ReportMetric(got, unit)
	if got > limit {
		b.Errorf("%.1f %s, want at most %.0f", got, unit, limit)
	}
}
