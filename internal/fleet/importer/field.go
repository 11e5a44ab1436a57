package importer

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// A source is one input file. It remembers which values were read, so that all
// others can be reported as dropped.
type source struct {
	name     string
	json     bool // so a bare 123 was meant as a number
	read     map[*yaml.Node]bool
	problems *problem.List
}

// A field is one value in a source. If it is absent, it reads as empty.
type field struct {
	*source
	node *yaml.Node
	path string
	pos  problem.Pos
}

func (f field) child(path string, at, node *yaml.Node) field {
	return field{f.source, node, strings.TrimPrefix(f.path+path, "."), yamldoc.Pos(f.name, at)}
}

func (f field) is(kind yaml.Kind) bool { return f.node != nil && f.node.Kind == kind }

// empty reports whether the field is absent, null or has no content.
func (f field) empty() bool {
	return f.node == nil || f.node.Tag == "!!null" || f.node.Value == "" && len(f.node.Content) == 0
}

func (f field) fail(format string, args ...any) {
	f.problems.Add(problem.Invalid, f.pos, format, args...)
}

// warn explains what happens to the field, and replaces the general warning of warnUnread.
func (f field) warn(format string, args ...any) {
	f.markRead()
	f.problems.Add(problem.Advice, f.pos, format, args...)
}

func (f field) markRead() {
	if f.node != nil {
		f.read[f.node] = true
	}
}

// ignore marks keys as read that are bookkeeping and not settings.
func (f field) ignore(keys ...string) {
	for _, key := range keys {
		f.get(key).markRead()
	}
}

// expect reports whether the field is of this kind, and adds one error if it is of another.
func (f field) expect(kind yaml.Kind, what string) bool {
	if !f.is(kind) && !f.empty() && !f.read[f.node] {
		f.markRead()
		f.fail("%s must be %s", f.path, what)
	}
	return f.is(kind) && !f.empty()
}

// get ignores letter case, as the other tools do, and reads "Instance Info" as instance_info.
func (f field) get(keys ...string) field {
	for _, key := range keys {
		next := field{f.source, nil, strings.TrimPrefix(f.path+"."+key, "."), f.pos}
		if f.expect(yaml.MappingNode, "a map") {
			for i := 0; i < len(f.node.Content); i += 2 {
				if k := f.node.Content[i]; strings.EqualFold(strings.ReplaceAll(k.Value, " ", "_"), key) {
					next = f.child("."+key, k, f.node.Content[i+1])
					break
				}
			}
		}
		f = next
	}
	return f
}

func (f field) has(key string) bool { return f.is(yaml.MappingNode) && f.get(key).node != nil }

// or is the field, or the other one if it is empty.
func (f field) or(other field) field {
	if f.empty() {
		return other
	}
	return f
}

func (f field) entries(yield func(string, field) bool) {
	if !f.expect(yaml.MappingNode, "a map") {
		return
	}
	for i := 0; i < len(f.node.Content); i += 2 {
		key := f.node.Content[i]
		if !yield(key.Value, f.child("."+key.Value, key, f.node.Content[i+1])) {
			return
		}
	}
}

func (f field) list() []field {
	if !f.expect(yaml.SequenceNode, "a list") {
		return nil
	}
	items := make([]field, len(f.node.Content))
	for i, item := range f.node.Content {
		items[i] = f.child("[]", item, item)
	}
	return items
}

// peek returns the field's text without marking it as read.
func (f field) peek() string {
	if !f.expect(yaml.ScalarNode, "a single value") {
		return ""
	}
	return strings.TrimSpace(f.node.Value)
}

func (f field) text() string {
	defer f.markRead()
	return f.peek()
}

func (f field) number() int {
	text := f.text()
	n, err := strconv.Atoi(text)
	if err != nil && text != "" {
		f.fail("%s is %q, but it must be a whole number", f.path, text)
	}
	return n
}

func (f field) boolean() bool {
	switch text := f.text(); strings.ToLower(text) {
	case "1", "t", "true", "on", "y", "yes":
		return true
	case "", "0", "f", "false", "off", "n", "no":
	default:
		f.fail("%s is %q, but it must be true or false", f.path, text)
	}
	return false
}

// ignoreDefault marks a key as read if its value is also piezo's default.
func (f field) ignoreDefault(key, value string) {
	if v := f.get(key); v.is(yaml.ScalarNode) && strings.EqualFold(v.peek(), value) {
		v.markRead()
	}
}

func (f field) anyRead(n *yaml.Node) bool {
	return f.read[n] || slices.ContainsFunc(n.Content, f.anyRead)
}

// warnUnread warns of every field that was not read. It shows no values, which could be passwords.
func (f field) warnUnread() {
	switch {
	case f.empty() || f.read[f.node]:
	case f.path != "" && !f.anyRead(f.node):
		f.warn("%s has no equivalent and is not imported", f.path)
	case f.is(yaml.MappingNode):
		for _, child := range f.entries {
			child.warnUnread()
		}
	default:
		for _, item := range f.list() {
			item.warnUnread()
		}
	}
}
