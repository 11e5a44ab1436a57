package rules

import (
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// A reader fills the spec types from one file's nodes. The YAML library's own
// decoding would lose positions and read ids such as 0012345 as numbers.
type reader struct {
	file     string
	problems *problem.List
	mentions *mentions
}

// An origin is where a value was written.
type origin struct {
	pos  problem.Pos
	node *yaml.Node
}

func (o *origin) at() *origin { return o }

type located interface{ at() *origin }

// A selfDecoder reads its own node.
type selfDecoder interface {
	decode(r *reader, n *yaml.Node)
}

// A checker finds faults that span its fields, once they are read.
type checker interface{ check(r *reader) }

func (r *reader) pos(n *yaml.Node) problem.Pos { return yamldoc.Pos(r.file, n) }

func (r *reader) fail(n *yaml.Node, format string, args ...any) {
	r.problems.Add(problem.Invalid, r.pos(n), format, args...)
}

func (r *reader) warn(n *yaml.Node, format string, args ...any) {
	r.problems.Add(problem.Advice, r.pos(n), format, args...)
}

func (r *reader) decode(n *yaml.Node, v reflect.Value) {
	if v.Kind() == reflect.Pointer {
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = v.Elem()
	}
	target := v.Addr().Interface()
	if l, ok := target.(located); ok {
		*l.at() = origin{r.pos(n), n}
	}
	if d, ok := target.(selfDecoder); ok {
		d.decode(r, n)
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		r.fields(n, v)
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for key, child := range r.pairs(n) {
			item := reflect.New(v.Type().Elem()).Elem()
			r.decode(child, item)
			v.SetMapIndex(reflect.ValueOf(key.Value), item)
		}
	default:
		children := items(n)
		v.Set(reflect.MakeSlice(v.Type(), len(children), len(children)))
		for i, child := range children {
			r.decode(child, v.Index(i))
		}
	}
	if c, ok := target.(checker); ok {
		c.check(r)
	}
}

func (r *reader) fields(n *yaml.Node, v reflect.Value) {
	known := keysOf(v.Type())
	seen := map[string]bool{}
	for key, child := range r.pairs(n) {
		name := keyName(key.Value)
		field, ok := known[name]
		switch {
		case !ok:
			r.fail(key, "unknown key %q; %s", key.Value, problem.Suggest(name, sortedKeys(known)))
		case seen[name]:
			r.fail(key, "%s is given twice; keep one", name)
		default:
			seen[name] = true
			r.decode(child, v.FieldByIndex(field.Index))
		}
	}
	for name, field := range known {
		if _, need := field.Tag.Lookup("need"); need && !seen[name] && (n.Kind == yaml.MappingNode || isNull(n)) {
			r.fail(n, "the key %q is missing; add it", name)
		}
	}
}

// keysOf returns a spec struct's fields by key, those of embedded structs too.
func keysOf(t reflect.Type) map[string]reflect.StructField {
	if keys, ok := keysByType.Load(t); ok {
		return keys.(map[string]reflect.StructField)
	}
	keys := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if key := field.Tag.Get("key"); key != "" {
			keys[key] = field
		}
	}
	keysByType.Store(t, keys)
	return keys
}

var keysByType sync.Map

var keySpelling = strings.NewReplacer("-", "_", " ", "_")

// keyName forgives letter case, and dashes or spaces for underscores.
func keyName(typed string) string {
	return keySpelling.Replace(strings.ToLower(strings.TrimSpace(typed)))
}

// pairs yields a mapping's keys and values. Nothing at all is an empty mapping.
func (r *reader) pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if isNull(n) {
			return
		}
		if n.Kind != yaml.MappingNode {
			r.fail(n, "expected keys and values, found %s; write key: value", shapeOf(n))
			return
		}
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[0].Kind != yaml.ScalarNode {
				r.fail(n, unquotedAction)
			} else if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

const unquotedAction = `YAML reads {{ as a map; put quotes around the value, as in "{{ .vars.x }}"`

// scalar returns a node's characters as typed, be they 0012345 or null.
func (r *reader) scalar(n *yaml.Node) (string, bool) {
	switch {
	case isNull(n) && n.Value == "":
		r.fail(n, "the value is missing; give one or remove the key")
	case n.Kind == yaml.ScalarNode:
		return n.Value, true
	case n.Kind == yaml.MappingNode && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode:
		r.fail(n, unquotedAction)
	default:
		r.fail(n, "expected a single value, found %s", shapeOf(n))
	}
	return "", false
}

// items lets one value stand for a list of one.
func items(n *yaml.Node) []*yaml.Node {
	switch {
	case isNull(n):
		return nil
	case n.Kind == yaml.SequenceNode:
		return n.Content
	}
	return []*yaml.Node{n}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func shapeOf(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "keys and values"
	case yaml.SequenceNode:
		return "a list"
	}
	return quote(n.Value)
}

// sameNode ignores quoting, comments and the order of keys.
func sameNode(a, b *yaml.Node) bool {
	if a.Kind != b.Kind || a.Value != b.Value {
		return false
	}
	if a.Kind != yaml.MappingNode {
		return slices.EqualFunc(a.Content, b.Content, sameNode)
	}
	byKey := func(n *yaml.Node) map[string]*yaml.Node {
		children := map[string]*yaml.Node{}
		for pair := range slices.Chunk(n.Content, 2) {
			children[keyName(pair[0].Value)] = pair[1]
		}
		return children
	}
	return maps.EqualFunc(byKey(a), byKey(b), sameNode)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
