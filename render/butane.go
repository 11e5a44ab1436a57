package render

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/coreos/butane/config/common"
	butane "github.com/coreos/butane/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/report"
	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

type translationKey struct {
	shape  *shape
	values string
}

// A translation is Butane's result for a shape and the values that it saw.
type translation struct {
	config   types.Config
	kargs    []string
	problems problem.List // at positions in the parsed text
}

func translate(root *yaml.Node, values map[*yaml.Node]string, secret map[*yaml.Node]bool, files *localFiles) *translation {
	d := decoder{values: values, secret: secret, files: files}
	source, dialect := d.document(root)
	if len(d.problems) > 0 {
		return &translation{problems: d.problems}
	}
	t := &translation{}
	result, entries, err := runButane(source.Interface().(butane.Config), dialect.method, files.root)
	if t.problems = reported(entries, root, secret); len(t.problems) > 0 {
		return t
	}
	switch config, newest := result.(types.Config); {
	case err != nil:
	case newest:
		t.config = config
	case strings.HasPrefix(dialect.method, "ToMachineConfig"):
		var mc struct{ Spec machineConfigSpec }
		if err = convert(result, &mc); err == nil {
			err = json.Unmarshal(mc.Spec.Config, &t.config)
		}
		t.kargs, t.problems = mc.Spec.perMachine(func(key string) *yaml.Node { return descend(root, "openshift", butane.Snake(key)) })
	default:
		err = convert(result, &t.config)
	}
	if err != nil {
		t.problems.Add(problem.Invalid, yamldoc.Pos("", root), "Butane cannot translate the template: %v", err)
	}
	return t
}

// runButane survives Butane's panics, such as the one on an unknown boot_device layout.
func runButane(config butane.Config, method, folder string) (result any, entries report.Report, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	// Compression would cost more than the rest of a machine's rendering.
	return butane.Translate(config, method, common.TranslateOptions{FilesDir: folder, NoResourceAutoCompression: true})
}

func convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}

// maxProblems bounds what one template reports, since a loop can repeat a fault without end.
const maxProblems = 100

const secretMessage = "this entry is not valid with its secret in it, and the reason would show the secret; check the secret's text, and trim a final line break"

// reported makes an error of each entry, warnings too, at its place below root.
func reported(r report.Report, root *yaml.Node, secret map[*yaml.Node]bool) problem.List {
	var problems problem.List
	for _, e := range r.Entries[:min(len(r.Entries), maxProblems)] {
		path := e.Context.Path
		message := describe(e)
		for i := range len(path) + 1 {
			if secret[descend(root, path[:i]...)] {
				message = secretMessage
			}
		}
		problems.Add(problem.Invalid, yamldoc.Pos("", descend(root, path...)), "%s", message)
	}
	return problems
}

// describe puts the field's name before the library's message.
func describe(e report.Entry) string {
	var keys []string
	for _, step := range e.Context.Path {
		if key, ok := step.(string); ok {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return e.Message
	}
	return strings.Join(keys, ".") + ": " + e.Message
}
