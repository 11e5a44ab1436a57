package inspect

import (
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// maxEntries limits each list in a facts file, since an entry takes far more memory than its text.
const maxEntries = 10_000

var factsFormat = yamldoc.Format{Tag: "json", FoldKey: foldKey, OneAsList: true, SkipNull: true}

// A factsDecoder reads hand-written facts, and stops at the first error.
type factsDecoder struct {
	yamldoc.Decoder
	file string
	err  error
}

func decodeYAML(file string, data []byte, facts *Facts) error {
	docs, problems := yamldoc.Parse(file, data)
	if len(problems) > 0 {
		return problems[0]
	}
	if len(docs) == 0 {
		return nil
	}
	d, root := &factsDecoder{file: file}, docs[0]
	d.Decoder = yamldoc.Decoder{Format: &factsFormat, Visit: d.visit, UnknownKey: d.unknownKey, Fail: d.fail}
	if len(docs) > 1 {
		d.fail(docs[1], "a second document starts here; put each machine in its own file")
	}
	if root.Kind != yaml.MappingNode {
		d.fail(root, `this is not a facts file, which has keys and values in JSON or YAML; record a machine with "piezo inspect -o json"`)
		return d.err
	}
	// A newer format may differ in any way, so its version is checked first.
	for i := 0; i < len(root.Content); i += 2 {
		if n := root.Content[i+1]; foldKey(root.Content[i].Value) == "version" && strings.TrimSuffix(n.Value, ".0") != strconv.Itoa(Version) {
			d.fail(n, "these facts have version %q and this piezo reads version %d; use a newer piezo, or record them again", n.Value, Version)
		}
	}
	d.Decode(root, facts, "the file")
	return d.err
}

func (d *factsDecoder) fail(n *yaml.Node, format string, args ...any) {
	if d.err == nil {
		d.err = problem.New(problem.Invalid, yamldoc.Pos(d.file, n), format, args...)
	}
}

func (d *factsDecoder) visit(t yamldoc.Target) {
	switch n := t.Node; {
	case d.err != nil:
	case n.Kind == yaml.SequenceNode && len(n.Content) > maxEntries:
		d.fail(n, "%s has more than the limit of %d entries; is this a facts file?", t.Key, maxEntries)
	case t.IsContainer():
		d.Fill(t)
	case n.Kind != yaml.ScalarNode:
		d.fail(n, "%s must be a single value", t.Key)
	default:
		if want := setScalar(t.Key, strings.TrimSpace(n.Value), t.Value); want != "" {
			d.fail(n, "%s is %q; write %s", t.Key, n.Value, want)
		}
	}
}

// unknownKey reports a likely typo. It ignores other keys, which a later piezo may have added.
func (d *factsDecoder) unknownKey(key *yaml.Node, known []string) {
	typed := foldKey(key.Value)
	if d.err != nil || len(typed) >= 32 {
		return
	}
	for _, name := range known {
		if folded := foldKey(name); levenshtein.ComputeDistance(folded, typed) <= 1+len(folded)/6 {
			d.fail(key, "unknown key %q; did you mean %q?", key.Value, name)
		}
	}
}

var keyFolder = strings.NewReplacer("_", "", "-", "", " ", "")

func foldKey(key string) string { return keyFolder.Replace(strings.ToLower(key)) }

// setScalar stores the characters as typed, or says what it wanted instead.
func setScalar(key, typed string, v reflect.Value) (want string) {
	switch v.Kind() {
	case reflect.Bool:
		on, ok := yamldoc.Bool(typed)
		if !ok {
			return "true or false"
		}
		v.SetBool(on)
	case reflect.Int:
		n, err := strconv.Atoi(strings.TrimSuffix(typed, ".0"))
		if err != nil {
			return "a whole number"
		}
		v.SetInt(int64(n))
	case reflect.Uint64:
		n, err := humanize.ParseBytes(typed)
		if err != nil || n > math.MaxInt64 || strings.Contains(typed, ",") {
			return "a number of bytes, or a size such as 960GB"
		}
		v.SetUint(n)
	default:
		if key == "mac" {
			if _, ok := canonicalMAC(typed); !ok {
				return "a MAC such as \"02:00:5e:10:00:01\""
			}
		}
		v.SetString(typed)
	}
	return ""
}
