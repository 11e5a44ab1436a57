package lab

import (
	"os/exec"
	"strings"
	"testing"
	"time"
)

// QEMU cannot be made to show this fault, so a script stands in for it.
func TestOnlyAnEarlyPanicIsTriedAgain(t *testing.T) {
	Full(t) // it waits for a place among the guests
	for process, want := range map[string]int{"swapper/0": 2, "init": 1} {
		console := Launch(t, exec.Command("echo", "PID: 1 Comm: "+process+"\nKernel panic"), time.Minute).Wait()
		if got := strings.Count(console, "Kernel panic"); got != want {
			t.Errorf("a panic in %s: %d boots, want %d", process, got, want)
		}
	}
}
