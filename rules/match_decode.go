package rules

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
)

// A machineMatch is a rule's match or require. It holds no template action.
type machineMatch struct {
	origin
	match  match
	vars   []varUse
	broken bool
}

// A varUse is a var that a match tests.
type varUse struct {
	name string
	pos  problem.Pos
}

func (m *machineMatch) decode(r *reader, n *yaml.Node) {
	c := compiler{reader: r}
	m.match = c.match(machineFacts, "", n)
	m.vars, m.broken = c.vars, c.broken
}

// A roleMatch may hold template actions. It is then compiled again for each machine.
type roleMatch struct {
	origin
	catalog   *catalog
	match     match
	broken    bool
	templates map[*yaml.Node]*template
}

type (
	diskMatch struct{ roleMatch }
	nicMatch  struct{ roleMatch }
)

func (m *diskMatch) decode(r *reader, n *yaml.Node) { m.compile(r, diskFacts, n) }
func (m *nicMatch) decode(r *reader, n *yaml.Node)  { m.compile(r, nicFacts, n) }

func (m *roleMatch) compile(r *reader, of *catalog, n *yaml.Node) {
	m.catalog, m.templates = of, map[*yaml.Node]*template{}
	c := compiler{reader: r, templates: m.templates}
	m.match = c.match(of, "", n)
	m.broken = c.broken
}

// get returns the match for the scope's machine. Where it is not ok, conditions are missing from it.
func (m *roleMatch) get(s *scope) (match, bool) {
	if len(m.templates) == 0 || m.broken {
		return m.match, !m.broken
	}
	var problems problem.List
	c := compiler{reader: &reader{m.pos.File, &problems, &mentions{}}, templates: m.templates, scope: s}
	compiled := c.match(m.catalog, "", m.node)
	// Loading has given the warnings.
	s.problems = append(s.problems, problems.Errors()...)
	return compiled, !c.broken
}

// A compiler turns nodes into a match. It leaves out what is broken, so that
// the rest of a broken fleet can still be tried for more problems.
type compiler struct {
	*reader
	templates map[*yaml.Node]*template // nil where actions are not allowed
	scope     *scope                   // nil while loading
	vars      []varUse
	broken    bool
}

func (c *compiler) match(of *catalog, prefix string, n *yaml.Node) match {
	before := len(*c.problems)
	if isNull(n) {
		// Its lines may be commented out, and then it would match far more than was meant.
		c.fail(n, "the conditions are missing; give some, or write {} to match everything")
	}
	var m match
	for key, child := range c.pairs(n) {
		m = append(m, c.conditions(of, prefix, key, child)...)
	}
	c.broken = c.broken || (*c.problems)[before:].Fatal()
	return m
}

func (c *compiler) conditions(of *catalog, prefix string, key, n *yaml.Node) match {
	name := prefix + keyName(key.Value)
	f := of.facts[name]
	switch word := keyName(key.Value); {
	case word == "any" || word == "all":
		return c.combine(word, n, func(child *yaml.Node) match { return c.match(of, prefix, child) })
	case of == machineFacts && name == "vars":
		return c.match(of, "vars.", n)
	case of == machineFacts && strings.HasPrefix(name, "vars."):
		f = &fact{name: name, kind: kindVar}
		c.vars = append(c.vars, varUse{name, c.pos(key)})
	case word == "exists" && prefix != "" && of.facts[strings.TrimSuffix(prefix, ".")] != nil:
		return match{factCondition{of.facts[strings.TrimSuffix(prefix, ".")], c.exists(n)}}
	case f == nil:
		c.fail(key, "unknown fact %q; %s", prefix+key.Value, problem.Suggest(name, sortedKeys(of.facts)))
		return nil
	case f.kind == kindGroup && n.Kind == yaml.MappingNode:
		return c.match(of, name+".", n)
	case f.kind == kindList:
		return c.combine("any", n, func(child *yaml.Node) match { return c.count(f, child) })
	case of == diskFacts:
		c.warnOfDiskValues(name, key, n)
	}
	if of == nicFacts {
		c.mentions.scan("." + name)
	}
	if want := c.matcher(f, n); want != nil {
		return match{factCondition{f, want}}
	}
	return nil
}

// warnOfDiskValues finds what will not match the disk that was meant, which in a protect would go unnoticed.
func (c *compiler) warnOfDiskValues(name string, key, n *yaml.Node) {
	if name == "name" || name == "path" && slices.ContainsFunc(items(n), func(v *yaml.Node) bool { return kernelPath.MatchString(v.Value) }) {
		c.warn(key, "a disk's kernel name changes between boots; match its serial, wwn, location, or a path under /dev/disk")
	}
	for _, v := range items(n) {
		typed := strings.ToLower(strings.TrimSpace(v.Value))
		if name == "transport" && typed != "" && !strings.ContainsAny(typed, globSigns+"{") && !slices.Contains(transports, typed) {
			c.warn(v, "piezo knows no transport %s; %s", quote(v.Value), problem.Suggest(typed, transports))
		}
	}
}

func (c *compiler) combine(word string, n *yaml.Node, each func(*yaml.Node) match) match {
	var parts []match
	for _, child := range items(n) {
		parts = append(parts, each(child))
	}
	switch {
	case len(parts) == 0:
		c.fail(n, "the value is missing; give one or remove the key")
		return nil
	case word == "all" || len(parts) == 1:
		return slices.Concat(parts...)
	}
	return match{anyCondition(parts)}
}

func (c *compiler) count(list *fact, n *yaml.Node) match {
	cond := countCondition{list: list}
	cond.count, _ = count{}.parse(">= 1")
	for key, child := range c.pairs(n) {
		switch keyName(key.Value) {
		case "match":
			cond.match = c.match(list.items, "", child)
		case "count":
			var typed literal[count]
			c.decode(child, reflect.ValueOf(&typed))
			cond.count = typed.or(cond.count)
		default:
			c.fail(key, "unknown key %q; write %s: {match: {FACT: VALUE}, count: N}", key.Value, list.name)
		}
	}
	return match{cond}
}

// matcher returns nil where the node is broken or waits for a machine.
func (c *compiler) matcher(f *fact, n *yaml.Node) matcher {
	var parts []matcher
	switch {
	case n.Kind == yaml.ScalarNode:
		return c.leaf(f, n, newLeaf, globEscapes.Replace)
	case len(n.Content) == 0:
		c.fail(n, "%s is given no value to match; give one or remove the key", f.name)
	case n.Kind == yaml.SequenceNode:
		for _, child := range n.Content {
			parts = append(parts, c.matcher(f, child))
		}
	default:
		for key, child := range c.pairs(n) {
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
	switch keyName(key.Value) {
	case "not":
		if inner := c.matcher(f, n); inner != nil {
			return negation{inner}
		}
	case "regex":
		return c.leaf(f, n, newRegex, regexp.QuoteMeta)
	case "exists":
		return c.exists(n)
	default:
		c.fail(key, "unknown matcher %q; %s", key.Value, problem.Suggest(key.Value, []string{"not", "regex", "exists"}))
	}
	return nil
}

func (c *compiler) exists(n *yaml.Node) matcher {
	var want literal[flag]
	c.decode(n, reflect.ValueOf(&want))
	return exists(want.or(true))
}

func (c *compiler) leaf(f *fact, n *yaml.Node, build func(*fact, string) (matcher, error), escape func(string) string) matcher {
	typed, ok := c.scalar(n)
	if ok && hasAction(typed) {
		typed, ok = c.fill(n, escape)
	}
	if !ok {
		return nil
	}
	m, err := build(f, typed)
	if err != nil {
		c.fail(n, "%v", err)
		return nil
	}
	return m
}

// The author's own text is fenced off, so that a * which an action brings in can be escaped.
const fenceOpen, fenceClose = "\x01", "\x02"

var unfenced = regexp.MustCompile(`(?:^|` + fenceClose + `)[^` + fenceOpen + `]*` + fenceOpen + `?`)

func (c *compiler) fill(n *yaml.Node, escape func(string) string) (string, bool) {
	switch {
	case c.templates == nil:
		c.fail(n, "match and require take no template action; to test a var, write vars.NAME: VALUE")
		return "", false
	case c.scope == nil:
		fenced := fenceOpen + action.ReplaceAllString(n.Value, fenceClose+"$0"+fenceOpen) + fenceClose
		c.templates[n] = c.template(n, strings.ReplaceAll(fenced, fenceOpen+fenceClose, ""))
		return "", false
	}
	filled, _, ok := c.scope.expand(c.templates[n])
	c.broken = c.broken || !ok
	return unfenced.ReplaceAllStringFunc(filled, func(value string) string {
		return escape(strings.Trim(value, fenceOpen+fenceClose))
	}), ok
}
