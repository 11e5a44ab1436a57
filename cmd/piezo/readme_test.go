package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadmeShowsTheRealPlan(t *testing.T) {
	t.Chdir("../..")
	shown, dir := blocks(t, "README.md"), t.TempDir()
	rule, session := shown[0], shown[1].steps()[0]
	err := errors.Join(os.Mkdir(filepath.Join(dir, "rules"), 0o755),
		os.WriteFile(filepath.Join(dir, "fleet.yaml"), []byte("name: readme\n"), 0o644),
		os.WriteFile(filepath.Join(dir, rule.file), []byte(rule.text), 0o644))
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	run(append(strings.Fields(session.command)[1:], "--fleet", dir), nil, &out, io.Discard)
	for excerpt := range strings.SplitSeq(session.output, "...\n") {
		if !strings.Contains(out.String(), excerpt) {
			t.Errorf("the plan lacks\n%s\nin\n%s", excerpt, &out)
		}
	}
}
