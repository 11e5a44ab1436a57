package match

import (
	"cmp"
	"slices"
	"strings"
)

// An Index finds the matches that may hold for a machine without testing all of
// them. A fleet with one rule for each machine would otherwise take quadratic time.
type Index struct {
	always []int
	byKey  map[probe]map[string][]int
}

// A probe is a fact of the machine, or of each item in one of its lists.
type probe struct {
	list *fact
	name string
}

// A requirement is a value that a machine must have.
type requirement struct {
	probe
	key string
}

// NewIndex indexes matches about machines by the ids and vars that they require.
func NewIndex(matches []Match) *Index {
	index := &Index{byKey: map[probe]map[string][]int{}}
	for i, m := range matches {
		oneOf := m.conditions.required(nil)
		if oneOf == nil {
			index.always = append(index.always, i)
		}
		for _, r := range oneOf {
			if index.byKey[r.probe] == nil {
				index.byKey[r.probe] = map[string][]int{}
			}
			index.byKey[r.probe][r.key] = append(index.byKey[r.probe][r.key], i)
		}
	}
	return index
}

// Candidates returns, in order, the numbers of the matches that may hold for the machine or for its [Subject.Repaired].
func (index *Index) Candidates(machine *Subject) []int {
	found := slices.Clone(index.always)
	for p, byKey := range index.byKey {
		subjects, of := []*Subject{machine}, Machine
		if p.list != nil {
			subjects, of = machine.read(p.list).items, p.list.items
		}
		f := cmp.Or(of.facts[p.name], &fact{name: p.name, kind: kindVar})
		for _, s := range subjects {
			for _, v := range s.values(f) {
				for _, key := range f.foundKeys(v) {
					found = append(found, byKey[key]...)
				}
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// required returns values of which a machine needs at least one to match, or nil if there are none.
func (m allOf) required(list *fact) []requirement {
	var best []requirement
	for _, c := range m {
		var oneOf []requirement
		switch c := c.(type) {
		case factCondition:
			if c.fact.isSerial || c.fact.kind == kindVar {
				for _, key := range plainKeys(c.want) {
					oneOf = append(oneOf, requirement{probe{list, c.fact.name}, key})
				}
			}
		case countCondition:
			if list == nil && !c.count.has(0) {
				oneOf = c.where.required(c.list)
			}
		case anyOf:
			oneOf = union(c, func(m allOf) []requirement { return m.required(list) })
		}
		// Many machines may share the value of a var, so an id is the better key.
		if oneOf != nil && (best == nil || strings.HasPrefix(best[0].name, "vars.")) {
			best = oneOf
		}
	}
	return best
}

// plainKeys returns the values that a matcher accepts, or nil if it is not a plain value or a list of those.
func plainKeys(m matcher) []string {
	if alternatives, ok := m.(anyMatcher); ok {
		return union(alternatives, plainKeys)
	}
	p, _ := m.(predicate)
	return p.keys
}

// union joins the results for all alternatives. It is nil if any result is.
func union[A, R any](alternatives []A, get func(A) []R) []R {
	var all []R
	for _, a := range alternatives {
		one := get(a)
		if one == nil {
			return nil
		}
		all = append(all, one...)
	}
	return all
}
