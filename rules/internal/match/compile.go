package match

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules/internal/nodes"
	"example.com/piezo/rules/internal/scalar"
)

// An Expander runs the template actions in a node's text, and passes their results
// through escape. If it returns false, the condition is left out of the match.
type Expander func(n *yaml.Node, escape func(string) string) (string, bool)

// Compile reads a match about the facts in a catalog. It leaves out invalid
// conditions, so that the rest of a broken fleet can still be checked.
func Compile(r nodes.Reader, of *Catalog, n *yaml.Node, budget *Budget, expand Expander) Match {
	before := len(*r.Problems)
	c := compiler{Reader: r, budget: budget, expand: expand}
	all := c.conditions(of, "", n)
	return Match{all, c.excludes, c.uses, c.ids, !budget.spend(0) || (*r.Problems)[before:].Fatal()}
}

var atLeastOne, _ = ParseCount(">= 1")

type compiler struct {
	nodes.Reader
	expand   Expander
	budget   *Budget
	uses     []Use
	ids      []ID
	excludes bool
	negated  bool // inside "not"
}

func (c *compiler) conditions(of *Catalog, prefix string, n *yaml.Node) allOf {
	if yamldoc.IsNull(n) {
		// The lines may have been commented out by mistake, and an empty match fits everything.
		c.Fail(n, "the conditions are missing; give some, or write {} to match everything")
	}
	var m allOf
	for key, child := range c.Pairs(n) {
		m = append(m, c.entry(of, prefix, key, child)...)
	}
	return m
}

// entry compiles one key of a match.
func (c *compiler) entry(of *Catalog, prefix string, key, n *yaml.Node) allOf {
	name := prefix + nodes.FoldKey(key.Value)
	f, group := of.facts[name], of.facts[strings.TrimSuffix(prefix, ".")]
	switch word := nodes.FoldKey(key.Value); {
	case word == "any" || word == "all":
		return c.combine(word, n, func(child *yaml.Node) allOf { return c.conditions(of, prefix, child) })
	case of == Machine && name == "vars":
		return c.conditions(of, "vars.", n)
	case of == Machine && strings.HasPrefix(name, "vars."):
		f = &fact{name: name, kind: kindVar}
	case word == "exists" && group != nil:
		c.uses = append(c.uses, Use{of, group.name, c.Pos(key)})
		return allOf{factCondition{group, c.exists(n)}}
	case f == nil:
		c.Fail(key, "unknown fact %q; %s", prefix+key.Value, problem.Suggest(name, of.Names()))
		return nil
	case f.kind == kindGroup && n.Kind == yaml.MappingNode:
		return c.conditions(of, name+".", n)
	case f.kind == kindList:
		return c.combine("any", n, func(child *yaml.Node) allOf { return c.countEntry(f, child) })
	case of == Disk && name == "name":
		c.warnOfKernelName(key)
	}
	c.uses = append(c.uses, Use{of, name, c.Pos(key)})
	if want := c.matcher(f, n); want != nil {
		return allOf{factCondition{f, want}}
	}
	return nil
}

func (c *compiler) combine(word string, n *yaml.Node, each func(*yaml.Node) allOf) allOf {
	var parts []allOf
	for _, child := range nodes.Items(n) {
		parts = append(parts, each(child))
	}
	switch {
	case len(parts) == 0:
		c.Fail(n, "the value is missing; give one or remove the key")
		return nil
	case word == "all" || len(parts) == 1:
		return slices.Concat(parts...)
	}
	return allOf{anyOf(parts)}
}

func (c *compiler) countEntry(list *fact, n *yaml.Node) allOf {
	cond := countCondition{list: list, count: atLeastOne}
	for key, child := range c.Pairs(n) {
		switch nodes.FoldKey(key.Value) {
		case "match":
			before := len(c.ids)
			cond.where = c.conditions(list.items, "", child)
			for i := range c.ids[before:] {
				id := &c.ids[before+i]
				id.test = countCondition{list, allOf{id.test}, atLeastOne}
			}
		case "count":
			if count, ok := nodes.Literal(c.Reader, child, ParseCount); ok {
				cond.count = count
				c.excludes = c.excludes || count.negated || !math.IsInf(count.Max, 1)
			}
		default:
			c.Fail(key, "unknown key %q; write %s: {match: {FACT: VALUE}, count: N}", key.Value, list.name)
		}
	}
	return allOf{cond}
}

// matcher returns nil if the node is invalid, or if its template actions cannot run yet.
func (c *compiler) matcher(f *fact, n *yaml.Node) matcher {
	var parts []matcher
	switch {
	case n.Kind == yaml.ScalarNode:
		return c.single(f, n, func(f *fact, text string) (matcher, error) { return c.predicate(f, n, text) }, globEscapes.Replace)
	case len(n.Content) == 0:
		c.Fail(n, "%s has no value to match; give one or remove the key", f.name)
	case n.Kind == yaml.SequenceNode:
		for _, child := range n.Content {
			parts = append(parts, c.matcher(f, child))
		}
	default:
		for key, child := range c.Pairs(n) {
			parts = append(parts, c.operator(f, key, child))
		}
	}
	switch {
	case len(parts) == 0 || slices.ContainsFunc(parts, func(m matcher) bool { return m == nil }):
		return nil
	case len(parts) == 1:
		return parts[0]
	case n.Kind == yaml.SequenceNode:
		return anyMatcher(parts)
	}
	return allMatchers(parts)
}

func (c *compiler) operator(f *fact, key, n *yaml.Node) matcher {
	switch nodes.FoldKey(key.Value) {
	case "not":
		c.negated, c.excludes = !c.negated, true
		defer func() { c.negated = !c.negated }()
		if inner := c.matcher(f, n); inner != nil {
			return negation{inner}
		}
	case "regex":
		return c.single(f, n, c.budget.regex, regexp.QuoteMeta)
	case "exists":
		return c.exists(n)
	default:
		c.Fail(key, "unknown matcher %q; %s", key.Value, problem.Suggest(key.Value, []string{"not", "regex", "exists"}))
	}
	return nil
}

func (c *compiler) predicate(f *fact, n *yaml.Node, text string) (matcher, error) {
	m, err := newPredicate(f, text)
	if err != nil {
		return nil, err
	}
	c.warnOfValue(f, n, text)
	// A placeholder such as "none" is how a row says that it has no such disk.
	if (f.isSerial || f.isPlace) && !c.negated && plainKeys(m) != nil && !isNone(text) {
		c.ids = append(c.ids, ID{f.name + " " + m.String(), c.Pos(n), factCondition{f, m}})
	}
	return m, nil
}

func isNone(text string) bool {
	return slices.Contains([]string{"none", "n/a", "-"}, strings.ToLower(text))
}

func (c *compiler) exists(n *yaml.Node) matcher {
	want, ok := nodes.Literal(c.Reader, n, scalar.Bool)
	return exists(want || !ok)
}

func (c *compiler) single(f *fact, n *yaml.Node, build func(*fact, string) (matcher, error), escape func(string) string) matcher {
	text, ok := c.Scalar(n)
	if ok && nodes.HasAction(text) {
		text, ok = c.expand(n, escape)
	}
	if !ok {
		return nil
	}
	m, err := build(f, text)
	if err != nil {
		c.Fail(n, "%v", err)
		return nil
	}
	return m
}
