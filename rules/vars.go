package rules

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/rules/internal/nodes"
)

// A variable is text, a list or a map, depending on the kind of its node.
type variable struct {
	value[text]
	items  []*variable
	fields map[string]*variable
}

func (v *variable) decode(d *decoder, n *yaml.Node) {
	switch n.Kind {
	case yaml.SequenceNode:
		d.decode(n, &v.items)
	case yaml.MappingNode:
		d.decode(n, &v.fields)
	default:
		v.value.decode(d, n)
	}
}

func (r *resolver) resolveVar(name string) bool {
	setters := r.varSetters[name]
	if len(setters) == 0 {
		return true
	}
	vars := r.section("vars")
	// Column names are in lower case, whatever the var's own spelling is.
	if cell, ok := r.rowVars[nodes.FoldKey(name)]; ok {
		vars[name] = cell
		return true
	}
	merged, ok := r.mergeVar("vars."+name, setters)
	vars[name] = merged
	return ok
}

// mergeVar joins lists and merges maps by key. Its result is a node of expand.Data.
func (r *resolver) mergeVar(key string, setters []setter[*variable]) (any, bool) {
	last := setters[len(setters)-1]
	shape := last.value.node.Kind
	var mergeable, competing []setter[*variable]
	for _, other := range setters {
		if other.value.node.Kind == shape && shape != yaml.ScalarNode {
			mergeable = append(mergeable, other)
		} else {
			competing = append(competing, other)
		}
	}
	if shape != yaml.ScalarNode {
		competing = append(competing, last)
	}
	winner(r, key, competing)
	switch shape {
	case yaml.SequenceNode:
		return r.mergeLists(key, mergeable)
	case yaml.MappingNode:
		return r.mergeMaps(key, mergeable)
	}
	if t := last.value.template; t != nil {
		if filled, origin, ok := r.expand(t); ok {
			return origin.Leaf(filled), true
		}
	} else if last.value.ok {
		return string(last.value.val), true
	}
	return "0", false // a stand-in that is valid in most fields, so that templates can still be checked
}

func (r *resolver) mergeLists(key string, setters []setter[*variable]) ([]any, bool) {
	merged, all := []any{}, true
	var earlier []*variable
	for _, one := range setters {
		for _, item := range one.value.items {
			if slices.ContainsFunc(earlier, func(v *variable) bool { return nodes.Equal(v.node, item.node) }) {
				continue
			}
			v, ok := r.mergeVar(key, []setter[*variable]{{one.layer, item}})
			merged, all = append(merged, v), all && ok
		}
		earlier = append(earlier, one.value.items...)
	}
	return merged, all
}

func (r *resolver) mergeMaps(key string, setters []setter[*variable]) (expand.Data, bool) {
	fields := map[string][]setter[*variable]{}
	for _, one := range setters {
		for name, v := range one.value.fields {
			fields[name] = append(fields[name], setter[*variable]{one.layer, v})
		}
	}
	merged, all := expand.Data{}, true
	for _, name := range sortedKeys(fields) {
		v, ok := r.mergeVar(key+"."+name, fields[name])
		merged[name], all = v, all && ok
	}
	return merged, all
}

// varValues gives a match the values of vars.A.B. A var that cannot be resolved is absent.
func (r *resolver) varValues(path string) []string {
	var node any = r.section("vars")
	for i, part := range strings.Split(path, ".")[1:] {
		if i == 0 {
			for _, name := range spellings(r.varSetters, part) {
				if !r.resolve("vars." + name) {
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
	return varTexts(node)
}

func varTexts(node any) []string {
	switch node := node.(type) {
	case expand.Data:
		return []string{"a map"}
	case []any:
		var texts []string
		for _, item := range node {
			texts = append(texts, varTexts(item)...)
		}
		return texts
	}
	return []string{fmt.Sprint(node)}
}

// spellings returns the keys that a match's lower-case name stands for.
func spellings[V any](m map[string]V, name string) []string {
	if _, ok := m[name]; ok {
		return []string{name}
	}
	return slices.DeleteFunc(sortedKeys(m), func(key string) bool { return nodes.FoldKey(key) != name })
}
