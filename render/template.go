package render

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules"
)

// A template becomes a fragment in three steps, each cached, since Butane
// costs far more than all the rest:
//
//  1. Its actions run, leaving tokens for values. That text, parsed, is a shape.
//  2. Butane translates the shape with the values that it needs to see.
//  3. The values that Butane would only copy are put into the result.
type template struct {
	*expand.Template
	err error
}

type shapeKey struct {
	template *template
	text     string
}

// A shape is a template's YAML for all machines that take the same branches.
type shape struct {
	root       *yaml.Node // nil if there is no document
	holes      []hole
	devices    map[string]bool // those that are written out
	hasStandIn bool            // its own text looks like one
	problems   problem.List    // at positions in the parsed text
}

func (j *job) parse(in rules.Input) *template {
	t := j.templates.get(j.key(in, templateRole), func() (*template, int) {
		t := &template{}
		var data []byte
		if data, t.err = readFile(in.Root, "", in.Path); t.err == nil {
			t.Template, t.err = expand.Parse(string(yamldoc.Text(data)))
		}
		return t, 4 * len(data)
	})
	if t.err != nil {
		j.failTemplate(in, t.err)
		return nil
	}
	return t
}

func (j *job) failTemplate(in rules.Input, err error) {
	e, ok := errors.AsType[*expand.Error](err)
	if !ok {
		j.fail(in.Pos, "cannot read the template %s: %v", in.Name, err)
	}
	for ; e != nil; e = e.Next {
		j.fail(problem.Pos{File: in.Name, Line: e.Line, Column: e.Column}, "%s", e.Message)
	}
}

// template returns nil if the template fails, or gives this machine nothing.
func (j *job) template(in rules.Input, data expand.Data) *fragment {
	t := j.parse(in)
	if t == nil {
		return nil
	}
	out, err := t.Run(data, func(name string) (string, error) { return j.secret(in, name) })
	if err != nil {
		j.failTemplate(in, err)
		return nil
	}
	f := &fragment{input: in, role: templateRole, out: out}
	s := j.shape(t, f)
	if s == nil {
		return nil
	}
	filled, ok := j.fill(f, s)
	if !ok {
		return nil
	}
	tr := j.translations.get(translationKey{s, filled.key}, func() (*translation, int) {
		files := &localFiles{root: in.Root, folder: path.Dir(in.Path)}
		tr := translate(s.root, filled.early, filled.secret, files)
		return tr, 4*(len(out.Text)+len(filled.key)) + 2*int(files.size)
	})
	j.adopt(f, tr.problems)
	if tr.problems.Fatal() {
		return nil
	}
	f.config, f.kargs = tr.config, tr.kargs
	j.putLate(f, filled)
	return f
}

func (j *job) shape(t *template, f *fragment) *shape {
	s := j.shapes.get(shapeKey{t, f.out.Text}, func() (*shape, int) {
		return parseShape(f.out.Text, t.Static()), 16 * len(f.out.Text)
	})
	j.adopt(f, s.problems)
	if f.root = s.root; s.root == nil || len(s.problems) > 0 {
		return nil
	}
	return s
}

func parseShape(text string, static bool) *shape {
	docs, problems := yamldoc.Parse("", []byte(text))
	s := &shape{problems: problems, hasStandIn: strings.Contains(text, standIn)}
	switch {
	case len(docs) > 1:
		s.problems.Add(problem.Invalid, yamldoc.Pos("", docs[1]), "a second YAML document starts here, which Butane would ignore; give it a template of its own")
	case len(docs) == 1:
		s.root = docs[0]
		dropEmptyItems(s.root)
		s.findHoles()
	case static && len(problems) == 0:
		s.problems.Add(problem.Invalid, problem.Pos{}, "the template is empty; start it with variant and version")
	}
	return s
}

// dropEmptyItems removes the list items that false conditions left as a bare dash.
func dropEmptyItems(n *yaml.Node) {
	if n.Kind == yaml.SequenceNode {
		n.Content = slices.DeleteFunc(n.Content, func(item *yaml.Node) bool { return item.Tag == "!!null" })
	}
	for _, child := range n.Content {
		dropEmptyItems(child)
	}
}

var lineMention = regexp.MustCompile(`on line \d+`)

// adopt records problems that were found in a fragment's parsed text.
func (j *job) adopt(f *fragment, problems problem.List) {
	for _, p := range problems {
		p.Pos = f.place(p.Line, p.Column)
		p.Message = lineMention.ReplaceAllStringFunc(p.Message, func(mention string) string {
			line, _ := strconv.Atoi(mention[len("on line "):])
			return fmt.Sprint("on line ", f.place(line, 0).Line)
		})
		j.problems = append(j.problems, p)
	}
}
