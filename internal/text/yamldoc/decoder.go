package yamldoc

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// A Format says how the keys of one kind of file map to struct fields. It
// caches the fields of each type, so keep it in a package-level variable.
type Format struct {
	Tag         string              // the struct tag that holds a field's key
	RequiredTag string              // a struct tag that marks a key as required; optional
	FoldKey     func(string) string // makes all spellings of a key equal; nil means exact keys
	OneAsList   bool                // a single value is accepted as a list of one
	SkipNull    bool                // a null leaves its field unset; otherwise it is visited

	fields sync.Map // reflect.Type to map[string]StructField
}

// A StructField is a field of a struct that a key fills.
type StructField struct {
	reflect.StructField
	Key      string
	Required bool
}

// Fields returns the fields of a struct type by folded key, including those of
// embedded structs. The map is shared: do not change it.
func (f *Format) Fields(t reflect.Type) map[string]StructField {
	if cached, ok := f.fields.Load(t); ok {
		return cached.(map[string]StructField)
	}
	fields := map[string]StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get(f.Tag), ","); key != "" {
			_, required := field.Tag.Lookup(f.RequiredTag)
			fields[f.fold(key)] = StructField{field, key, required}
		}
	}
	f.fields.Store(t, fields)
	return fields
}

func (f *Format) fold(key string) string {
	if f.FoldKey == nil {
		return key
	}
	return f.FoldKey(key)
}

// A Target is a YAML node and the Go value that it is to fill.
type Target struct {
	Node   *yaml.Node
	Value  reflect.Value // addressable, and never a pointer
	Key    string        // the key of this value, or of the list that it is in
	Parent string        // the key above Key
}

// IsContainer reports whether the value is a struct, map or slice, which [Decoder.Fill] can fill.
func (t Target) IsContainer() bool {
	kind := t.Value.Kind()
	return kind == reflect.Struct || kind == reflect.Map || kind == reflect.Slice
}

// A Decoder fills Go values from the nodes that [Parse] returns. The YAML
// library's own decoder loses positions, and reads an id like 0012345 as a number.
type Decoder struct {
	Format *Format
	// Visit is called for every value. It stores single values itself, and
	// calls [Decoder.Fill] for a container.
	Visit func(Target)
	// UnknownKey is called for a key that the struct has no field for.
	UnknownKey func(key *yaml.Node, known []string)
	// Fail records a problem. Decoding continues.
	Fail func(n *yaml.Node, format string, args ...any)
}

// Decode fills what pointer points to. Messages use name for the whole value.
func (d *Decoder) Decode(n *yaml.Node, pointer any, name string) {
	d.visit(Target{Node: n, Value: reflect.ValueOf(pointer).Elem(), Key: name})
}

func (d *Decoder) visit(t Target) {
	if d.Format.SkipNull && IsNull(t.Node) {
		return
	}
	if t.Value.Kind() == reflect.Pointer {
		if t.Value.IsNil() {
			t.Value.Set(reflect.New(t.Value.Type().Elem()))
		}
		t.Value = t.Value.Elem()
	}
	d.Visit(t)
}

// Fill visits the items of a slice, or the entries of a struct or map. A null is an empty container.
func (d *Decoder) Fill(t Target) {
	switch n := t.Node; {
	case t.Value.Kind() == reflect.Slice:
		d.fillSlice(t)
	case n.Kind != yaml.MappingNode && !IsNull(n):
		d.Fail(n, "%s must contain keys and values, written as key: value; check the dashes and the indentation", cmp.Or(t.Key, "this"))
	case t.Value.Kind() == reflect.Map:
		d.fillMap(t)
	default:
		d.fillStruct(t)
	}
}

func (d *Decoder) fillSlice(t Target) {
	items := t.Node.Content
	if t.Node.Kind != yaml.SequenceNode && !IsNull(t.Node) {
		if !d.Format.OneAsList {
			d.Fail(t.Node, "%s must be a list; check the dashes and the indentation", t.Key)
			return
		}
		items = []*yaml.Node{t.Node}
	}
	t.Value.Set(reflect.MakeSlice(t.Value.Type(), len(items), len(items)))
	for i, item := range items {
		d.visit(Target{item, t.Value.Index(i), t.Key, t.Parent})
	}
}

func (d *Decoder) fillMap(t Target) {
	t.Value.Set(reflect.MakeMap(t.Value.Type()))
	for pair := range slices.Chunk(t.Node.Content, 2) {
		item := reflect.New(t.Value.Type().Elem()).Elem()
		d.visit(Target{pair[1], item, pair[0].Value, t.Key})
		t.Value.SetMapIndex(reflect.ValueOf(pair[0].Value), item)
	}
}

func (d *Decoder) fillStruct(t Target) {
	fields := d.Format.Fields(t.Value.Type())
	seen := make([]string, 0, 16)
	for pair := range slices.Chunk(t.Node.Content, 2) {
		switch field, ok := fields[d.Format.fold(pair[0].Value)]; {
		case !ok:
			d.UnknownKey(pair[0], sortedKeys(fields))
		case slices.Contains(seen, field.Key):
			d.Fail(pair[0], "the key %q is given twice; keep one", field.Key)
		default:
			seen = append(seen, field.Key)
			d.visit(Target{pair[1], t.Value.FieldByIndex(field.Index), field.Key, t.Key})
		}
	}
	if d.Format.RequiredTag == "" {
		return
	}
	for _, field := range fields {
		if field.Required && !slices.Contains(seen, field.Key) {
			d.Fail(t.Node, "the key %q is missing; add it", field.Key)
		}
	}
}

func sortedKeys(fields map[string]StructField) []string {
	keys := make([]string, 0, len(fields))
	for _, field := range fields {
		keys = append(keys, field.Key)
	}
	slices.Sort(keys)
	return keys
}

// IsNull reports whether a node is empty, null or ~.
func IsNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
