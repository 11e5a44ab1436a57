package butane

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render/internal/yamlpath"
)

// A Document is a template's output, parsed as YAML. It has a token in place of
// each action's value, so all machines that take the same branches share it.
type Document struct {
	Root     *yaml.Node // nil if the text has no YAML document
	Dynamic  []DynamicScalar
	Problems problem.List

	pieces              []*Document // see cutIntoPieces
	size                int
	literalDevices      map[string]bool // devices that are named without an action
	containsPlaceholder bool            // the template's own text looks like a placeholder
}

// A DynamicScalar is a YAML scalar that contains at least one action.
type DynamicScalar struct {
	Node        *yaml.Node
	Fields      []yamlpath.Field // several if aliases repeat it
	placeholder placeholderKind
}

// Parse reads a template's output.
func Parse(text string) *Document {
	roots, problems := yamldoc.Parse("", []byte(text))
	d := &Document{Problems: problems, size: len(text), literalDevices: map[string]bool{}, containsPlaceholder: strings.Contains(text, placeholderPrefix)}
	if len(roots) > 1 {
		d.Problems.Add(problem.Invalid, yamldoc.Pos("", roots[1]), "a second YAML document starts here, which Butane would ignore; move it to a separate template")
	} else if len(roots) == 1 {
		d.Root = roots[0]
		dropEmptyItems(d.Root)
		d.findDynamicScalars()
		d.cutIntoPieces()
	}
	return d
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

func (d *Document) findDynamicScalars() {
	seen := map[*yaml.Node]int{}
	for field, n := range yamlpath.Scalars(d.Root) {
		i, repeated := seen[n]
		switch {
		case !expand.HasToken(n.Value):
			if copiedFields[field.Path] == devicePlaceholder {
				d.literalDevices[n.Value] = true
			}
		case field.IsKey:
			d.Problems.Add(problem.Invalid, yamldoc.Pos("", n), "an action cannot be used as a YAML key; write the key literally, inside an if when it is optional")
		case !repeated:
			seen[n] = len(d.Dynamic)
			d.Dynamic = append(d.Dynamic, DynamicScalar{n, []yamlpath.Field{field}, placeholderFor(field)})
		default:
			s := &d.Dynamic[i]
			if s.Fields = append(s.Fields, field); s.placeholder != placeholderFor(field) {
				s.placeholder = noPlaceholder
			}
		}
	}
}
