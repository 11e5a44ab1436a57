package rules

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules/internal/inventory"
	"example.com/piezo/rules/internal/match"
	"example.com/piezo/rules/internal/scalar"
)

// Decide says what is to happen to a machine. The decision includes the fleet's own problems.
func (f *Fleet) Decide(facts *inspect.Facts) *Decision { return f.evaluate(facts).Decision }

// Generation returns the stamp of an installed machine, and the generation that the fleet wants for it. It is
// quicker than [Fleet.Decide]. The stamp is nil if the machine is not installed, or is to be retired.
func (f *Fleet) Generation(facts *inspect.Facts) (stamp *inspect.Stamp, wanted int) {
	e := f.evaluateWith(facts, func(e *evaluation) { wanted = e.resolver.generation() })
	if e.Installed == nil || e.Retirement != nil {
		return nil, 0
	}
	return e.Installed.Stamp, wanted
}

// An evaluation is a decision in progress, with the working state that the result does not keep.
type evaluation struct {
	*Decision
	layers        []*layer // the defaults and the matching rules
	resolver      *resolver
	fleetProblems problem.List // as they apply to this machine
}

func (f *Fleet) evaluate(facts *inspect.Facts) *evaluation {
	return f.evaluateWith(facts, (*evaluation).resolve)
}

// evaluateWith finds the machine's row, stamp and rules, and calls resolve unless they refuse it.
func (f *Fleet) evaluateWith(facts *inspect.Facts, resolve func(*evaluation)) *evaluation {
	m := newMachine(facts)
	e := &evaluation{Decision: &Decision{Action: Install, Fleet: f, Facts: m.facts}, resolver: newResolver(m, nil)}
	var problems problem.List
	var row *inventory.Row
	if f.inventory != nil {
		if row, problems = f.inventory.Identify(m.facts, f.allowUnlisted); row != nil {
			e.Row = row.Pos()
			if !problems.Fatal() {
				m.row, m.rowVars = row, row.Vars()
			}
		}
	}
	e.Installed, e.fleetProblems = f.installed(m), f.problemsFor(row)

	if f.own != nil && !f.machinesUnreadable {
		defaults := sync.OnceValue(func() *resolver { return newResolver(m, f.defaults[:1]) }) // few rules match on vars
		m.subject = m.subject.WithVars(func(path string) []string { return defaults().varValues(path) })
		matched, doubts := f.matchRules(m.subject)
		if m.facts.Assumed() {
			matched = e.doubtRules(m, matched)
		}
		e.layers = f.stack(matched)
		e.Rules = names(e.layers[len(e.layers)-len(matched):])
		if anyRetires(matched) {
			// Groups do not matter here, but an error in any row does: only a valid fleet erases.
			e.Action, e.Retirement, e.fleetProblems, resolve = Retire, &Retirement{}, f.Problems, (*evaluation).decideRetirement
		} else {
			doubts = slices.Concat(doubts, f.checkMatches(m, matched), f.warnOfMissedRetirement(m))
		}
		if !problems.Fatal() {
			problems = append(problems, doubts...)
		}
		if !problems.Fatal() {
			e.resolver = newResolver(m, e.layers)
			resolve(e)
		}
	}
	problems = append(problems, e.resolver.problems...)
	if e.fleetProblems.Fatal() {
		// If the fleet is invalid, its verdict on the hardware cannot be trusted.
		problems = slices.DeleteFunc(problems, func(p problem.Problem) bool { return p.Kind != problem.Invalid })
	}
	problems = slices.Concat(e.fleetProblems, problems).Sorted()
	if e.fleetProblems.Fatal() || problems.ExitCode() == int(problem.Invalid) {
		e.Complete = false
		if e.fleetProblems.ExitCode() == int(problem.Failed) {
			e.Data = nil // an include is unreachable, so vars that templates need may be missing
		}
	} else if !e.Complete {
		e.Data = nil
	}
	e.doubts.devices, e.ProtectedIDs = e.resolver.guessed, e.resolver.protectedIDs
	e.Add(problems...)
	return e
}

func newMachine(facts *inspect.Facts) *machine {
	sorted := *facts
	sorted.Disks, sorted.NICs = slices.Clone(facts.Disks), slices.Clone(facts.NICs)
	slices.SortStableFunc(sorted.Disks, inspect.CompareDisks)
	slices.SortStableFunc(sorted.NICs, inspect.CompareNICs)
	tree := sync.OnceValue(func() expand.Data { return expand.Tree(&sorted) })
	return &machine{facts: &sorted, subject: match.NewMachine(&sorted), tree: tree, ownStamps: map[*inspect.Stamp]bool{}}
}

// checkMatches requires at least one matching rule, and exactly one from each group.
func (f *Fleet) checkMatches(m *machine, matched []*layer) problem.List {
	var problems problem.List
	if len(matched) == 0 {
		problems.Add(problem.Unknown, problem.Pos{}, "no rule matches this machine (%s); add a rule for it, because the defaults alone install nothing", inventory.Describe(m.facts))
		return problems
	}
	inGroup := map[string][]*layer{}
	for _, rule := range matched {
		if rule.matchIsBroken() {
			return nil
		}
		inGroup[rule.Group] = append(inGroup[rule.Group], rule)
	}
	for group, members := range f.groups {
		switch rules := inGroup[group]; len(rules) {
		case 0:
			problems.Add(problem.Unknown, members[0].Pos, "no rule of the group %s matches this machine; widen one of its rules (%s), or add one", scalar.Quote(group), scalar.List(names(members)))
		case 1:
		default:
			var places []string
			for _, rule := range rules {
				places = append(places, fmt.Sprintf("%s (%s)", rule.Name, rule.Pos))
			}
			problems.Add(problem.Unsafe, rules[0].Pos, "%d rules of the group %s match this machine: %s; narrow them so that only one matches", len(rules), scalar.Quote(group), scalar.List(places))
		}
	}
	return problems
}

// resolve computes every setting. It continues after a problem, so that one run reports all of them.
func (e *evaluation) resolve() {
	r := e.resolver
	complete := true
	for _, key := range []string{"disks", "nics", "hostname", "labels"} {
		complete = r.resolve(key) && complete
	}
	for _, name := range sortedKeys(r.varSetters) {
		complete = r.resolve("vars."+name) && complete
	}
	e.Hostname, e.Labels, e.Disks, e.NICs, e.Data = r.hostname, r.labels, r.diskRoles, r.nicRoles, r.dataWithFacts()
	e.Erase = r.erase
	e.Settings, e.Preflight = r.settings(), r.preflight()
	e.Templates = r.templates()
	e.MachineConfigs = r.machineConfigs()
	e.Base = r.input(mergeValue(r, "base", func(l *layer) *value[fleetPath] { return l.Base }), nil)
	e.Pool = r.input(mergeValue(r, "pool", func(l *layer) *value[fleetPath] { return l.Pool }), nil)
	e.Complete = e.resolveNetwork(r) && complete && r.failures == 0

	for _, l := range r.layers {
		e.checkRequirement(l)
	}
	if !e.fleetProblems.Fatal() { // otherwise loading has already reported it
		e.checkPermissions()
	}
	e.decideWrites()
	e.warnOfRowGeneration()
	e.checkStamps()
	if e.Action == Install {
		e.checkOSDisks()
		e.warnOfUnusedSaves()
	}
}

func (e *evaluation) resolveNetwork(r *resolver) bool {
	hasPorts := r.resolve("nics")
	failures := r.failures
	network, ok := r.network()
	e.Network, e.NetworkComplete = network, ok && hasPorts && r.failures == failures
	return ok
}

func (e *evaluation) checkRequirement(l *layer) {
	r := e.resolver
	subject := r.subject.WithVars(r.varValues)
	if m := l.Require; !m.Holds(subject) && !r.excuseRequirement(l, subject) {
		r.unsafe(l.Require.pos, "a requirement of %s is not met: %s", l, strings.Join(m.Reasons(subject), "; "))
	} else if m.AlmostExcludes(subject) {
		r.unsafe(l.Require.pos, "a requirement of %s almost excludes this machine: %s; %s", l, m.Explain(subject.Repaired()), damagedValue)
	}
}

// matchRules returns the rules that match a machine. It refuses the machine if a damaged
// value makes a rule apply, or keeps a rule with a guard from applying.
func (f *Fleet) matchRules(machine *match.Subject) (matched []*layer, problems problem.List) {
	for _, i := range f.index.Candidates(machine) {
		rule := f.rules[i]
		switch m := rule.spec.Match; {
		case m.Holds(machine):
			matched = append(matched, rule)
			if m.AlmostExcludes(machine) {
				problems.Add(problem.Unsafe, m.pos, "%s almost excludes this machine: %s; %s", rule, m.Explain(machine.Repaired()), damagedValue)
			}
		case rule.Retires && m.Holds(machine.Repaired()):
			problems.Add(problem.Unsafe, m.pos, "%s retires machines and almost matches this one: %s; %s", rule, m.Explain(machine), damagedValue)
		case rule.hasGuard() && m.Holds(machine.Repaired()):
			problems.Add(problem.Unsafe, m.pos, "%s protects data and almost matches this machine: %s; %s", rule, m.Explain(machine), damagedValue)
		}
	}
	return matched, problems
}

// hasGuard reports whether data may be at risk where the layer does not apply.
func (l *layer) hasGuard() bool {
	return len(l.Protect) > 0 || len(l.Install.SavePartitions) > 0 || !l.Require.Empty() || len(l.overrides) > 0 && len(l.Disks) > 0
}
