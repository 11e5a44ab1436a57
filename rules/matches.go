package rules

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules/internal/match"
	"example.com/piezo/rules/internal/nodes"
)

// A machineMatch is a rule's match or require. It cannot contain template actions.
type machineMatch struct {
	origin
	match.Match
}

func (m *machineMatch) decode(d *decoder, n *yaml.Node) {
	m.Match = match.Compile(d.Reader, match.Machine, n, d.regexes, func(n *yaml.Node, _ func(string) string) (string, bool) {
		d.Fail(n, "template actions are not allowed in match and require; to test a var, write vars.NAME: VALUE")
		return "", false
	})
	d.slow.addMatch(m.Match)
}

// A deviceMatch selects disks or ports. If it contains template actions, it is
// compiled again for each machine.
type deviceMatch struct {
	origin
	catalog   *match.Catalog
	compiled  match.Match
	templates map[*yaml.Node]*template
}

type (
	diskMatch struct{ deviceMatch }
	nicMatch  struct{ deviceMatch }
)

func (m *diskMatch) decode(d *decoder, n *yaml.Node) { m.compile(d, match.Disk, n) }
func (m *nicMatch) decode(d *decoder, n *yaml.Node)  { m.compile(d, match.NIC, n) }

// These marks surround the text that the author wrote. Everything outside them
// comes from an action, and is escaped so that a * in it is not a wildcard.
const authorStart, authorEnd = "\x01", "\x02"

var (
	action       = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	actionResult = regexp.MustCompile(`(?:^|` + authorEnd + `)[^` + authorStart + `]*` + authorStart + `?`)
)

func (m *deviceMatch) compile(d *decoder, of *match.Catalog, n *yaml.Node) {
	m.catalog, m.templates = of, map[*yaml.Node]*template{}
	m.compiled = match.Compile(d.Reader, of, n, d.regexes, func(n *yaml.Node, _ func(string) string) (string, bool) {
		marked := authorStart + action.ReplaceAllString(n.Value, authorEnd+"$0"+authorStart) + authorEnd
		m.templates[n] = d.template(n, strings.ReplaceAll(marked, authorStart+authorEnd, ""))
		return "", false
	})
	d.slow.addMatch(m.compiled)
}

// get returns the match for the resolver's machine. If ok is false, some of its conditions are missing.
func (m *deviceMatch) get(r *resolver) (compiled match.Match, ok bool) {
	if len(m.templates) == 0 || m.compiled.Broken {
		return m.compiled, !m.compiled.Broken
	}
	var problems problem.List
	expandedAll := true
	compiled = match.Compile(nodes.Reader{File: m.pos.File, Problems: &problems}, m.catalog, m.node, &r.regexes, func(n *yaml.Node, escape func(string) string) (string, bool) {
		text, _, ok := r.expand(m.templates[n])
		expandedAll = expandedAll && ok
		return actionResult.ReplaceAllStringFunc(text, func(result string) string {
			return escape(strings.Trim(result, authorStart+authorEnd))
		}), ok
	})
	r.problems, r.invalidMatches = append(r.problems, problems...), append(r.invalidMatches, problems...)
	return compiled, expandedAll && !compiled.Broken
}

// nodeText returns a match as text for comparing, with the results of its template actions.
func (r *resolver) nodeText(n *yaml.Node, templates map[*yaml.Node]*template) string {
	if n == nil {
		return ""
	}
	text := n.Value + r.nodeText(n.Alias, templates)
	if t := templates[n]; t != nil {
		text, _, _ = r.expand(t)
	}
	for _, child := range n.Content {
		text += "(" + r.nodeText(child, templates) + ")"
	}
	return text
}
