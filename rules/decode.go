package rules

import (
	"maps"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules/internal/match"
	"example.com/piezo/rules/internal/nodes"
)

var specFormat = &yamldoc.Format{Tag: "key", RequiredTag: "required", FoldKey: nodes.FoldKey, OneAsList: true}

// A decoder fills the spec types from the nodes of one file.
type decoder struct {
	nodes.Reader
	walker  yamldoc.Decoder
	slow    *slowFacts
	regexes *match.Budget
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
	decode(d *decoder, n *yaml.Node)
}

// A validator checks its fields against each other after they have been read.
type validator interface{ validate(d *decoder) }

func newDecoder(r nodes.Reader, slow *slowFacts, regexes *match.Budget) *decoder {
	d := &decoder{Reader: r, slow: slow, regexes: regexes}
	d.walker = yamldoc.Decoder{Format: specFormat, Visit: d.visit, Fail: d.Fail, UnknownKey: func(key *yaml.Node, known []string) {
		d.Fail(key, "unknown key %q; %s", key.Value, problem.Suggest(nodes.FoldKey(key.Value), known))
	}}
	return d
}

func (d *decoder) decode(n *yaml.Node, pointer any) { d.walker.Decode(n, pointer, "") }

func (d *decoder) visit(t yamldoc.Target) {
	target := t.Value.Addr().Interface()
	if l, ok := target.(located); ok {
		*l.at() = origin{d.Pos(t.Node), t.Node}
	}
	if self, ok := target.(selfDecoder); ok {
		self.decode(d, t.Node)
		return
	}
	if yamldoc.IsNull(t.Node) && t.Value.Kind() == reflect.Slice && (t.Key == "protect" || t.Key == "save_partitions") {
		d.Warn(t.Node, "%s has no entries, so it keeps nothing; check the indentation of the lines below it, or remove the key", t.Key)
	}
	d.walker.Fill(t)
	if v, ok := target.(validator); ok {
		v.validate(d)
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
