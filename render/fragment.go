package render

import (
	"fmt"
	"iter"
	"slices"

	"github.com/coreos/ignition/v2/config/v3_5/types"
	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules"
)

// A fragment is what one input adds to a machine's config. Every spec is held
// in the newest one's types, which have all the older fields. Fragments share
// memory with the caches, so their configs are never changed in place.
type fragment struct {
	config types.Config
	kargs  []string
	owns   map[claim]string // of a pool: the name of each claim, by samePlace
	input  rules.Input
	role   string

	root   *yaml.Node            // the source, for positions; may be nil
	out    *expand.Output        // of a template
	values map[*yaml.Node]string // of a template's scalars with actions
	at     problem.Pos           // stands in for a position in root
	secret bool                  // it is an inline config that may come from a secret
}

// The roles of a fragment, as messages name them.
const (
	templateRole      = "template"
	machineConfigRole = "MachineConfig"
	baseRole          = "base"
	poolRole          = "pool"
	ownRole           = "piezo"
)

// overrides reports whether f's entries replace those of other.
func (f *fragment) overrides(other *fragment) bool {
	switch {
	case f.role == baseRole || other.role == ownRole:
		return false
	case other.role == baseRole:
		return true
	case f.input.Layer == other.input.Layer:
		return false
	}
	return other.input.Layer == "" || slices.Contains(f.input.Overrides, other.input.Layer)
}

// place turns a position in the parsed text into one in the input's file.
func (f *fragment) place(line, column int) problem.Pos {
	if f.out != nil {
		line, column = f.out.Locate(line, column)
	}
	return problem.Pos{File: f.input.Name, Line: line, Column: column}
}

func (f *fragment) pos(n *yaml.Node) problem.Pos {
	switch {
	case n != nil:
		return f.place(n.Line, n.Column)
	case f.at.File != "":
		return f.at
	}
	return problem.Pos{File: f.input.Name}
}

func (f *fragment) text(n *yaml.Node) string {
	if text, ok := f.values[n]; ok {
		return text
	}
	return n.Value
}

// find gives the line that names a path, unit, user or device, else the file.
func (f *fragment) find(name string) problem.Pos {
	var second *yaml.Node
	for field, n := range scalars(f.root) {
		if f.text(n) != name {
			continue
		}
		switch field.key {
		case "path", "name", "device", "devices", "source":
			return f.pos(n)
		}
		if second == nil {
			second = n
		}
	}
	return f.pos(second)
}

// A field says where in a document a scalar is.
type field struct {
	path  string     // the keys above it, joined by dots
	key   string     // the last of them
	entry *yaml.Node // the outermost list item around it, if any
	isKey bool
}

// scalars yields every scalar below the node, keys too.
func scalars(root *yaml.Node) iter.Seq2[field, *yaml.Node] {
	return func(yield func(field, *yaml.Node) bool) {
		var walk func(field, *yaml.Node) bool
		walk = func(at field, n *yaml.Node) bool {
			if n.Kind == yaml.ScalarNode {
				return yield(at, n)
			}
			for i, child := range n.Content {
				below := at
				switch {
				case n.Kind == yaml.SequenceNode && at.entry == nil:
					below.entry = child
				case n.Kind == yaml.SequenceNode:
				case i%2 == 0:
					below.isKey = true
				default:
					below.key = n.Content[i-1].Value
					if below.path = below.key; at.path != "" {
						below.path = at.path + "." + below.key
					}
				}
				if !walk(below, child) {
					return false
				}
			}
			return true
		}
		if root != nil {
			walk(field{}, root)
		}
	}
}

// descend follows the keys and indexes of a report's path as far as they exist.
func descend(n *yaml.Node, path ...any) *yaml.Node {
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

// storageOf describes the storage that these fragments made.
func storageOf(s types.Storage, parts []*fragment) Storage {
	return Storage{Disks: s.Disks, Raid: s.Raid, Luks: s.Luks, Filesystems: s.Filesystems,
		Pos: func(device string) problem.Pos { return owner(parts, device).find(device) }}
}
