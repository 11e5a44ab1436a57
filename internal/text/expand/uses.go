package expand

import (
	"slices"
	"text/template/parse"
)

// Uses is what a template may read, as far as that can be known without running it.
type Uses struct {
	// Keys has every key in a path such as .nics.up.speed, and every quoted
	// string, since index may use one as a key. Keys below .vars and .labels are left out.
	Keys        map[string]bool
	ComputedKey bool     // index or has is given a key that is known only at run time
	Vars        []string // each NAME in .vars.NAME

	Includes        []string // the quoted names that include is called with
	ComputedInclude bool     // include is called with something else
}

// Uses inspects all of a template's actions, including those in branches that may never run.
func (t *Template) Uses() Uses {
	u := Uses{Keys: map[string]bool{}}
	u.walk(t.root)
	for _, tree := range t.named {
		u.walk(tree.Root)
	}
	return u
}

// Ends returns the text before the first action and after the last one.
func (t *Template) Ends() (prefix, suffix string) {
	if nodes := t.root.Nodes; len(nodes) > 0 {
		if first, ok := nodes[0].(*parse.TextNode); ok {
			prefix = string(first.Text)
		}
		if last, ok := nodes[len(nodes)-1].(*parse.TextNode); ok && len(nodes) > 1 {
			suffix = string(last.Text)
		}
	}
	return prefix, suffix
}

func (u *Uses) walk(node parse.Node) {
	switch n := node.(type) {
	case *parse.ListNode:
		for i := 0; n != nil && i < len(n.Nodes); i++ {
			u.walk(n.Nodes[i])
		}
	case *parse.PipeNode:
		for i := 0; n != nil && i < len(n.Cmds); i++ {
			u.command(n.Cmds[i], i > 0)
		}
	case *parse.ActionNode:
		u.walk(n.Pipe)
	case *parse.TemplateNode:
		u.walk(n.Pipe)
	case *parse.IfNode:
		u.branch(&n.BranchNode)
	case *parse.WithNode:
		u.branch(&n.BranchNode)
	case *parse.RangeNode:
		u.branch(&n.BranchNode)
	case *parse.StringNode:
		u.Keys[n.Text] = true
	case *parse.ChainNode:
		u.walk(n.Node)
		u.addPath(n.Field)
	default:
		u.addPath(pathOf(n))
	}
}

func (u *Uses) branch(n *parse.BranchNode) {
	u.walk(n.Pipe)
	u.walk(n.List)
	u.walk(n.ElseList)
}

func (u *Uses) command(cmd *parse.CommandNode, piped bool) {
	for _, arg := range cmd.Args {
		u.walk(arg)
	}
	computed := func(n parse.Node) bool { return n.Type() != parse.NodeString && n.Type() != parse.NodeNumber }
	switch name, args := functionName(cmd), cmd.Args[1:]; {
	case name == "include" && len(args) > 0 && args[0].Type() == parse.NodeString:
		u.Includes = append(u.Includes, args[0].(*parse.StringNode).Text)
	case name == "include":
		u.ComputedInclude = true
	case name == "index" && len(args) > 0 && !isSetting(pathOf(args[0])):
		u.ComputedKey = u.ComputedKey || piped || slices.ContainsFunc(args[1:], computed)
	case name == "has" && len(args) == 2 && !isSetting(pathOf(args[0])):
		u.ComputedKey = u.ComputedKey || computed(args[0]) && computed(args[1])
	}
}

func (u *Uses) addPath(keys []string) {
	if !isSetting(keys) {
		for _, key := range keys {
			u.Keys[key] = true
		}
	} else if keys[0] == "vars" && len(keys) > 1 {
		u.Vars = append(u.Vars, keys[1])
	}
}

func pathOf(node parse.Node) []string {
	switch n := node.(type) {
	case *parse.FieldNode:
		return n.Ident
	case *parse.VariableNode:
		return n.Ident[1:]
	}
	return nil
}

func isSetting(keys []string) bool {
	return len(keys) > 0 && (keys[0] == "vars" || keys[0] == "labels")
}
