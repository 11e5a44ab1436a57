package rules

import (
	"cmp"
	"slices"
	"strings"

	"example.com/piezo/internal/text/problem"
)

// A layer of a higher rank wins without saying so.
const (
	rankDefaults = iota
	rankPartyDefaults
	rankRule
)

// A layer is a rule, or a party's defaults.
type layer struct {
	RuleInfo
	*settings
	spec      *ruleSpec // nil for defaults
	party     *party
	rank      int
	overrides []*layer
}

func newRule(p *party, spec *ruleSpec) *layer {
	info := RuleInfo{
		Name: string(spec.Name.or("")), Group: string(spec.Group.or("")),
		Pos: spec.pos, MatchesAll: len(spec.Match.match) == 0,
	}
	return &layer{RuleInfo: info, settings: &spec.settings, spec: spec, party: p, rank: rankRule}
}

func (l *layer) beats(other *layer) bool {
	return l.rank > other.rank || slices.Contains(l.overrides, other)
}

// guessed is set where part of the rule's match is broken, so it may apply wrongly.
func (l *layer) guessed() bool { return l.spec != nil && (l.spec.Match.broken || l.Name == "") }

func (l *layer) String() string {
	if l.spec == nil {
		return cmp.Or(l.Name, "the defaults")
	}
	return "rule " + quote(l.Name)
}

func (l *layer) input(file fleetPath, pos problem.Pos) Input {
	return Input{Root: l.party.Dir, Path: string(file), Name: l.party.prefix + string(file), Pos: pos, Layer: l.Name}
}

// A group is rules of which a machine must match exactly one.
type group struct {
	name  string
	rules []*layer
}

// link gives each rule a name that is unique across parties, and resolves overrides and groups.
func (l *loader) link() {
	byName := map[string][]*layer{}
	for _, rule := range l.rules {
		if rule.Name != "" {
			byName[rule.Name] = append(byName[rule.Name], rule)
		}
	}
	for _, rule := range l.rules {
		if len(byName[rule.Name]) > 1 && rule.party != l.own {
			rule.Name = rule.party.name + "/" + rule.Name
		}
	}
	for _, defaults := range l.defaults[1:] {
		defaults.Name = "the defaults of " + defaults.party.Source
	}
	order := func(a, b *layer) int {
		return cmp.Or(a.rank-b.rank, cmp.Compare(a.Name, b.Name), cmp.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line)
	}
	slices.SortFunc(l.defaults, order)
	slices.SortFunc(l.rules, order)

	groups := map[string][]*layer{}
	for i, rule := range l.rules {
		if i > 0 && rule.Name != "" && l.rules[i-1].Name == rule.Name {
			l.repeated(rule, l.rules[i-1])
		}
		for _, target := range rule.spec.Overrides {
			if other := l.overridden(rule, target, byName); other != nil {
				rule.overrides = append(rule.overrides, other)
			}
		}
		if rule.Group != "" {
			groups[rule.Group] = append(groups[rule.Group], rule)
		}
	}
	for _, name := range sortedKeys(groups) {
		l.groups = append(l.groups, group{name, groups[name]})
	}
	l.breakCycles()
}

func (l *loader) repeated(rule, first *layer) {
	remedy := "rename one"
	if rule.party != first.party {
		remedy = "give one of the includes a name"
	}
	l.Problems.Add(problem.Invalid, rule.spec.Name.pos, "a second rule is named %s, after %s; %s", quote(rule.Name), first.Pos, remedy)
}

// overridden finds NAME or PARTY/NAME. A bare name means the rule's own party's
// first, then the fleet's, then the only one there is.
func (l *loader) overridden(rule *layer, target literal[text], byName map[string][]*layer) *layer {
	if !target.ok {
		return nil
	}
	cut := strings.LastIndex(string(target.val), "/")
	owner, name := string(target.val[:max(cut, 0)]), string(target.val[cut+1:])
	found := slices.DeleteFunc(slices.Clone(byName[name]), func(other *layer) bool {
		return other == rule || owner != "" && other.party.name != owner
	})
	for _, p := range []*party{rule.party, l.own} {
		if i := slices.IndexFunc(found, func(other *layer) bool { return other.party == p }); i >= 0 {
			return found[i]
		}
	}
	switch {
	case len(found) == 1:
		return found[0]
	case len(found) > 1:
		l.Problems.Add(problem.Invalid, target.pos, "several parties have a rule %s; write one of %s", quote(name), brief(names(found)))
	case slices.Contains(byName[name], rule) && owner == "":
		l.Problems.Add(problem.Invalid, target.pos, "a rule cannot override itself; name the other rule")
	case !l.skipped: // else it may be in the optional include
		l.Problems.Add(problem.Invalid, target.pos, "no rule is named %s; %s", quote(string(target.val)), problem.Suggest(name, names(l.rules)))
	}
	return nil
}

func (l *loader) breakCycles() {
	done := map[*layer]bool{}
	var visit func(path []*layer)
	visit = func(path []*layer) {
		rule := path[len(path)-1]
		if done[rule] {
			return
		}
		rule.overrides = slices.DeleteFunc(rule.overrides, func(other *layer) bool {
			start := slices.Index(path, other)
			if start < 0 {
				visit(append(path, other))
				return false
			}
			l.Problems.Add(problem.Invalid, rule.spec.Overrides[0].pos, "these rules override each other in a circle: %s; remove one overrides", brief(names(path[start:])))
			return true
		})
		done[rule] = true
	}
	for _, rule := range l.rules {
		visit([]*layer{rule})
	}
}

// stack orders the matching rules above the defaults: each after those that it overrides, else by name.
func (f *Fleet) stack(matched []*layer) []*layer {
	var layers []*layer
	for _, defaults := range f.defaults {
		// An included party's defaults reach only the machines that its rules match.
		if defaults.party == f.own || slices.ContainsFunc(matched, func(l *layer) bool { return l.party == defaults.party }) {
			layers = append(layers, defaults)
		}
	}
	waiting := slices.Clone(matched)
	for len(waiting) > 0 {
		i := slices.IndexFunc(waiting, func(l *layer) bool {
			return !slices.ContainsFunc(l.overrides, func(other *layer) bool { return slices.Contains(waiting, other) })
		})
		layers = append(layers, waiting[i])
		copy(waiting[1:], waiting[:i])
		waiting = waiting[1:]
	}
	return layers
}

func names(layers []*layer) []string {
	list := make([]string, len(layers))
	for i, l := range layers {
		list[i] = l.Name
	}
	return list
}
