// Package nodes reads the YAML nodes of fleet.yaml and of rule files, and
// records each problem with its position. Start with [Reader].
package nodes

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules/internal/scalar"
)

// A Reader reads the nodes of one file.
type Reader struct {
	File     string
	Problems *problem.List
}

// Pos returns the position of a node.
func (r Reader) Pos(n *yaml.Node) problem.Pos { return yamldoc.Pos(r.File, n) }

// Fail records an error at a node.
func (r Reader) Fail(n *yaml.Node, format string, args ...any) {
	r.Problems.Add(problem.Invalid, r.Pos(n), format, args...)
}

// Warn records a warning at a node.
func (r Reader) Warn(n *yaml.Node, format string, args ...any) {
	r.Problems.Add(problem.Advice, r.Pos(n), format, args...)
}

// Pairs yields the keys and values of a mapping. A null is an empty mapping.
func (r Reader) Pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if n.Kind != yaml.MappingNode && !yamldoc.IsNull(n) {
			r.Fail(n, "expected keys and values, found %s; write key: value", describe(n))
			return
		}
		for pair := range slices.Chunk(n.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// Scalar returns a single value exactly as it was typed, even if it is 0012345 or null.
func (r Reader) Scalar(n *yaml.Node) (string, bool) {
	switch {
	case yamldoc.IsNull(n) && n.Value == "":
		r.Fail(n, "the value is missing; give one or remove the key")
	case n.Kind == yaml.ScalarNode:
		return n.Value, true
	default:
		r.Fail(n, "expected a single value, found %s", describe(n))
	}
	return "", false
}

// Literal parses a single value in which template actions are not allowed.
func Literal[T any](r Reader, n *yaml.Node, parse func(string) (T, error)) (val T, ok bool) {
	text, ok := r.Scalar(n)
	if !ok {
		return val, false
	}
	if HasAction(text) {
		r.Fail(n, "template actions are not allowed in this key; write the value itself")
		return val, false
	}
	val, err := parse(text)
	if err != nil {
		r.Fail(n, "%v", err)
	}
	return val, err == nil
}

// HasAction reports whether text contains a template action.
func HasAction(text string) bool { return strings.Contains(text, "{{") }

// Items returns the items of a list. A single value counts as a list of one.
func Items(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.SequenceNode || yamldoc.IsNull(n) {
		return n.Content
	}
	return []*yaml.Node{n}
}

var keySeparators = strings.NewReplacer("-", "_", " ", "_")

// FoldKey returns a key in lower case, with underscores for dashes and spaces.
func FoldKey(key string) string {
	return keySeparators.Replace(strings.ToLower(strings.TrimSpace(key)))
}

// Equal compares two nodes, ignoring quotes, comments and the order of keys.
func Equal(a, b *yaml.Node) bool {
	if a.Kind != b.Kind || a.Value != b.Value {
		return false
	}
	if a.Kind != yaml.MappingNode {
		return slices.EqualFunc(a.Content, b.Content, Equal)
	}
	byKey := func(n *yaml.Node) map[string]*yaml.Node {
		children := map[string]*yaml.Node{}
		for pair := range slices.Chunk(n.Content, 2) {
			children[FoldKey(pair[0].Value)] = pair[1]
		}
		return children
	}
	return maps.EqualFunc(byKey(a), byKey(b), Equal)
}

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "keys and values"
	case yaml.SequenceNode:
		return "a list"
	}
	return scalar.Quote(n.Value)
}
