package rules

import (
	"math"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules/internal/match"
	"example.com/piezo/rules/internal/scalar"
)

// Assumed facts come from a sample or a BMC, and cannot answer every question. What
// they cannot answer is a warning. Nothing in this file applies to real facts.

// doubts records where a decision on assumed facts may differ from the real one.
type doubts struct {
	rules   bool // more rules may match the real machine
	devices bool // the real machine's roles may get other disks or ports
}

// doubtRules warns about the rules that fail to match only because of unknown facts. It returns
// matched, and adds such a rule if it retires this machine by name, so that no erase is hidden.
func (e *evaluation) doubtRules(m *machine, matched []*layer) []*layer {
	var undecided, unknown []string
	for _, rule := range e.Fleet.rules {
		switch known, names := rule.spec.Match.Answerable(m.facts.Source, match.Machine, m.subject); {
		case len(names) == 0 || !known.Holds(m.subject) || slices.Contains(matched, rule):
		case rule.Retires && !anyRetires(matched) && e.Fleet.mayName(rule, m.facts, m.row):
			matched = append(matched, rule)
			e.Problems.Add(problem.Advice, rule.spec.Match.pos, "the assumed facts cannot tell whether %s matches (it tests %s); it names this machine, so this plan retires it", rule, scalar.List(names))
		default:
			undecided, unknown = append(undecided, rule.Name), append(unknown, names...)
			e.warnOfUndecidedGeneration(m, matched, rule)
		}
	}
	if len(undecided) > 0 {
		slices.Sort(unknown)
		e.doubts.rules = true
		e.Problems.Add(problem.Advice, problem.Pos{}, "the assumed facts cannot tell whether these rules match, so they were left out: %s (they test %s)",
			scalar.List(undecided), scalar.List(slices.Compact(unknown)))
	}
	return matched
}

// warnOfUndecidedGeneration tells that a rule that was left out would raise the generation.
func (e *evaluation) warnOfUndecidedGeneration(m *machine, matched []*layer, rule *layer) {
	if rule.Install.Generation == nil {
		return
	}
	without := newResolver(m, e.Fleet.stack(matched)).generation()
	if with := newResolver(m, e.Fleet.stack(append(slices.Clip(matched), rule))).generation(); with > without {
		e.Problems.Add(problem.Advice, rule.Install.Generation.pos, "%s raises the generation to %d if it matches the real machine; with the assumed facts: %s",
			rule, with, strings.Join(rule.spec.Match.Reasons(m.subject), "; "))
	}
}

// excuseRequirement reports whether a requirement fails only because of unknown facts, and warns if so.
func (r *resolver) excuseRequirement(l *layer, subject *match.Subject) bool {
	if !r.facts.Assumed() {
		return false
	}
	known, unknown := l.Require.Answerable(r.facts.Source, match.Machine, subject)
	if !known.Holds(subject) {
		return false
	}
	r.warn(l.Require.pos, "the assumed facts cannot tell whether this requirement is met (it tests %s)", scalar.List(unknown))
	return true
}

// guessDevices replaces the devices that fit a role, if their number is wrong only because
// of unknown facts. With a guess, the rest of the machine's config can still be checked.
func (r *resolver) guessDevices(pool *devicePool, role string, spec *roleSpec, m match.Match, n roleCount, how pick, fits []int) []int {
	catalog, subjects := match.NIC, r.subject.Devices(pool.key)
	if pool == &r.disks {
		catalog = match.Disk
	}
	var unknown []string
	switch {
	case len(subjects) == 0 && r.facts.Source == inspect.SourceBMC:
		r.guessed = true // a BMC may list nothing until the machine has been powered on
	case float64(len(fits)) < n.Min:
		var known match.Match
		if known, unknown = m.Answerable(r.facts.Source, catalog, subjects...); len(unknown) > 0 {
			fits = pool.candidates(role, known)
		}
	case float64(len(fits)) > n.Max && how == "":
		// The match or a protect entry may exclude the others on the real machine.
		_, unknown = m.Answerable(r.facts.Source, catalog, subjects...)
		if pool == &r.disks {
			unknown = append(unknown, r.unknownInProtect(subjects)...)
		}
	}
	if len(unknown) == 0 {
		return fits
	}
	r.guessed = true
	if how == "" && role == OS {
		how = "smallest"
	}
	fits = pool.pick(fits, how)[:min(len(fits), int(math.Max(n.Min, 1)))]
	slices.Sort(fits)
	r.warn(spec.pos, "the assumed facts cannot tell which %s the role %s gets (that depends on %s), so this plan uses a guess",
		pool.noun, role, scalar.List(unknown))
	return fits
}

func (r *resolver) unknownInProtect(disks []*match.Subject) (unknown []string) {
	for _, l := range r.layers {
		for i := range l.Protect {
			m, _ := l.Protect[i].get(r)
			_, names := m.Answerable(r.facts.Source, match.Disk, disks...)
			unknown = append(unknown, names...)
		}
	}
	return unknown
}

// excuseDoubtful turns into warnings the errors that the real machine may not have.
// There is no plan then, so the action is Refuse.
func (d *Decision) excuseDoubtful() {
	for i, one := range d.Problems {
		if !one.Warning && d.isDoubtful(one) {
			d.Problems[i] = problem.New(problem.Advice, one.Pos, "with the assumed facts, which may differ from the real ones: %s", one.Message)
			d.Action = Refuse
		}
	}
}

func (d *Decision) isDoubtful(one problem.Problem) bool {
	if one.Kind != problem.Invalid {
		isAboutRow := d.Fleet.inventory != nil && one.File == d.Fleet.inventory.File
		return (one.Kind == problem.Unsafe || one.Kind == problem.Unknown) && !isAboutRow && (d.doubts.rules || d.doubts.devices)
	}
	// A template action has read a value that is not there.
	read, _, missing := strings.Cut(one.Message, " is not set")
	if !missing {
		return false
	}
	if _, name, isVar := strings.Cut(read, ".vars."); isVar {
		name, _, _ = strings.Cut(name, ".")
		columns, _ := d.Fleet.Columns()
		return d.doubts.rules && !slices.Contains(columns, strings.ToLower(name)) // an empty cell is certain
	}
	return d.doubts.rules || d.Facts.Source == inspect.SourceBMC
}
