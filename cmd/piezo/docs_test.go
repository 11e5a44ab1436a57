package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"example.com/piezo/internal/text/problem"
)

// A block is a fenced example in a Markdown page.
type block struct {
	where    string
	language string
	file     string // from file=NAME: the block is that file of the page's fleet
	text     string
}

var fence = regexp.MustCompile("(?ms)^( *)```(\\w*)(?: +file=(\\S+))?[^\n]*\n(.*?)^ *```$")

func blocks(t *testing.T, page string) []block {
	data, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return blocksIn(page, data)
}

func blocksIn(page string, data []byte) []block {
	var found []block
	for _, at := range fence.FindAllSubmatchIndex(data, -1) {
		part := func(n int) string { return string(data[max(at[2*n], 0):max(at[2*n+1], 0)]) }
		where := fmt.Sprintf("%s:%d", filepath.Base(page), 1+bytes.Count(data[:at[0]], []byte("\n")))
		found = append(found, block{where, part(2), part(3), regexp.MustCompile("(?m)^"+part(1)).ReplaceAllString(part(4), "")})
	}
	return found
}

// A step is a command at a prompt, and the output shown below it.
type step struct{ command, output string }

func (b block) steps() []step {
	var steps []step
	for line := range strings.Lines(b.text) {
		last := len(steps) - 1
		switch command, prompt := strings.CutPrefix(line, "$ "); {
		case prompt:
			steps = append(steps, step{command: command})
		case last < 0:
		case strings.HasSuffix(steps[last].command, "\\\n"):
			steps[last].command += line
		default:
			steps[last].output += line
		}
	}
	return steps
}

func TestDocs(t *testing.T) {
	var pages []string
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*/README.md"} {
		found, _ := filepath.Glob("../../" + pattern)
		pages = append(pages, found...)
	}
	for _, page := range pages {
		t.Run(strings.TrimPrefix(page, "../../"), func(t *testing.T) {
			var files []block
			for _, b := range blocks(t, page) {
				switch {
				case b.file != "":
					files = append(files, b)
				case slices.Contains([]string{"sh", "bash", "shell"}, b.language) && len(b.steps()) == 0:
					parseCommands(t, b.where, b.text)
				default:
					for _, s := range b.steps() {
						parseCommands(t, b.where, s.command)
					}
				}
			}
			if len(files) > 0 && page != gettingStarted && page != recipes {
				runFleet(t, files)
			}
		})
	}
}

func TestHelpExamples(t *testing.T) {
	manual, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Name() == "completion" || cmd.Name() == "help" || cmd.Hidden {
			return
		}
		if cmd.Short == "" || cmd.Example == "" && !cmd.HasSubCommands() {
			t.Errorf("%s lacks a summary or an example", cmd.CommandPath())
		}
		if !bytes.Contains(manual, []byte(cmd.CommandPath())) {
			t.Errorf("docs/commands.md does not mention %s", cmd.CommandPath())
		}
		parseCommands(t, cmd.CommandPath()+" --help", cmd.Example)
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit((&app{}).root())
}

// parseCommands gives each piezo command in a shell script to the real flag set.
func parseCommands(t *testing.T, where, script string) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), where)
	if err != nil {
		t.Error(err)
		return
	}
	shell := &expand.Config{
		Env:       expand.FuncEnviron(func(name string) string { return name }),
		CmdSubst:  func(io.Writer, *syntax.CmdSubst) error { return nil },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "pipe", nil },
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		var words []string
		for _, word := range call.Args {
			text, err := expand.Literal(shell, word)
			if err != nil {
				t.Errorf("%s: %v", where, err)
			}
			if text != "sudo" {
				words = append(words, text)
			}
		}
		if len(words) > 1 && filepath.Base(words[0]) == "piezo" {
			if err := accepts(words[1:]); err != nil {
				t.Errorf("%s: %s: %v", where, strings.Join(words, " "), err)
			}
		}
	}
}

// accepts runs a command line with the command's body taken out.
func accepts(args []string) error {
	root := (&app{stdout: io.Discard, stderr: io.Discard}).root()
	cmd, _, err := root.Find(args)
	if err != nil {
		return err
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.HasSubCommands() {
			return errors.New("no such command")
		}
		return nil
	}
	root.SetArgs(args)
	return root.Execute()
}

// runFleet checks the fleet that a page's files make. Where the page shows a
// file again, both versions are checked.
func runFleet(t *testing.T, files []block) {
	dir := t.TempDir()
	put := func(name, text string) {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	machines := []string{"../../testdata/machines/storage-server.json", "../../testdata/machines/san-blade.json"}
	check := func(where string) {
		var out bytes.Buffer
		if code := run([]string{"check", "--fleet", dir}, nil, &out, io.Discard); code != 0 {
			t.Errorf("%s: check exits %d:\n%s", where, code, &out)
		}
		// Few pages record a machine. Others may be unknown or refused, but show no fault in the fleet.
		for _, machine := range machines {
			out.Reset()
			if run([]string{"plan", "--fleet", dir, "--facts", machine}, nil, io.Discard, &out) == int(problem.Invalid) {
				t.Errorf("%s: on %s:\n%s", where, filepath.Base(machine), &out)
			}
		}
	}
	put("fleet.yaml", "version: 1\nname: docs\n")
	var again []block
	seen := map[string]bool{}
	for _, b := range files {
		if seen[b.file] {
			again = append(again, b)
			continue
		}
		seen[b.file] = true
		if filepath.Ext(b.file) == ".bu" {
			// A template is checked only if some rule names it.
			put(fmt.Sprintf("rules/names-%d.yaml", len(seen)),
				fmt.Sprintf("{name: names-%d, match: {system.product: none-such}, templates: [%q]}\n", len(seen), b.file))
		}
		put(b.file, b.text)
	}
	check("the page's files")
	for _, b := range again {
		put(b.file, b.text)
		check(b.where)
	}
}
