package rules

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
)

// Decide says what is to happen to a machine. The decision has the fleet's own problems too.
func (f *Fleet) Decide(facts *inspect.Facts) *Decision {
	m := newMachine(facts)
	d := &Decision{Action: Install, Fleet: f, Facts: m.facts, scope: newScope(m, nil)}
	var problems problem.List
	m.row, problems = f.identify(m.facts)
	if m.row != nil {
		d.Row = m.row.pos
	}
	if problems.Fatal() {
		m.row = nil
	}
	d.Installed = f.installed(m)

	if f.own != nil {
		m.subject.vars = newScope(m, f.defaults[:1]).varAtoms
		matched := slices.DeleteFunc(slices.Clone(f.rules), func(rule *layer) bool { return !rule.spec.Match.match.holds(m.subject) })
		d.layers = f.stack(matched)
		d.Rules = names(d.layers[len(d.layers)-len(matched):])
		if !problems.Fatal() {
			problems = append(problems, f.checkMatches(m, matched)...)
		}
		if !problems.Fatal() {
			d.scope = newScope(m, d.layers)
			d.resolve()
		}
	}
	problems = append(problems, d.scope.problems...)
	if f.Problems.Fatal() {
		// What a broken fleet makes of the hardware means nothing.
		problems = slices.DeleteFunc(problems, func(p problem.Problem) bool { return p.Kind != problem.Invalid })
	}
	problems = slices.Concat(f.Problems, problems).Sorted()
	if broken := f.Problems.Fatal() || problems.ExitCode() == int(problem.Invalid); broken {
		d.Complete = false
		if f.Problems.ExitCode() == int(problem.Failed) {
			d.Data = nil // an include is out of reach, and with it the vars that templates may need
		}
	} else if !d.Complete {
		d.Data = nil
	}
	d.Add(problems...)
	return d
}

func newMachine(facts *inspect.Facts) *machine {
	sorted := *facts
	sorted.Disks = slices.SortedStableFunc(slices.Values(facts.Disks), inspect.CompareDisks)
	sorted.NICs = slices.SortedStableFunc(slices.Values(facts.NICs), inspect.CompareNICs)
	return &machine{facts: &sorted, subject: newSubject(machineFacts, reflect.ValueOf(&sorted).Elem()), tree: expand.Tree(&sorted)}
}

// checkMatches wants a rule, and exactly one of each group.
func (f *Fleet) checkMatches(m *machine, matched []*layer) problem.List {
	var problems problem.List
	if len(matched) == 0 {
		problems.Add(problem.Unknown, problem.Pos{}, "no rule matches this machine (%s); add one, since defaults alone match nothing", describe(m.facts))
		return problems
	}
	inGroup := map[string][]*layer{}
	for _, rule := range matched {
		if rule.guessed() {
			return nil
		}
		inGroup[rule.Group] = append(inGroup[rule.Group], rule)
	}
	for _, g := range f.groups {
		switch rules := inGroup[g.name]; len(rules) {
		case 0:
			problems.Add(problem.Unknown, g.rules[0].Pos, "no rule of the group %s matches this machine; widen one of its rules (%s), or add one", quote(g.name), brief(names(g.rules)))
		case 1:
		default:
			var places []string
			for _, rule := range rules {
				places = append(places, fmt.Sprintf("%s (%s)", rule.Name, rule.Pos))
			}
			problems.Add(problem.Unsafe, rules[0].Pos, "%d rules of the group %s match this machine: %s; narrow them so that one does", len(rules), quote(g.name), brief(places))
		}
	}
	return problems
}

// resolve works out every setting, and goes on after a problem to find the next.
func (d *Decision) resolve() {
	s := d.scope
	complete := true
	for _, key := range []string{"disks", "nics", "hostname", "labels"} {
		complete = s.need(key) && complete
	}
	for _, name := range sortedKeys(s.varSetters) {
		complete = s.need("vars."+name) && complete
	}
	d.Hostname, d.Labels, d.Disks, d.NICs, d.Data = s.hostname, s.labels, s.diskRoles, s.nicRoles, s.data
	d.Settings = s.settings()
	d.Templates = s.inputs(func(l *layer) []value[fleetPath] { return l.Templates })
	d.MachineConfigs = s.inputs(func(l *layer) []value[fleetPath] { return l.MachineConfigs })
	d.Base = s.input(single(s, "base", func(l *layer) *value[fleetPath] { return l.Base }), nil)
	d.Pool = s.input(single(s, "pool", func(l *layer) *value[fleetPath] { return l.Pool }), nil)
	var ok bool
	d.Network, ok = s.network()
	d.Complete = complete && ok && s.misses == 0

	d.checkRequired()
	if !d.Fleet.Problems.Fatal() { // else loading has said it
		d.checkAllowed()
	}
	d.judgeStamps()
	if d.Action == Install {
		d.checkTarget()
	}
}

func (d *Decision) checkRequired() {
	s := d.scope
	subject := *s.subject
	subject.vars = s.varAtoms
	for _, l := range s.layers {
		if m := l.Require.match; !m.holds(&subject) {
			s.unsafe(l.Require.pos, "a requirement of %s is not met: %s", l, strings.Join(m.reasons(&subject), "; "))
		}
	}
}
