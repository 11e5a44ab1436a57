package rules

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
)

// A scalar is a type that reads and checks its own text.
type scalar[T any] interface {
	parse(text string) (T, error)
}

// A literal is a scalar that holds no template action.
type literal[T scalar[T]] struct {
	origin
	val T
	ok  bool
}

func (l *literal[T]) decode(r *reader, n *yaml.Node) {
	text, ok := r.scalar(n)
	if !ok {
		return
	}
	if hasAction(text) {
		r.fail(n, "this key takes no template action; write the value itself")
		return
	}
	var err error
	if l.val, err = l.val.parse(text); err != nil {
		r.fail(n, "%v", err)
	}
	l.ok = err == nil
}

// or returns the value, or fallback where it is left out or broken.
func (l *literal[T]) or(fallback T) T {
	if l == nil || !l.ok {
		return fallback
	}
	return l.val
}

// A value is a setting's scalar. With template actions it is read once for each machine.
type value[T scalar[T]] struct {
	literal[T]
	template *template
}

func (v *value[T]) decode(r *reader, n *yaml.Node) {
	if hasAction(n.Value) {
		v.template = r.template(n, n.Value)
	} else {
		v.literal.decode(r, n)
	}
}

// get returns the value for the scope's machine. It is not ok where it is left out or wrong.
func (v *value[T]) get(s *scope) (val T, ok bool) {
	if v == nil {
		return val, false
	}
	val, ok = v.val, v.ok
	if v.template != nil {
		var text string
		if text, _, ok = s.expand(v.template); ok {
			var err error
			if val, err = val.parse(text); err != nil {
				s.invalid(v.pos, "%v", err)
				ok = false
			}
		}
	}
	if !ok {
		s.misses++
	}
	return val, ok
}

func (v *value[T]) result(s *scope) (string, bool) {
	if v.node.Kind != yaml.ScalarNode {
		return "", false
	}
	val, ok := v.get(s)
	return fmt.Sprint(val), ok
}

// getOr is get with a fallback.
func (v *value[T]) getOr(s *scope, fallback T) T {
	if val, ok := v.get(s); ok {
		return val
	}
	return fallback
}

// A template is a scalar with actions, and the other settings that it reads.
type template struct {
	origin
	parsed *expand.Template
	needs  []string // "hostname", "labels", "disks", "nics" or "vars.NAME"
}

var (
	action     = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	reference  = regexp.MustCompile(`(?:^|[^\w.])\.(hostname|labels|disks|nics|vars)\b(\.\w+)?`)
	quotedWord = regexp.MustCompile("[\"`]([^\"`]+)[\"`]")
	field      = regexp.MustCompile(`\.(\w+)`)
)

func hasAction(text string) bool { return strings.Contains(text, "{{") }

func (r *reader) template(n *yaml.Node, text string) *template {
	parsed, err := expand.Parse(text)
	if err != nil {
		r.fail(n, "%v", err)
		return nil
	}
	t := &template{origin: origin{r.pos(n), n}, parsed: parsed}
	actions := strings.Join(action.FindAllString(text, -1), " ")
	r.mentions.scan(actions)
	for _, ref := range reference.FindAllStringSubmatch(actions, -1) {
		switch {
		case ref[1] != "vars":
			t.needs = append(t.needs, ref[1])
		case ref[2] != "":
			t.needs = append(t.needs, "vars"+ref[2])
		default:
			// As in `index .vars "x"` and `with .vars`: any word may name a var.
			for _, re := range []*regexp.Regexp{quotedWord, field} {
				for _, word := range re.FindAllStringSubmatch(actions, -1) {
					t.needs = append(t.needs, "vars."+word[1])
				}
			}
		}
	}
	return t
}
