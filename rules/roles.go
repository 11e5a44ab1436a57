package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules/internal/match"
	"example.com/piezo/rules/internal/scalar"
)

// A devicePool has a machine's disks, or its ports, for roles to choose from.
type devicePool struct {
	noun    string // disk or port
	key     string // disks or nics
	devices []*device
	// systemRoles are the roles that the system runs on: os, or those that network uses.
	systemRoles []string
}

// A device is a disk or a port.
type device struct {
	subject  *match.Subject
	name     string  // for messages
	measure  float64 // size or speed, for pick
	excluded string  // why no role may take it
	// mustBeNamed is why only a match that names it may take it.
	mustBeNamed string
	// unfit is why a system role may not take it. Other roles may.
	unfit string
	role  string
	// almostProtected has the protect entries that miss a disk only because of a damaged value.
	almostProtected problem.List
	// maybeProtected describes an entry that tests a fact which the disk does not report.
	maybeProtected string
	// protectedAt is the last entry that does or may protect the disk.
	protectedAt problem.Pos
	// notes are functions because the text is needed only for an explanation.
	notes []func() string
}

func (dev *device) note(role string, reason func() string) {
	dev.notes = append(dev.notes, func() string { return "not " + role + ": " + reason() })
}

func (dev *device) reasons() []string {
	if dev.excluded != "" {
		return []string{dev.excluded}
	}
	var reasons []string
	for _, note := range dev.notes {
		reasons = append(reasons, note())
	}
	return reasons
}

// assign chooses a role's devices and returns their indexes, in physical order.
func (r *resolver) assign(pool *devicePool, name string, spec *roleSpec, want *deviceMatch) ([]int, bool) {
	before := r.failures
	m, ok := want.get(r)
	n, how := spec.Count.getOr(r, exactlyOne), spec.Pick.getOr(r, "")
	ok = ok && r.failures == before

	fits := pool.candidates(name, m)
	if ok && r.facts.Assumed() {
		fits = r.guessDevices(pool, name, spec, m, n, how, fits)
	}
	chosen := slices.Clone(fits)
	switch most := int(min(n.Max, math.MaxInt32)); {
	case float64(len(fits)) < n.Min:
		if ok {
			r.unsafe(spec.pos, "the role %s needs %s and %s", name, pool.amount(n), pool.describeShortage(m, fits))
		}
		ok = false
	case len(fits) > most:
		if how == "" && ok {
			r.unsafe(spec.pos, "the role %s needs %s and %d match: %s; narrow its match, or add pick: smallest, largest or first",
				name, pool.amount(n), len(fits), pool.list(fits))
			ok = false
		}
		chosen = pool.pick(chosen, how)[:most]
		slices.Sort(chosen)
	}
	for _, i := range fits {
		dev := pool.devices[i]
		switch {
		case !ok:
			dev.note(name, func() string { return fmt.Sprintf("one of %d that match, and the role needs %s", len(fits), n.Text) })
		case !slices.Contains(chosen, i):
			dev.note(name, func() string { return "it matches, but pick: " + string(how) + " chose " + pool.list(chosen) })
		case r.guessed && !m.Holds(dev.subject):
			dev.role, dev.notes = name, []func() string{func() string { return "a guess, because the facts are assumed" }}
		default:
			dev.role, dev.notes = name, []func() string{func() string { return takenBecause(m, dev, how, len(fits), len(chosen)) }}
			if pool == &r.disks {
				r.checkChosen(name, m, want.pos, r.facts.Disks[i], dev)
			}
		}
	}
	if !ok && len(chosen) == 0 && len(pool.devices) > 0 {
		chosen = []int{0} // a stand-in, so that templates can still be checked
	}
	r.addToTemplateData(pool, name, chosen, n.isOne())
	return chosen, ok
}

func (pool *devicePool) candidates(role string, m match.Match) []int {
	var fits []int
	for i, dev := range pool.devices {
		switch {
		case dev.excluded != "" || dev.role != "":
		case !m.Holds(dev.subject):
			dev.note(role, func() string { return m.Explain(dev.subject) })
		case dev.unfit != "" && slices.Contains(pool.systemRoles, role):
			dev.note(role, func() string { return dev.unfit })
		case dev.mustBeNamed != "" && !m.NamesDisk(dev.subject):
			dev.note(role, func() string { return dev.mustBeNamed })
		default:
			fits = append(fits, i)
		}
	}
	return fits
}

// pick sorts the best first. The sort is stable, so ties stay in physical order.
func (pool *devicePool) pick(fits []int, how pick) []int {
	sign := map[pick]float64{"smallest": 1, "largest": -1}[how]
	slices.SortStableFunc(fits, func(i, j int) int { return int(sign * (pool.devices[i].measure - pool.devices[j].measure)) })
	return fits
}

func takenBecause(m match.Match, dev *device, how pick, fits, chosen int) string {
	reason := m.Explain(dev.subject)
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

// addToTemplateData makes a role available to templates.
func (r *resolver) addToTemplateData(pool *devicePool, role string, chosen []int, single bool) {
	all, _ := r.tree()[pool.key].([]any)
	list := make([]any, len(chosen))
	for i, index := range chosen {
		list[i] = all[index]
	}
	r.section(pool.key)[role] = list
	if single {
		r.section(pool.key)[role] = expand.Data{}
		if len(list) > 0 {
			r.section(pool.key)[role] = list[0]
		}
	}
}

func (pool *devicePool) amount(n roleCount) string {
	if n.isOne() {
		return "1 " + pool.noun
	}
	return n.Text + " " + pool.noun + "s"
}

func (pool *devicePool) list(indexes []int) string {
	var list []string
	for _, i := range indexes {
		list = append(list, pool.devices[i].name)
	}
	return scalar.List(list)
}

// describeShortage says what the machine has instead, because the operator may see only this message.
func (pool *devicePool) describeShortage(m match.Match, fits []int) string {
	found := "none matches"
	if len(fits) > 0 {
		found = fmt.Sprintf("finds only %d: %s", len(fits), pool.list(fits))
	}
	for i, dev := range pool.devices {
		switch {
		case slices.Contains(fits, i) || !m.Holds(dev.subject):
		case dev.role != "":
			return fmt.Sprintf("%s; %s has the role %s", found, dev.name, dev.role)
		default:
			return fmt.Sprintf("%s; %s is skipped: %s", found, dev.name, cmp.Or(dev.excluded, dev.unfit, dev.mustBeNamed))
		}
	}
	return found + "; change its match or count, or check the hardware"
}
