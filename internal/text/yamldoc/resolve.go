package yamldoc

import (
	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
)

const tooDeep = "the YAML nests deeper than the limit of 64; flatten it"

// extent is how large and deep a node is once its aliases are expanded.
type extent struct{ size, nodes, depth int }

type resolver struct {
	file        string
	anchors     map[*yaml.Node]extent // only finished nodes
	size, nodes int                   // with aliases expanded
	aliased     int                   // of the nodes
	stopped     bool
	problems    problem.List
}

func (r *resolver) fail(n *yaml.Node, format string, args ...any) {
	r.problems.Add(problem.Invalid, Pos(r.file, n), format, args...)
	r.stopped = r.stopped || len(r.problems) >= 100
}

func (r *resolver) stop(n *yaml.Node, message string) {
	if !r.stopped {
		r.fail(n, "%s", message)
	}
	r.stopped = true
}

// resolve replaces the aliases below n and returns how deep n is. Each node is
// visited once, however many aliases refer to it.
func (r *resolver) resolve(n *yaml.Node, level int) (depth int) {
	startSize, startNodes := r.size, r.nodes
	r.nodes++
	if n.Kind == yaml.AliasNode {
		e, finished := r.anchors[n.Alias]
		if !finished {
			r.stop(n, "this alias is inside its own anchor; remove it")
		}
		r.size, r.nodes, r.aliased, depth = r.size+e.size, r.nodes+e.nodes-1, r.aliased+e.nodes, e.depth
	} else if r.size += len(n.Value) + 1; n.Kind != yaml.ScalarNode {
		depth = 1
	}
	if level+depth-1 > maxDepth {
		r.stop(n, tooDeep)
	}
	if r.size > MaxSize || r.aliased > maxItems {
		r.stop(n, "the YAML's aliases expand to more than the limit of 16 MiB or a million items; use fewer of them")
	}
	for i, child := range n.Content {
		if r.stopped {
			return depth
		}
		depth = max(depth, 1+r.resolve(child, level+1))
		if child.Kind == yaml.AliasNode {
			n.Content[i] = child.Alias
		}
	}
	if n.Kind == yaml.MappingNode && !r.stopped {
		r.mapping(n)
	}
	if n.Anchor != "" {
		if r.anchors == nil {
			r.anchors = map[*yaml.Node]extent{}
		}
		r.anchors[n], n.Anchor = extent{r.size - startSize, r.nodes - startNodes, depth}, ""
	}
	return depth
}

// mapping refuses repeated keys and applies merge keys. Its own keys win, then earlier merges.
func (r *resolver) mapping(n *yaml.Node) {
	seen := make(map[string]*yaml.Node, len(n.Content)/2)
	var merged []*yaml.Node
	own := n.Content[:0]
	for i := 0; i < len(n.Content) && !r.stopped; i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			r.fail(key, "a key must be plain text; put a value that starts with {{ in quotes")
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case first != nil:
			r.fail(key, "the key %q is already given on line %d; keep one of them", key.Value, first.Line)
		default:
			seen[key.Value] = key
			own = append(own, key, value)
		}
	}
	for _, m := range merged {
		if m.Kind != yaml.MappingNode {
			r.fail(m, "<< can merge only maps; use the anchor of a map")
			continue
		}
		for i := 0; i < len(m.Content); i += 2 {
			if key := m.Content[i]; seen[key.Value] == nil {
				seen[key.Value] = key
				own = append(own, key, m.Content[i+1])
			}
		}
	}
	n.Content = own
}
