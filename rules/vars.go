package rules

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
)

// A variable is text as typed, a list or a map, as its node's kind says.
type variable struct {
	value[text]
	items  []*variable
	fields map[string]*variable
}

func (v *variable) decode(r *reader, n *yaml.Node) {
	switch n.Kind {
	case yaml.SequenceNode:
		r.decode(n, reflect.ValueOf(&v.items))
	case yaml.MappingNode:
		r.decode(n, reflect.ValueOf(&v.fields))
	default:
		v.value.decode(r, n)
	}
}

func (s *scope) resolveVar(name string) bool {
	setters := s.varSetters[name]
	if len(setters) == 0 {
		return true
	}
	vars := s.section("vars")
	if s.row != nil {
		// A heading's letter case is not to matter.
		if cell, ok := s.row.vars[keyName(name)]; ok {
			vars[name] = cell
			return true
		}
	}
	merged, ok := s.mergeVar("vars."+name, setters)
	vars[name] = merged
	return ok
}

// mergeVar adds lists up and merges maps by key. Its result is a node of expand.Data.
func (s *scope) mergeVar(key string, setters []setter[*variable]) (any, bool) {
	last := setters[len(setters)-1]
	shape := last.value.node.Kind
	var alike, rivals []setter[*variable]
	for _, other := range setters {
		if other.value.node.Kind == shape && shape != yaml.ScalarNode {
			alike = append(alike, other)
		} else {
			rivals = append(rivals, other)
		}
	}
	if shape != yaml.ScalarNode {
		rivals = append(rivals, last)
	}
	winner(s, key, rivals)
	switch shape {
	case yaml.SequenceNode:
		return s.mergeLists(key, alike)
	case yaml.MappingNode:
		return s.mergeMaps(key, alike)
	}
	if t := last.value.template; t != nil {
		if filled, origin, ok := s.expand(t); ok {
			return origin.Leaf(filled), true
		}
	} else if last.value.ok {
		return string(last.value.val), true
	}
	return "0", false // for a draft: it fits the most fields
}

func (s *scope) mergeLists(key string, setters []setter[*variable]) ([]any, bool) {
	merged, all := []any{}, true
	var earlier []*variable
	for _, one := range setters {
		for _, item := range one.value.items {
			if slices.ContainsFunc(earlier, func(v *variable) bool { return sameNode(v.node, item.node) }) {
				continue
			}
			v, ok := s.mergeVar(key, []setter[*variable]{{one.layer, item}})
			merged, all = append(merged, v), all && ok
		}
		earlier = append(earlier, one.value.items...)
	}
	return merged, all
}

func (s *scope) mergeMaps(key string, setters []setter[*variable]) (expand.Data, bool) {
	fields := map[string][]setter[*variable]{}
	for _, one := range setters {
		for name, v := range one.value.fields {
			fields[name] = append(fields[name], setter[*variable]{one.layer, v})
		}
	}
	merged, all := expand.Data{}, true
	for _, name := range sortedKeys(fields) {
		v, ok := s.mergeVar(key+"."+name, fields[name])
		merged[name], all = v, all && ok
	}
	return merged, all
}

// varAtoms gives a match the values of vars.A.B. A var that cannot be worked out is absent.
func (s *scope) varAtoms(path string) []atom {
	var node any = s.section("vars")
	for i, part := range strings.Split(path, ".")[1:] {
		if i == 0 {
			for _, name := range spellings(s.varSetters, part) {
				if !s.need("vars." + name) {
					return nil
				}
			}
		}
		fields, _ := node.(expand.Data)
		found := spellings(fields, part)
		if len(found) == 0 {
			return nil
		}
		node = fields[found[0]]
	}
	return varFact.atomsOfVar(node)
}

var varFact = &fact{kind: kindVar}

func (f *fact) atomsOfVar(node any) []atom {
	switch node := node.(type) {
	case expand.Data:
		return []atom{{text: "a map"}}
	case []any:
		var atoms []atom
		for _, item := range node {
			atoms = append(atoms, f.atomsOfVar(item)...)
		}
		return atoms
	}
	return []atom{f.atom(fmt.Sprint(node))}
}

// spellings returns the keys that a match's lower-case name stands for.
func spellings[V any](m map[string]V, name string) []string {
	if _, ok := m[name]; ok {
		return []string{name}
	}
	return slices.DeleteFunc(sortedKeys(m), func(key string) bool { return keyName(key) != name })
}
