package rules

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/rules/internal/nodes"
)

// A parser is a type of setting that parses and checks its own text.
type parser[T any] interface {
	parse(text string) (T, error)
}

// A literal is a setting in which template actions are not allowed.
type literal[T parser[T]] struct {
	origin
	val T
	ok  bool
}

func (l *literal[T]) decode(d *decoder, n *yaml.Node) {
	l.val, l.ok = nodes.Literal(d.Reader, n, l.val.parse)
}

// or returns the value, or fallback if it is absent or invalid.
func (l *literal[T]) or(fallback T) T {
	if l == nil || !l.ok {
		return fallback
	}
	return l.val
}

// A value is a setting that may contain template actions. If it does, it is parsed again for each machine.
type value[T parser[T]] struct {
	literal[T]
	template *template
}

func (v *value[T]) decode(d *decoder, n *yaml.Node) {
	if nodes.HasAction(n.Value) {
		v.template = d.template(n, n.Value)
	} else {
		v.literal.decode(d, n)
	}
}

// get returns the value for the resolver's machine. ok is false if it is absent or invalid.
func (v *value[T]) get(r *resolver) (val T, ok bool) {
	if v == nil {
		return val, false
	}
	val, ok = v.val, v.ok
	if v.template != nil {
		var text string
		if text, _, ok = r.expand(v.template); ok {
			var err error
			if val, err = val.parse(text); err != nil {
				r.invalid(v.pos, "%v", err)
				ok = false
			}
		}
	}
	if !ok {
		r.failures++
	}
	return val, ok
}

func (v *value[T]) result(r *resolver) (string, bool) {
	if v.node.Kind != yaml.ScalarNode {
		return "", false
	}
	val, ok := v.get(r)
	return fmt.Sprint(val), ok
}

// getOr is get with a fallback.
func (v *value[T]) getOr(r *resolver, fallback T) T {
	if val, ok := v.get(r); ok {
		return val
	}
	return fallback
}

// A template is a value with template actions.
type template struct {
	origin
	parsed *expand.Template
}

func (d *decoder) template(n *yaml.Node, text string) *template {
	parsed, err := expand.Parse(text)
	if err != nil {
		d.Fail(n, "%v", err)
		return nil
	}
	d.slow.addActions(parsed.Uses())
	return &template{origin{d.Pos(n), n}, parsed}
}
