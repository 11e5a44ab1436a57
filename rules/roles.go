package rules

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
)

// An assignment hands a machine's disks, or its ports, to roles.
type assignment struct {
	noun  string // disk or port
	key   string // disks or nics
	items []*item
}

// An item is a disk or port on offer.
type item struct {
	*subject
	name    string  // for messages
	measure float64 // what smallest and largest go by
	barred  string  // why no role may take it
	// guarded is why it needs a match that asks for it.
	guarded string
	role    string
	// notes are written only when someone asks for an explanation.
	notes []func() string
}

func (it *item) note(role string, reason func() string) {
	it.notes = append(it.notes, func() string { return "not " + role + ": " + reason() })
}

func (it *item) reasons() []string {
	if it.barred != "" {
		return []string{it.barred}
	}
	var reasons []string
	for _, note := range it.notes {
		reasons = append(reasons, note())
	}
	return reasons
}

// assign chooses a role's items and returns their indexes, in physical order.
func (s *scope) assign(a *assignment, name string, spec *roleSpec, want *roleMatch) ([]int, bool) {
	before := s.misses
	m, ok := want.get(s)
	n, how := spec.Count.getOr(s, exactlyOne), spec.Pick.getOr(s, "")
	ok = ok && s.misses == before

	fits := a.candidates(name, m)
	chosen := slices.Clone(fits)
	switch most := int(min(n.high, maxWhole)); {
	case float64(len(fits)) < n.low:
		if ok {
			s.unsafe(spec.pos, "the role %s needs %s and %s", name, a.amount(n), a.shortfall(m, fits))
		}
		ok = false
	case len(fits) > most:
		if how == "" && ok {
			s.unsafe(spec.pos, "the role %s needs %s and %d match: %s; narrow its match, or add pick: smallest, largest or first",
				name, a.amount(n), len(fits), a.list(fits))
			ok = false
		}
		chosen = a.pick(chosen, how)[:most]
		slices.Sort(chosen)
	}
	for _, i := range fits {
		it := a.items[i]
		switch {
		case !ok:
			it.note(name, func() string { return fmt.Sprintf("one of %d that match, and the role needs %s", len(fits), n.typed) })
		case !slices.Contains(chosen, i):
			it.note(name, func() string { return "it matches, but pick: " + string(how) + " chose " + a.list(chosen) })
		default:
			it.role, it.notes = name, []func() string{func() string { return takenBecause(m, it, how, len(fits), len(chosen)) }}
		}
	}
	if !ok && len(chosen) == 0 && len(a.items) > 0 {
		chosen = []int{0} // for a draft
	}
	s.publish(a, name, chosen, n.single())
	return chosen, ok
}

func (a *assignment) candidates(role string, m match) []int {
	var fits []int
	for i, it := range a.items {
		switch {
		case it.barred != "" || it.role != "":
		case !m.holds(it.subject):
			it.note(role, func() string { return m.explain(it.subject) })
		case it.guarded != "" && !m.asksFor(it.subject):
			it.note(role, func() string { return it.guarded })
		default:
			fits = append(fits, i)
		}
	}
	return fits
}

// pick sorts the best first. The sort is stable, so ties stay in physical order.
func (a *assignment) pick(fits []int, how pick) []int {
	sign := map[pick]float64{"smallest": 1, "largest": -1}[how]
	slices.SortStableFunc(fits, func(i, j int) int { return int(sign * (a.items[i].measure - a.items[j].measure)) })
	return fits
}

func takenBecause(m match, it *item, how pick, fits, chosen int) string {
	reason := m.explain(it.subject)
	switch {
	case fits > chosen && reason == "":
		return fmt.Sprintf("pick: %s of %d candidates", how, fits)
	case fits > chosen:
		return fmt.Sprintf("%s; pick: %s of %d candidates", reason, how, fits)
	case reason == "" && fits == 1:
		return "the only candidate"
	case reason == "":
		return "the role takes every candidate"
	}
	return reason
}

// publish shows a role to templates.
func (s *scope) publish(a *assignment, role string, chosen []int, single bool) {
	all, _ := s.tree[a.key].([]any)
	list := make([]any, len(chosen))
	for i, index := range chosen {
		list[i] = all[index]
	}
	s.section(a.key)[role] = list
	if single {
		s.section(a.key)[role] = expand.Data{}
		if len(list) > 0 {
			s.section(a.key)[role] = list[0]
		}
	}
}

func (a *assignment) amount(n roleCount) string {
	if n.single() {
		return "1 " + a.noun
	}
	return n.typed + " " + a.noun + "s"
}

func (a *assignment) list(indexes []int) string {
	var list []string
	for _, i := range indexes {
		list = append(list, a.items[i].name)
	}
	return brief(list)
}

// shortfall says what there is instead, since the message may be all that is seen.
func (a *assignment) shortfall(m match, fits []int) string {
	found := "none matches"
	if len(fits) > 0 {
		found = fmt.Sprintf("finds only %d: %s", len(fits), a.list(fits))
	}
	for i, it := range a.items {
		switch {
		case slices.Contains(fits, i) || !m.holds(it.subject):
		case it.role != "":
			return fmt.Sprintf("%s; %s has the role %s", found, it.name, it.role)
		default:
			return fmt.Sprintf("%s; %s is passed over: %s", found, it.name, cmp.Or(it.barred, it.guarded))
		}
	}
	return found + "; change its match or count, or check the hardware"
}

// defaultPos is where a role that no layer defines is reported.
func (s *scope) defaultPos() problem.Pos { return s.layers[len(s.layers)-1].Pos }
