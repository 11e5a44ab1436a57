package rules

import (
	"encoding/json"
	"reflect"

	"example.com/piezo/rules/internal/match"
)

// FleetSchema returns the JSON Schema of fleet.yaml, for editors.
func FleetSchema() ([]byte, error) {
	defs := definitions{}
	root := defs.of(reflect.TypeFor[fleetSpec]())
	return defs.document("piezo fleet.yaml", root)
}

// RuleSchema returns the JSON Schema of a document in the folder rules.
func RuleSchema() ([]byte, error) {
	defs := definitions{}
	defs["rule"] = defs.of(reflect.TypeFor[ruleSpec]())
	return defs.document("piezo rule", oneOrList(ref("rule")))
}

type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Patterns    map[string]*schema `json:"patternProperties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	More        *bool              `json:"additionalProperties,omitempty"`
	Definitions definitions        `json:"definitions,omitempty"`
}

type definitions map[string]*schema

// A describer has a schema that cannot be derived from its Go fields.
type describer interface{ describe(definitions) *schema }

// The reference is wrapped because draft 7, which editors know best, ignores a description beside one.
func ref(name string) *schema { return &schema{AnyOf: []*schema{{Ref: "#/definitions/" + name}}} }

func anyScalar() *schema { return &schema{Type: []string{"string", "number", "boolean"}} }

func object(properties map[string]*schema) *schema {
	return &schema{Type: []string{"object", "null"}, Properties: properties, More: new(false)}
}

func oneOrList(item *schema) *schema {
	return &schema{AnyOf: []*schema{item, {Type: []string{"array", "null"}, Items: item}}}
}

func (defs definitions) document(title string, root *schema) ([]byte, error) {
	root.Dialect, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", title, defs
	return json.MarshalIndent(root, "", "  ")
}

func (defs definitions) of(t reflect.Type) *schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if d, ok := reflect.New(t).Interface().(describer); ok {
		return d.describe(defs)
	}
	switch t.Kind() {
	case reflect.Slice:
		return oneOrList(defs.of(t.Elem()))
	case reflect.Map:
		return &schema{Type: []string{"object", "null"}, Patterns: map[string]*schema{"": defs.of(t.Elem())}}
	}
	s := object(map[string]*schema{})
	fields := specFormat.Fields(t)
	for _, key := range sortedKeys(fields) {
		s.Properties[key] = defs.of(fields[key].Type)
		s.Properties[key].Description = fields[key].Tag.Get("doc")
		if fields[key].Required {
			s.Required = append(s.Required, key)
		}
	}
	return s
}

func (l *literal[T]) describe(definitions) *schema {
	switch v := any(l.val).(type) {
	case enum:
		return &schema{Enum: v.values()}
	case boolean:
		return &schema{Type: []string{"boolean"}}
	case wholeNumber, generation, formatVersion, vlanID, mtu:
		return &schema{Type: []string{"integer"}}
	}
	return anyScalar()
}

func (v *value[T]) describe(defs definitions) *schema {
	return &schema{AnyOf: []*schema{v.literal.describe(defs), {Type: []string{"string"}, Pattern: `\{\{`}}}
}

func (*variable) describe(definitions) *schema          { return &schema{} }
func (*machineMatch) describe(defs definitions) *schema { return defs.match(match.Machine) }
func (*diskMatch) describe(defs definitions) *schema    { return defs.match(match.Disk) }
func (*nicMatch) describe(defs definitions) *schema     { return defs.match(match.NIC) }

func (defs definitions) match(of *match.Catalog) *schema {
	name := of.Noun + "-match"
	if defs[name] != nil {
		return ref(name)
	}
	defs["matcher"] = &schema{AnyOf: []*schema{
		anyScalar(),
		{Type: []string{"array"}, Items: ref("matcher")},
		object(map[string]*schema{"not": ref("matcher"), "regex": anyScalar(), "exists": {Type: []string{"boolean"}}}),
	}}
	s := object(map[string]*schema{"any": oneOrList(ref(name)), "all": oneOrList(ref(name))})
	defs[name] = s
	for _, key := range of.Names() {
		switch items := of.Items(key); {
		case items != nil:
			s.Properties[key] = oneOrList(object(map[string]*schema{"match": defs.match(items), "count": anyScalar()}))
		case of.IsGroup(key):
			s.Properties[key] = &schema{Type: []string{"object"}}
		default:
			s.Properties[key] = ref("matcher")
		}
	}
	if of == match.Machine {
		s.Properties["vars"] = &schema{Type: []string{"object"}}
		s.Patterns = map[string]*schema{`^vars\.`: ref("matcher")}
	}
	return ref(name)
}
