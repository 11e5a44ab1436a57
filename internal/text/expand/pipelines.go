package expand

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template/parse"
	"unicode"

	"example.com/piezo/internal/text/problem"
)

// A missingKey is an error unless the function default or has receives it.
type missingKey struct {
	node parse.Node
	key  string
	in   Data
}

func (m *missingKey) Error() string {
	what := m.node.String() + " is not set"
	if !strings.HasSuffix(m.node.String(), "."+m.key) {
		what += fmt.Sprintf(": there is no %q", m.key)
	}
	hint := problem.Suggest(m.key, slices.Collect(maps.Keys(m.in)))
	if strings.HasSuffix(hint, "?") {
		return what + "; " + hint
	}
	what += "; set it, or give it a default"
	if names, listed := strings.CutPrefix(hint, "use one of "); listed {
		what += " (these are set: " + names + ")"
	}
	return what
}

// offset is where the name starts; the parser gives a.b.c the position of b.
func (m *missingKey) offset() int {
	var parts []string
	dot := 0
	switch n := m.node.(type) {
	case *parse.FieldNode:
		parts, dot = n.Ident, 1
	case *parse.VariableNode:
		parts = n.Ident
	}
	if len(parts) > 1 {
		return max(int(m.node.Position())-len(parts[0])-dot, 0)
	}
	return int(m.node.Position())
}

// isForeign reports whether the key looks like a Go field, as other programs' templates have them.
func (m *missingKey) isForeign() bool {
	_, name, _ := strings.Cut(m.node.String(), ".")
	return name != "" && unicode.IsUpper(rune(name[0]))
}

func isMissing(err error) bool {
	_, ok := errors.AsType[*missingKey](err)
	return ok
}

func (s *state) pipeline(dot value, pipe *parse.PipeNode) (value, error) {
	v, err := s.command(dot, pipe.Cmds[0], nil)
	for _, cmd := range pipe.Cmds[1:] {
		if name := functionName(cmd); isMissing(err) && (name == "default" || name == "has") {
			v, err = value{}, nil
		}
		if err == nil {
			piped := v
			v, err = s.command(dot, cmd, &piped)
		}
	}
	return v, err
}

func functionName(cmd *parse.CommandNode) string {
	if id, ok := cmd.Args[0].(*parse.IdentifierNode); ok {
		return id.Ident
	}
	return ""
}

func (s *state) command(dot value, cmd *parse.CommandNode, piped *value) (value, error) {
	if err := s.step(cmd, len(cmd.Args)); err != nil {
		return value{}, err
	}
	name := functionName(cmd)
	if name == "" {
		if len(cmd.Args) > 1 || piped != nil {
			return value{}, s.errorf(cmd, "%s is not a function, so it takes no arguments; a function's name comes first, as in eq .a .b", cmd.Args[0])
		}
		return s.operand(dot, cmd.Args[0])
	}
	args := make([]value, 0, len(cmd.Args))
	for _, node := range cmd.Args[1:] {
		v, err := s.operand(dot, node)
		if err != nil && (!isMissing(err) || name != "default" && name != "has") {
			return value{}, err
		}
		if name == "and" && !v.truth() || name == "or" && v.truth() {
			return v, nil
		}
		args = append(args, v)
	}
	if piped != nil {
		args = append(args, *piped)
	}
	return s.call(cmd, name, args)
}

func (s *state) call(n parse.Node, name string, args []value) (value, error) {
	f := functions[name]
	if len(args) < f.min || len(args) > f.max {
		return value{}, s.errorf(n, "wrong number of arguments for %s; write %s %s", name, name, f.usage)
	}
	// Work on long text or lists counts as many steps.
	cost := 0
	for _, a := range args {
		cost += a.weight()
	}
	if err := s.step(n, cost); err != nil {
		return value{}, err
	}
	v, err := f.call(s, args)
	if m, ok := errors.AsType[*missingKey](err); ok {
		m.node = n
		return value{}, m
	}
	if e, ok := errors.AsType[*Error](err); ok && e.Included != "" {
		return value{}, e
	}
	if text, ok := v.v.(string); err == nil && ok && len(text) > maxOutput {
		err = errTooLong
	}
	if err != nil {
		return value{}, s.errorf(n, "%s: %v", name, err)
	}
	return v, s.step(n, v.weight())
}

func (s *state) operand(dot value, node parse.Node) (value, error) {
	switch n := node.(type) {
	case *parse.DotNode:
		return dot, nil
	case *parse.FieldNode:
		return s.fields(n, dot, n.Ident)
	case *parse.VariableNode:
		v, err := s.variable(n)
		if err != nil {
			return value{}, err
		}
		return s.fields(n, *v, n.Ident[1:])
	case *parse.ChainNode:
		v, err := s.operand(dot, n.Node)
		if err != nil {
			return value{}, err
		}
		return s.fields(n, v, n.Field)
	case *parse.PipeNode:
		return s.pipeline(dot, n)
	case *parse.IdentifierNode:
		return s.call(n, n.Ident, nil)
	case *parse.StringNode:
		return value{v: n.Text}, nil
	case *parse.BoolNode:
		return value{v: n.True}, nil
	case *parse.NumberNode:
		if n.IsInt && !strings.Contains(n.Text, ".") {
			return value{v: n.Int64}, nil
		}
		return value{v: n.Text}, nil
	}
	return value{}, s.errorf(node, "%s is not a value; test for a key with has", node)
}

func (s *state) fields(n parse.Node, v value, keys []string) (value, error) {
	for _, key := range keys {
		var err error
		if v, err = v.get(key); err == nil {
			continue
		}
		if m, ok := errors.AsType[*missingKey](err); ok {
			m.node = n
			return value{}, m
		}
		return value{}, s.errorf(n, "%s: %v", n, err)
	}
	return v, nil
}
