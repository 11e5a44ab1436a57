package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

const gettingStarted = "../../docs/getting-started.md"

// TestGettingStarted makes a script of the page itself: it writes each file that
// the page shows, runs each command at a prompt, and wants the output shown.
func TestGettingStarted(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	var script, files strings.Builder
	attach := func(text string) string {
		name := fmt.Sprint("text", files.Len())
		fmt.Fprintf(&files, "-- %s --\n%s", name, text)
		return "$WORK/" + name
	}
	key := attach("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFDYWOCYXsx/YEGKrwzFq1h/QsJXCohAlanozKzQ9lRc reader\n")
	script.WriteString("mkdir fleet\ncd fleet\n")
	for _, b := range blocks(t, gettingStarted) {
		fmt.Fprintf(&script, "# %s\n", b.where)
		if b.file != "" {
			fmt.Fprintf(&script, "cp %s %s\n", attach(b.text), b.file)
		}
		for _, s := range b.steps() {
			// The reader's machine is a recorded one here.
			command := strings.Replace(s.command, "sudo piezo inspect", "piezo inspect --facts $REPO/testdata/machines/mini-pc.json", 1)
			command = strings.Replace(command, "~/.ssh/id_ed25519.pub", key, 1)
			fmt.Fprintf(&script, "exec sh %s\n", attach(command))
			if s.output != "" {
				fmt.Fprintf(&script, "cmp stdout %s\n", attach(s.output))
			}
		}
	}
	for _, command := range []string{"piezo init", "piezo inspect", "piezo plan", "piezo check", "git commit", "piezo diff"} {
		if !strings.Contains(files.String(), command) {
			t.Errorf("the page does not run %q", command)
		}
	}

	params := scriptParams(t)
	params.Files = []string{filepath.Join(t.TempDir(), "page.txtar")}
	if err := os.WriteFile(params.Files[0], []byte(script.String()+files.String()), 0o644); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, params)
}
