package expand

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// The standard library parses templates, but its executor cannot count steps,
// tell where a value came from or read "false" as false. So the tree is walked here.

var (
	errBreak    = errors.New("break")
	errContinue = errors.New("continue")
	errTooLong  = errors.New("the template's output exceeds the limit of 16 MiB; make it smaller")
)

type variable struct {
	name  string
	value value
}

type state struct {
	*Tally
	template *Template
	files    Files
	data     Data
	vars     []variable
	out      *Output
	text     strings.Builder
	failures []*Error
	depth    int
}

const maxFailures = 20

func (s *state) record(err error) {
	e, _ := errors.AsType[*Error](err)
	if m, ok := errors.AsType[*missingKey](err); ok {
		e = errorAt(s.template.source, m.offset(), "%s", m)
		e.Foreign = m.isForeign()
	}
	if n := len(s.failures); n > 0 {
		s.failures[n-1].Next = e
	}
	s.failures = append(s.failures, e)
}

func (s *state) errorf(n parse.Node, format string, args ...any) error {
	return errorAt(s.template.source, int(n.Position()), format, args...)
}

func (s *state) step(n parse.Node, steps int) error {
	if s.steps += steps; s.steps > maxSteps {
		return s.errorf(n, "the template exceeds the limit of a million steps; shorten its loops")
	}
	return nil
}

func (s *state) list(dot value, list *parse.ListNode) error {
	if list == nil {
		return nil
	}
	for _, n := range list.Nodes {
		if err := s.node(dot, n); err != nil {
			return err
		}
	}
	return nil
}

// body runs a nested list, and then drops the variables that it declared.
func (s *state) body(dot value, list *parse.ListNode) error {
	if s.depth++; s.depth > maxDepth {
		return s.errorf(list, "the template nests deeper than the limit of %d; look for a template that calls itself", maxDepth)
	}
	outer := len(s.vars)
	err := s.list(dot, list)
	s.vars = s.vars[:outer]
	s.depth--
	return err
}

func (s *state) node(dot value, node parse.Node) error {
	switch n := node.(type) {
	case *parse.TextNode:
		s.out.marks = append(s.out.marks, mark{out: s.text.Len(), in: int(n.Pos)})
		s.text.Write(n.Text)
		return s.countOutput(n, len(n.Text))
	case *parse.ActionNode:
		v, err := s.pipeline(dot, n.Pipe)
		if isMissing(err) && len(n.Pipe.Decl) == 0 && len(s.failures) < maxFailures {
			s.record(err)
			return nil
		}
		if err != nil {
			return err
		}
		if len(n.Pipe.Decl) > 0 {
			return s.assign(n.Pipe, v)
		}
		return s.emit(n, v)
	case *parse.IfNode:
		return s.branch(dot, &n.BranchNode)
	case *parse.WithNode:
		return s.branch(dot, &n.BranchNode)
	case *parse.RangeNode:
		return s.loop(dot, n)
	case *parse.TemplateNode:
		return s.invoke(dot, n)
	case *parse.BreakNode:
		return errBreak
	case *parse.ContinueNode:
		return errContinue
	}
	return nil
}

func (s *state) countOutput(n parse.Node, bytes int) error {
	if s.size += bytes; s.size > maxOutput {
		return s.errorf(n, "%v", errTooLong)
	}
	return s.step(n, 1)
}

func (s *state) emit(n *parse.ActionNode, v value) error {
	text, err := v.text()
	if err != nil {
		return s.errorf(n, "%s: %v", n.Pipe, err)
	}
	s.out.marks = append(s.out.marks, mark{out: s.text.Len(), in: int(n.Pos), token: true})
	parts := []Value{{Text: text, Origin: v.origin}}
	if v.included != nil {
		parts = *v.included
	}
	for _, part := range parts {
		part.offset = int(n.Pos)
		s.text.WriteString(tokenStart + strconv.Itoa(len(s.out.Values)) + tokenEnd)
		s.out.Values = append(s.out.Values, part)
	}
	s.steps += len(parts) - 1
	return s.countOutput(n, len(text))
}

// assign gives the pipeline's variables their values; the last variable takes the last value.
func (s *state) assign(pipe *parse.PipeNode, values ...value) error {
	values = values[len(values)-len(pipe.Decl):]
	for i, decl := range pipe.Decl {
		if !pipe.IsAssign {
			s.vars = append(s.vars, variable{decl.Ident[0], values[i]})
			continue
		}
		v, err := s.variable(decl)
		if err != nil {
			return err
		}
		*v = values[i]
	}
	return nil
}

func (s *state) variable(n *parse.VariableNode) (*value, error) {
	for i := len(s.vars) - 1; i >= 0; i-- {
		if s.vars[i].name == n.Ident[0] {
			return &s.vars[i].value, s.step(n, (len(s.vars)-i)/64)
		}
	}
	return nil, s.errorf(n, "%s is not set; declare it with :=", n.Ident[0])
}

func (s *state) branch(dot value, n *parse.BranchNode) error {
	defer func(outer int) { s.vars = s.vars[:outer] }(len(s.vars))
	v, err := s.pipeline(dot, n.Pipe)
	if err == nil {
		err = s.assign(n.Pipe, v)
	}
	switch {
	case err != nil:
		return err
	case !v.truth():
		return s.list(dot, n.ElseList) // a chain of else-if does not count as nesting
	case n.NodeType == parse.NodeWith:
		dot = v
	}
	return s.body(dot, n.List)
}

func (s *state) loop(dot value, n *parse.RangeNode) error {
	v, err := s.pipeline(dot, n.Pipe)
	if err != nil {
		return err
	}
	var count int64
	var entry func(i int64) (key, item value)
	switch c := v.v.(type) {
	case []any:
		count = int64(len(c))
		entry = func(i int64) (value, value) { return value{v: i}, v.child("", c[i]) }
	case Data:
		if err := s.step(n, len(c)); err != nil {
			return err
		}
		keys := slices.Sorted(maps.Keys(c))
		count = int64(len(c))
		entry = func(i int64) (value, value) { return value{v: keys[i]}, v.child(keys[i], c[keys[i]]) }
	default:
		if count, err = v.integer(); err != nil {
			return s.errorf(n, "cannot range over %s, which is a single value; make a list of it with split", n.Pipe.Cmds[0])
		}
		entry = func(i int64) (value, value) { return value{v: i}, value{v: i} }
	}
	outer := len(s.vars)
	defer func() { s.vars = s.vars[:outer] }()
	if count <= 0 {
		return s.list(dot, n.ElseList)
	}
	for i := range count {
		s.vars = s.vars[:outer]
		key, item := entry(i)
		if err = s.step(n, 1); err == nil {
			err = s.assign(n.Pipe, key, item)
		}
		if err == nil {
			err = s.body(item, n.List)
		}
		if errors.Is(err, errBreak) {
			break
		}
		if err != nil && !errors.Is(err, errContinue) {
			return err
		}
	}
	return nil
}

func (s *state) invoke(dot value, n *parse.TemplateNode) error {
	tree := s.template.named[n.Name]
	if tree == nil {
		return s.errorf(n, "no template named %q is defined in this file; add a define", n.Name)
	}
	arg, err := value{v: Data{}}, s.step(n, 1)
	if err == nil && n.Pipe != nil {
		arg, err = s.pipeline(dot, n.Pipe)
	}
	if err != nil {
		return err
	}
	outer := s.vars
	s.vars = []variable{{"$", arg}}
	err = s.body(arg, tree.Root)
	s.vars = outer
	return err
}
