package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"example.com/piezo/internal/guard"
)

// TestEachGuardIsNeeded builds the property test with switchable guards, and
// expects it to fail when any one of them is switched off.
func TestEachGuardIsNeeded(t *testing.T) {
	if os.Getenv("PIEZO_GUARDS") == "" && os.Getenv("PIEZO_FULL") == "" {
		t.Skip("set PIEZO_GUARDS or PIEZO_FULL to run this")
	}
	binary := filepath.Join(t.TempDir(), "test")
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-tags", "guards", "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, g := range guard.All {
		t.Run(string(g), func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command(binary, "-test.run=^TestNoPlanWritesWhereItMayNot$") // it stops at its first finding
			cmd.Env = append(os.Environ(), guard.SwitchOff+"="+string(g))
			out, _ := cmd.CombinedOutput()
			finding := regexp.MustCompile(`seed \d+: .*`).Find(out)
			if finding == nil {
				t.Fatalf("the property test finds nothing without this guard:\n%s", out)
			}
			t.Logf("%s", finding)
		})
	}
}
