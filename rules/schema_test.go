package rules

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"example.com/piezo/internal/text/yamldoc"
)

func schemaValidator(t *testing.T, generate func() ([]byte, error)) func(text []byte) error {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	data, err := generate()
	must(err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	must(err)
	compiler := jsonschema.NewCompiler()
	must(compiler.AddResource("schema.json", document))
	compiled, err := compiler.Compile("schema.json")
	must(err)
	return func(text []byte) error {
		nodes, problems := yamldoc.Parse("f", text)
		must(problems.Err())
		for _, n := range nodes {
			var v any
			must(n.Decode(&v))
			if err := compiled.Validate(v); err != nil {
				return err
			}
		}
		return nil
	}
}

func TestSchemaTakesTheExamples(t *testing.T) {
	for pattern, generate := range map[string]func() ([]byte, error){"../examples/*/fleet.yaml": FleetSchema, "../examples/*/rules/*.yaml": RuleSchema} {
		validate := schemaValidator(t, generate)
		files, _ := filepath.Glob(pattern)
		if len(files) == 0 {
			t.Errorf("nothing matches %s", pattern)
		}
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err == nil {
				err = validate(text)
			}
			if err != nil {
				t.Errorf("%s: %v", file, err)
			}
		}
	}
}

func TestSchemaFindsMistakes(t *testing.T) {
	validate := schemaValidator(t, RuleSchema)
	for _, rule := range []string{
		"hostname: x", "{name: a, hostnme: x}", "{name: a, match: {system.prodcut: x}}", "{name: a, disks: {os: {erase: all}}}",
		"{name: a, disks: {os: {match: {speed: 1G}}}}", "{name: a, network: {e: {mtu: big}}}",
	} {
		if validate([]byte(rule)) == nil {
			t.Errorf("%s passed", rule)
		}
	}
}
