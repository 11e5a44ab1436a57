package importer

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	"example.com/piezo/internal/fleet/draft"
	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// A template is a file of Matchbox's ignition folder, converted.
type template struct {
	path  string
	reads []string
	err   error
}

func (im *importer) matchboxTemplate(h *host, id field) {
	dir := filepath.Join(filepath.Dir(id.name), "..", "ignition")
	file := filepath.Join(dir, id.text())
	t := im.templates[file]
	if t == nil {
		t = &template{}
		im.templates[file] = t
		var text []byte
		if text, t.err = im.convertTemplate(t, dir, id.text()); t.err == nil {
			name := draft.Name("matchbox "+strings.TrimSuffix(id.text(), path.Ext(id.text())), "-")
			t.path = "templates/" + draft.Unique(name, "-", func(name string) bool {
				return slices.ContainsFunc(im.Files, func(f draft.File) bool { return f.Path == "templates/"+name+".bu" })
			}) + ".bu"
			im.Files = append(im.Files, draft.File{Path: t.path, Data: text, From: problem.Pos{File: file}})
		}
	}
	if t.err != nil {
		id.warn("the template %q is not imported: %v; write it in Butane and add it to the rule's templates", id.text(), t.err)
		return
	}
	h.rule.Templates, h.reads = []string{t.path}, t.reads
}

var butaneVariant = regexp.MustCompile(`(?m)^variant: *["']?(fcos|openshift)\b`)

func (im *importer) convertTemplate(t *template, dir, name string) ([]byte, error) {
	text, err := yamldoc.ReadBelow(dir, name, yamldoc.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it is not in the folder ignition, beside profiles")
	} else if err != nil {
		return nil, err
	}
	if text = yamldoc.Text(text); path.Ext(name) == ".ign" || path.Ext(name) == ".ignition" {
		text, problems := toButane(filepath.Join(dir, name), text)
		if problems.Fatal() {
			return nil, problems.Sorted()[0]
		}
		im.Problems = append(im.Problems, problems...)
		return text, nil
	}
	if !butaneVariant.Match(text) {
		return nil, errors.New("it is not Butane for CoreOS")
	}
	if _, err := expand.Parse(string(text)); err != nil {
		return nil, err
	}

	tree, named := parse.New(name), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck | parse.ParseComments
	if _, err := tree.Parse(string(text), "", "", named); err != nil {
		return nil, err
	}
	if len(named) > 1 {
		return nil, errors.New("it defines templates of its own")
	}
	t.rewrite(tree.Root, true)
	return []byte(tree.Root.String()), t.err
}

// rewrite moves Matchbox's variables below .vars. Inside range and with, the
// dot is no longer the root.
func (t *template) rewrite(node parse.Node, root bool) {
	branch := func(n *parse.BranchNode, inside bool) {
		t.rewrite(n.Pipe, root)
		t.rewrite(n.List, inside)
		if n.ElseList != nil {
			t.rewrite(n.ElseList, root)
		}
	}
	switch n := node.(type) {
	case *parse.ListNode:
		for _, child := range n.Nodes {
			t.rewrite(child, root)
		}
	case *parse.ActionNode:
		t.rewrite(n.Pipe, root)
	case *parse.IfNode:
		branch(&n.BranchNode, root)
	case *parse.RangeNode:
		branch(&n.BranchNode, false)
	case *parse.WithNode:
		branch(&n.BranchNode, false)
	case *parse.ChainNode:
		t.rewrite(n.Node, root)
	case *parse.PipeNode:
		for _, command := range n.Cmds {
			t.rewriteCommand(command.Args, root)
		}
	case *parse.FieldNode:
		if root {
			n.Ident = append([]string{"vars", t.variable(n.Ident[0])}, n.Ident[1:]...)
		}
	case *parse.VariableNode:
		if n.Ident[0] == "$" && len(n.Ident) > 1 {
			n.Ident = append([]string{"$", "vars", t.variable(n.Ident[1])}, n.Ident[2:]...)
		}
	}
}

func (t *template) rewriteCommand(args []parse.Node, root bool) {
	for i, arg := range args {
		if name := arg.String(); name != "$" && (name != "." || !root) {
			t.rewrite(arg, root)
			continue
		}
		key, byName := args[len(args)-1].(*parse.StringNode)
		if i != 1 || len(args) != 3 || args[0].String() != "index" || !byName {
			t.err = errors.New("it uses all of Matchbox's variables as one value")
			return
		}
		// This is Matchbox's test for an optional variable.
		args[0] = parse.NewIdentifier("default")
		args[1] = &parse.StringNode{Quoted: `""`}
		args[2] = &parse.VariableNode{Ident: []string{"$", "vars", t.variable(key.Text)}}
		return
	}
}

func (t *template) variable(key string) string {
	if key == "request" {
		t.err = errors.New("it reads the HTTP request, which does not exist in piezo")
	}
	t.reads = append(t.reads, key)
	return varName(key)
}
