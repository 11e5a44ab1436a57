package expand

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template/parse"
)

// The limits on one run of a template.
const (
	maxOutput = 16 << 20
	maxSteps  = 1_000_000
	maxDepth  = 64
)

// A Template is parsed text with Go template actions. It is safe for concurrent use.
type Template struct {
	source string
	raw    bool
	root   *parse.ListNode
	named  map[string]*parse.Tree
}

// An Error is a message with its position in the template.
type Error struct {
	Message      string
	Line, Column int
	// Included is the name of the included file that the position is in, if any.
	Included string
	// Foreign is set if the action may be meant for another program, like podman's {{.Names}}.
	Foreign bool
	Next    *Error // a run continues after a missing key, to find the others
}

func (e *Error) Error() string { return e.Message }

const rootName = "\x00"

var (
	syntaxError     = regexp.MustCompile(`(?s)^template: \x00:(\d+): (.*?)(?: started at \x00:(\d+))?$`)
	unknownFunction = regexp.MustCompile(`^function "(.*)" not defined$`)
)

// Parse reads a template. Its errors, like all of this package's, are of type [*Error].
func Parse(text string) (*Template, error) {
	if err := cmp.Or(checkReserved(text), checkSize(text)); err != nil {
		return nil, err
	}
	t := &Template{source: text, named: map[string]*parse.Tree{}}
	if _, err := parse.New(rootName).Parse(text, "", "", t.named, functionNames); err != nil {
		return nil, explainSyntax(err)
	}
	t.root = t.named[rootName].Root
	delete(t.named, rootName)
	return t, nil
}

// Raw returns a template whose output is exactly the text, even if that contains {{.
func Raw(text string) (*Template, error) {
	if err := checkReserved(text); err != nil {
		return nil, err
	}
	return &Template{source: text, raw: true, root: &parse.ListNode{Nodes: []parse.Node{&parse.TextNode{Text: []byte(text)}}}}, nil
}

func checkReserved(text string) error {
	for _, reserved := range []string{tokenStart, tokenEnd} {
		if i := strings.Index(text, reserved); i >= 0 {
			return errorAt(text, i, "the characters U+FDD0 and U+FDD1 are reserved; remove this one")
		}
	}
	return nil
}

func explainSyntax(err error) *Error {
	m := syntaxError.FindStringSubmatch(err.Error())
	if m == nil {
		return &Error{Message: err.Error(), Line: 1}
	}
	line, _ := strconv.Atoi(cmp.Or(m[3], m[1]))
	message := "invalid template action: " + m[2]
	switch f := unknownFunction.FindStringSubmatch(m[2]); {
	case f != nil:
		message = fmt.Sprintf("unknown function %q; %s", f[1], suggestFunction(f[1]))
	case m[2] == "unexpected EOF":
		message = "an if, range or with is never closed; add {{ end }}"
	case strings.Contains(m[2], "U+002D"):
		message += `; write a name with a dash as index .vars "a-b"`
	}
	foreign := strings.HasPrefix(m[2], "undefined variable") || strings.HasPrefix(message, "unknown function") && !strings.HasSuffix(message, "?") && !strings.Contains(message, "leave it out")
	return &Error{Message: message, Line: line, Foreign: foreign || strings.Contains(m[2], `"json"`)}
}

func errorAt(text string, offset int, format string, args ...any) *Error {
	line, column := locate(text, offset)
	return &Error{Message: fmt.Sprintf(format, args...), Line: line, Column: column}
}

func locate(text string, offset int) (line, column int) {
	before := text[:offset]
	return strings.Count(before, "\n") + 1, offset - strings.LastIndexByte(before, '\n')
}

// Static reports whether the template has no actions, so that data cannot change its result.
func (t *Template) Static() bool { return t.raw || !strings.Contains(t.source, "{{") }

// A Tally lets several runs share the limits of one.
type Tally struct{ steps, size int }

// Spent reports whether a limit has been exceeded.
func (t Tally) Spent() bool { return t.steps > maxSteps || t.size > maxOutput }

// Text runs the template for a setting's value, and says what that was made
// from. A [Cell] may be the whole result only.
func (t *Template) Text(data Data, tally *Tally) (string, Origin, error) {
	out, err := t.run(data, nil, tally)
	if err != nil {
		return "", 0, err
	}
	var origin Origin
	for _, v := range out.Values {
		origin |= v.Origin
	}
	text, err := out.Fill(out.Text, nil)
	return text, origin, err
}

// Leaf returns text of this origin as a leaf of [Data], for another template to read.
func (o Origin) Leaf(text string) any {
	switch {
	case o&multiline != 0:
		return Cell(text)
	case o&Hardware != 0:
		return Reported(text)
	}
	return text
}

// Files gives a template the files that it names.
type Files interface {
	Secret(name string) (string, error)
	Include(name string) (*Template, error)
}

// Run executes the template, leaving a token in place of each value.
// If files is nil, the functions secret and include fail.
func (t *Template) Run(data Data, files Files) (*Output, error) {
	return t.run(data, files, &Tally{})
}

func (t *Template) run(data Data, files Files, tally *Tally) (*Output, error) {
	s := state{Tally: tally, template: t, files: files, data: data}
	return s.execute(value{v: data, root: true})
}

func (s *state) execute(root value) (*Output, error) {
	t := s.template
	s.vars, s.out = []variable{{"$", root}}, &Output{source: t.source}
	s.text.Grow(min(len(t.source), 64<<10))
	if err := s.list(root, t.root); err != nil {
		s.record(err)
	}
	if len(s.failures) > 0 {
		return nil, s.failures[0]
	}
	s.out.Text = s.text.String()
	return s.out, nil
}

// Outline is the output that any data would give, with empty values. It is nil
// if the template branches or loops.
func (t *Template) Outline() *Output {
	s := state{Tally: &Tally{}, template: t, out: &Output{source: t.source}}
	for _, node := range t.root.Nodes {
		var err error
		switch n := node.(type) {
		case *parse.TextNode:
			err = s.node(value{}, n)
		case *parse.ActionNode:
			if len(n.Pipe.Decl) == 0 {
				err = s.emit(n, value{})
			}
		default:
			return nil
		}
		if err != nil {
			return nil
		}
	}
	s.out.Text = s.text.String()
	return s.out
}
