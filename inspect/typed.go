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

// maxEntries bounds each list of facts, whose entries take far more memory than text.
const maxEntries = 10_000

// A typedDecoder reads facts as people type them. YAML's own decoder would not
// do: it knows no JSON tags, and its errors name no key.
type typedDecoder struct{ file string }

func decodeTyped(file string, data []byte, facts *Facts) error {
	docs, problems := yamldoc.Parse(file, data)
	if len(problems) > 0 {
		return problems[0]
	}
	if len(docs) == 0 {
		return nil
	}
	d, root := typedDecoder{file}, docs[0]
	if len(docs) > 1 {
		return d.fault(docs[1], "a second document starts here; keep one machine a file")
	}
	// A newer format may differ in any way, so its version is judged first.
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if n := root.Content[i+1]; foldKey(root.Content[i].Value) == "version" && strings.TrimSuffix(n.Value, ".0") != strconv.Itoa(Version) {
			return d.fault(n, "these facts have version %q and this piezo reads version %d; use a newer piezo, or record them again", n.Value, Version)
		}
	}
	return d.decode("the file", root, reflect.ValueOf(facts).Elem())
}

func (d *typedDecoder) fault(n *yaml.Node, format string, args ...any) error {
	return problem.New(problem.Invalid, yamldoc.Pos(d.file, n), format, args...)
}

func (d *typedDecoder) decode(key string, n *yaml.Node, v reflect.Value) error {
	switch kind := v.Kind(); {
	case n.Tag == "!!null":
		return nil
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.decode(key, n, v.Elem())
	case kind == reflect.Slice:
		items := n.Content
		if n.Kind != yaml.SequenceNode {
			items = []*yaml.Node{n}
		}
		if len(items) > maxEntries {
			return d.fault(n, "%s has more than the limit of %d entries; is this a facts file?", key, maxEntries)
		}
		for _, item := range items {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			if err := d.decode(key, item, v.Index(v.Len()-1)); err != nil {
				return err
			}
		}
		return nil
	case kind == reflect.Struct || kind == reflect.Map:
		return d.mapping(key, n, v)
	case n.Kind != yaml.ScalarNode:
		return d.fault(n, "%s must be a single value", key)
	}
	if want := setScalar(key, strings.TrimSpace(n.Value), v); want != "" {
		return d.fault(n, "%s is %q; write %s", key, n.Value, want)
	}
	return nil
}

func (d *typedDecoder) mapping(key string, n *yaml.Node, v reflect.Value) error {
	if n.Kind != yaml.MappingNode {
		return d.fault(n, "%s must hold keys and values, as \"piezo inspect -o json\" prints them", key)
	}
	if v.Kind() == reflect.Map {
		v.Set(reflect.MakeMap(v.Type()))
	}
	seen := map[string]bool{}
	for i := 0; i < len(n.Content); i += 2 {
		name, value := n.Content[i], n.Content[i+1]
		if seen[foldKey(name.Value)] && v.Kind() == reflect.Struct {
			return d.fault(name, "%q is given twice; keep one", name.Value)
		}
		seen[foldKey(name.Value)] = true
		if err := d.entry(name, value, v); err != nil {
			return err
		}
	}
	return nil
}

// entry passes over keys that a later piezo may have added, but not over a slip of the pen.
func (d *typedDecoder) entry(name, value *yaml.Node, v reflect.Value) error {
	if v.Kind() == reflect.Map {
		item := reflect.New(v.Type().Elem()).Elem()
		err := d.decode(name.Value, value, item)
		v.SetMapIndex(reflect.ValueOf(name.Value), item)
		return err
	}
	typed, near := foldKey(name.Value), ""
	for _, field := range reflect.VisibleFields(v.Type()) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch known := foldKey(key); {
		case key == "":
		case known == typed:
			return d.decode(key, value, v.FieldByIndex(field.Index))
		case len(typed) < 32 && levenshtein.ComputeDistance(known, typed) <= 1+len(known)/6:
			near = key
		}
	}
	if near != "" {
		return d.fault(name, "unknown key %q; did you mean %q?", name.Value, near)
	}
	return nil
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
