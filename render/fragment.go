package render

import (
	"cmp"
	"slices"

	"github.com/coreos/ignition/v2/config/v3_5/types"
	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render/internal/yamlpath"
	"example.com/piezo/rules"
)

// A fragment is what one input adds to a machine's config. Fragments share
// memory with the caches, so their configs are never changed in place.
type fragment struct {
	config      types.Config
	kargs       []string
	poolEntries map[entry]string // for a pool: the name of each entry, by its canonical form
	input       rules.Input
	kind        string

	root     *yaml.Node            // the source, for positions; may be nil
	out      *expand.Output        // for a template: its output
	values   map[*yaml.Node]string // for a template: the text of each scalar with an action
	fixedPos problem.Pos           // the position to report when root is nil
	secret   bool                  // it is an inline config that may come from a secret
	// secretTexts has the scalars that contain a secret, and the names of the files and units around them.
	secretTexts map[string]bool
}

// The kinds of fragment, spelled as in messages.
const (
	templateKind      = "template"
	machineConfigKind = "MachineConfig"
	baseKind          = "base"
	poolKind          = "pool"
	generatedKind     = "piezo"
)

// overrides reports whether f's entries replace those of other.
func (f *fragment) overrides(other *fragment) bool {
	switch {
	case f.kind == baseKind || other.kind == generatedKind:
		return false
	case other.kind == baseKind:
		return true
	case f.input.Layer == other.input.Layer:
		return false
	}
	return other.input.Layer == "" || slices.Contains(f.input.Overrides, other.input.Layer)
}

// sourcePos turns a position in the parsed text into one in the input's file.
func (f *fragment) sourcePos(line, column int) problem.Pos {
	if f.out != nil {
		line, column = f.out.Locate(line, column)
	}
	return problem.Pos{File: f.input.Name, Line: line, Column: column}
}

func (f *fragment) pos(n *yaml.Node) problem.Pos {
	switch {
	case n != nil:
		return f.sourcePos(n.Line, n.Column)
	case f.fixedPos.File != "":
		return f.fixedPos
	}
	return problem.Pos{File: f.input.Name}
}

func (f *fragment) text(n *yaml.Node) string {
	if text, ok := f.values[n]; ok {
		return text
	}
	return n.Value
}

// find returns the line that names a path, unit, user or device. If there is none, it returns the file.
func (f *fragment) find(name string) problem.Pos {
	var otherMention *yaml.Node
	for field, n := range yamlpath.Scalars(f.root) {
		if f.text(n) != name {
			continue
		}
		switch field.Key {
		case "path", "name", "device", "devices", "source":
			return f.pos(n)
		}
		otherMention = cmp.Or(otherMention, n)
	}
	return f.pos(otherMention)
}

// storageOf describes the storage that these fragments made.
func storageOf(s types.Storage, fragments []*fragment) Storage {
	return Storage{Disks: s.Disks, Raid: s.Raid, Luks: s.Luks, Filesystems: s.Filesystems,
		Pos: func(device string) problem.Pos { return fragmentWith(fragments, device).find(device) }}
}
