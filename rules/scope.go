package rules

import (
	"maps"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
)

// A machine is the facts under decision, with what has been worked out from them alone.
type machine struct {
	facts   *inspect.Facts // disks and ports in physical order
	subject *subject
	tree    expand.Data
	row     *row // nil if unlisted
}

// A scope works out one machine's settings from a stack of layers. Settings may
// read each other through template actions, so each is resolved when first needed.
type scope struct {
	*machine
	layers   []*layer
	data     expand.Data
	problems problem.List
	steps    map[string]step
	tally    expand.Tally // all settings share the limits of one template
	misses   int          // values that were written but could not be had

	varSetters map[string][]setter[*variable]
	hostname   string
	labels     map[string]string
	disks      assignment
	diskRoles  map[string]DiskRole
	diskSpecs  map[string]setter[*diskRoleSpec]
	nics       assignment
	nicRoles   map[string]NICRole
}

type step int

const (
	running step = iota + 1
	resolved
	failed
)

func newScope(m *machine, layers []*layer) *scope {
	s := &scope{machine: m, layers: layers, steps: map[string]step{}}
	s.data = expand.Data{"facts": m.tree, "vars": expand.Data{}, "labels": expand.Data{}, "disks": expand.Data{}, "nics": expand.Data{}}
	for _, key := range []string{"system", "firmware", "cpu"} {
		s.data[key] = expand.Data{}
	}
	for _, key := range []string{"system", "firmware", "cpu", "memory"} {
		if v, ok := m.tree[key]; ok {
			s.data[key] = v
		}
	}
	s.varSetters = gather(layers, func(l *layer) map[string]*variable { return l.Vars })
	if m.row != nil {
		maps.Copy(s.section("vars"), m.row.vars)
	}
	return s
}

func (s *scope) section(key string) expand.Data { return s.data[key].(expand.Data) }

func (s *scope) invalid(pos problem.Pos, format string, args ...any) {
	s.problems.Add(problem.Invalid, pos, format, args...)
}

func (s *scope) unsafe(pos problem.Pos, format string, args ...any) {
	s.problems.Add(problem.Unsafe, pos, format, args...)
}

// need resolves a setting once. One that is under way counts as there: the
// template that reads it then fails on the missing key.
func (s *scope) need(key string) bool {
	if state := s.steps[key]; state != 0 {
		return state != failed
	}
	s.steps[key] = running
	var ok bool
	switch key {
	case "hostname":
		ok = s.resolveHostname()
	case "labels":
		ok = s.resolveLabels()
	case "disks":
		ok = s.resolveDisks()
	case "nics":
		ok = s.resolveNICs()
	default:
		ok = s.resolveVar(strings.TrimPrefix(key, "vars."))
	}
	s.steps[key] = failed
	if ok {
		s.steps[key] = resolved
	}
	return ok
}

// expand stays silent where a setting that it reads has failed: that one has said why.
func (s *scope) expand(t *template) (string, expand.Origin, bool) {
	circle := ""
	for _, key := range t.needs {
		if !s.need(key) {
			return "", 0, false
		}
		if s.steps[key] == running {
			circle = " (." + key + " depends on this value in turn)"
		}
	}
	if s.tally.Spent() {
		return "", 0, false
	}
	text, origin, err := t.parsed.Text(s.data, &s.tally)
	switch {
	case s.tally.Spent():
		s.invalid(t.pos, "%v (the limit is for all of a machine's settings together)", err)
	case err != nil:
		s.invalid(t.pos, "%v%s", err, circle)
	case strings.Trim(text, " \t\n"+fenceOpen+fenceClose) == "":
		s.invalid(t.pos, "%s comes out empty for this machine; give it a value", quote(t.node.Value))
	default:
		return text, origin, true
	}
	return "", 0, false
}

func (s *scope) resolveHostname() bool {
	v := single(s, "hostname", func(l *layer) *value[hostname] { return l.Hostname }).value
	host, ok := hostname(""), true
	switch {
	case s.row != nil && s.row.hostname != "":
		host = s.row.hostname
	case v == nil:
		return true
	default:
		host, ok = v.get(s)
	}
	s.hostname, s.data["hostname"] = string(host), string(host)
	if !ok {
		s.data["hostname"] = "draft"
	}
	return ok
}

func (s *scope) resolveLabels() bool {
	s.labels = map[string]string{}
	all := true
	merged := byKey(s, "the label ", func(l *layer) map[string]*value[labelText] { return l.Labels })
	for _, key := range sortedKeys(merged) {
		label, ok := merged[key].value.get(s)
		s.labels[key], s.section("labels")[key] = string(label), string(label)
		all = all && ok
	}
	return all
}
