// Package yamlpath finds nodes in parsed YAML, so that a message can name their line.
package yamlpath

import (
	"fmt"
	"iter"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/yamldoc"
)

// A Field says where in a document a scalar is.
type Field struct {
	Path  string     // the keys above it, joined by dots
	Key   string     // the last of them
	Entry *yaml.Node // the outermost list item around it, if any
	IsKey bool       // the scalar is itself a key
}

// Scalars yields every scalar below root, including keys.
func Scalars(root *yaml.Node) iter.Seq2[Field, *yaml.Node] {
	return func(yield func(Field, *yaml.Node) bool) {
		var walk func(Field, *yaml.Node) bool
		walk = func(at Field, n *yaml.Node) bool {
			if n.Kind == yaml.ScalarNode {
				return yield(at, n)
			}
			for i, child := range n.Content {
				below := at
				switch {
				case n.Kind == yaml.SequenceNode && at.Entry == nil:
					below.Entry = child
				case n.Kind == yaml.SequenceNode:
				case i%2 == 0:
					below.IsKey = true
				default:
					below.Key = n.Content[i-1].Value
					if below.Path = below.Key; at.Path != "" {
						below.Path = at.Path + "." + below.Key
					}
				}
				if !walk(below, child) {
					return false
				}
			}
			return true
		}
		if root != nil {
			walk(Field{}, root)
		}
	}
}

// Descend follows keys and list indexes, and returns the deepest node that exists.
func Descend(n *yaml.Node, path ...any) *yaml.Node {
	for _, step := range path {
		var next *yaml.Node
		if i, ok := step.(int); !ok {
			next = yamldoc.Get(n, fmt.Sprint(step))
		} else if n != nil && n.Kind == yaml.SequenceNode && i < len(n.Content) {
			next = n.Content[i]
		}
		if next == nil {
			break
		}
		n = next
	}
	return n
}
