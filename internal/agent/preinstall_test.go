package agent

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
)

// withScript runs a real script, but in the host's folder instead of a chroot.
// It returns a function that counts the script's runs.
func (b *testAgent) withScript(text string) (runs func() int) {
	b.PreInstall = []byte("#!/bin/sh\necho >> runs\n" + text)
	b.machine.script = func() (*exec.Cmd, error) {
		cmd := exec.Command("sh", b.Host.Path(scriptCopy))
		cmd.Dir = b.Host.Root
		return cmd, nil
	}
	return func() int {
		lines, _ := os.ReadFile(b.Host.Path("runs"))
		return len(lines)
	}
}

func TestScriptWaitsForARowAndRunsOnce(t *testing.T) {
	b := newTestAgent(t)
	runs := b.withScript("")
	b.edit("machines.csv", "mac\n52:54:00:00:00:09\n")
	var disks []inspect.Disk
	disks, b.facts.Disks = b.facts.Disks, nil
	b.between = func() {
		switch b.round {
		case 3:
			if runs() != 0 {
				t.Error("the script ran on an unknown machine")
			}
			b.edit("machines.csv", "mac\n52:54:00:00:00:01\n")
		case 6:
			b.facts.Disks = disks
		}
	}
	if _, err := b.Wait(t.Context()); err != nil || runs() != 1 || len(b.runs) != 1 {
		t.Errorf("got %v after %d runs of the script and %d installs", err, runs(), len(b.runs))
	}
}

func TestScriptDoesNotRunWithABrokenTemplate(t *testing.T) {
	b := newTestAgent(t)
	runs := b.withScript("")
	b.edit("machines.csv", "mac\n52:54:00:00:00:01\n")
	b.edit("rules/all.yaml", "name: all\ntemplates: [a.bu]\n")
	b.edit("a.bu", "variant: nonsense\nversion: 1.5.0\n")
	if _, err := b.Wait(t.Context()); err == nil || runs() != 0 {
		t.Errorf("got %v after %d runs of the script", err, runs())
	}
}

func TestFailedScriptStopsThisBoot(t *testing.T) {
	b := newTestAgent(t)
	runs := b.withScript("seq 1000; printf 'no \\033[2Jcontroller' >&2; exit 7")
	b.edit("machines.csv", "mac\n52:54:00:00:00:01\n")
	for _, want := range []string{"no  [2Jcontroller", "earlier in this boot"} {
		_, err := b.Wait(t.Context())
		if p, _ := errors.AsType[problem.Problem](err); p.Kind != problem.Damaged || runs() != 1 || len(b.runs) != 0 {
			t.Errorf("got %v after %d runs of the script and %d installs", err, runs(), len(b.runs))
		}
		if issue := b.issue(); !strings.Contains(issue, want) || strings.Count(issue, "\n") > 12 {
			t.Errorf("the login screen has %q, want %q", issue, want)
		}
	}
}

func TestReadScript(t *testing.T) {
	const clean = "#!/bin/sh\ntrue\n"
	for saved, want := range map[string]string{
		clean: clean, "#!/bin/sh\r\ntrue\r\n": clean, "\uFEFF" + clean: clean,
		"\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00": clean,
		clean + "\xff\r\n": clean + "\xff\r\n", "\x7fELF\r\n": "\x7fELF\r\n",
		"true\n": "", "": "", "\n" + clean: "",
	} {
		name := filepath.Join(t.TempDir(), "script")
		write(t, name, saved)
		if got, err := ReadScript(name); string(got) != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q and %v", saved, got, err)
		}
	}
}
