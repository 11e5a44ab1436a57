// Package yamldoc turns YAML files into nodes with positions, and nodes into Go
// values. It limits size and depth. Start with [Parse], then [Decoder].
package yamldoc

import (
	"bytes"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
)

// MaxSize is the limit on a file, and on a YAML file with its aliases expanded.
const MaxSize = 16 << 20

const (
	maxDepth = 64
	// An item can be two bytes of text, and takes a hundred times that in memory.
	maxItems = 1_000_000
)

// Parse returns the root node of each document that is not empty. No node is an
// alias, and merge keys are applied; an anchored node is shared, so treat nodes
// as read-only. On any problem there are no documents. The name is for messages.
func Parse(name string, data []byte) ([]*yaml.Node, problem.List) {
	r := resolver{file: name}
	if len(data) > MaxSize {
		r.problems.Add(problem.Invalid, problem.Pos{File: name}, "%v", ErrTooLarge)
		return nil, r.problems
	}
	data = Text(data)
	items := 0
	for _, mark := range []string{",", "- ", "-\n", ": ", ":\n", "? "} {
		items += bytes.Count(data, []byte(mark))
	}
	if items > maxItems {
		r.problems.Add(problem.Invalid, problem.Pos{File: name}, "the YAML has more than the limit of a million keys, list items and commas; split it")
		return nil, r.problems
	}
	docs, err := decode(data)
	if err != nil {
		return nil, problem.List{syntaxProblem(name, data, err)}
	}
	for _, doc := range docs {
		r.resolve(doc, 1)
	}
	if len(r.problems) > 0 {
		return nil, r.problems
	}
	return docs, nil
}

// Pos is a node's place in the named file.
func Pos(name string, n *yaml.Node) problem.Pos {
	return problem.Pos{File: name, Line: n.Line, Column: n.Column}
}

// Get returns the value that a mapping has for the key, or nil. The node may be nil.
func Get(n *yaml.Node, key string) *yaml.Node {
	if n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return n.Content[i+1]
		}
	}
	return nil
}

func decode(data []byte) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, err
		}
		if root := doc.Content[0]; root.Tag != "!!null" {
			docs = append(docs, root)
		}
	}
}
