package rules

import (
	"cmp"
	"slices"
	"strings"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules/internal/match"
	"example.com/piezo/rules/internal/scalar"
)

// A layer of a higher rank overrides the lower ones automatically.
const (
	rankDefaults = iota
	rankIncludedDefaults
	rankRule
)

// A layer is a rule, or a repository's defaults.
type layer struct {
	RuleInfo
	*settings
	spec       *ruleSpec // nil for defaults
	repository *repository
	rank       int
	overrides  []*layer
	naming     match.Match // the part of a retire rule's match that names machines
}

func newRule(repo *repository, spec *ruleSpec) *layer {
	info := RuleInfo{
		Name: string(spec.Name.or("")), Group: string(spec.Group.or("")),
		Pos: spec.pos, MatchesAll: spec.Match.Empty(), Retires: spec.Retire != nil,
	}
	return &layer{RuleInfo: info, settings: &spec.settings, spec: spec, repository: repo, rank: rankRule}
}

func (l *layer) beats(other *layer) bool {
	return l.rank > other.rank || slices.Contains(l.overrides, other)
}

// matchIsBroken reports whether part of the rule's match is invalid, so that it may apply by mistake.
func (l *layer) matchIsBroken() bool { return l.spec != nil && (l.spec.Match.Broken || l.Name == "") }

func (l *layer) String() string {
	if l.spec == nil {
		return cmp.Or(l.Name, "the defaults")
	}
	return "rule " + scalar.Quote(l.Name)
}

func (l *layer) input(file fleetPath, pos problem.Pos) Input {
	return Input{Root: l.repository.Dir, Path: string(file), Name: l.repository.prefix + string(file), Pos: pos, Layer: l.Name}
}

// linkRules gives each rule a name that is unique across repositories, and resolves overrides and groups.
func (l *loader) linkRules() {
	byName := map[string][]*layer{}
	for _, rule := range l.rules {
		if rule.Name != "" {
			byName[rule.Name] = append(byName[rule.Name], rule)
		}
	}
	for _, rule := range l.rules {
		if len(byName[rule.Name]) > 1 && rule.repository != l.own {
			rule.Name = rule.repository.name + "/" + rule.Name
		}
	}
	for _, defaults := range l.defaults[1:] {
		defaults.Name = "the defaults of " + defaults.repository.Source
	}
	order := func(a, b *layer) int {
		return cmp.Or(a.rank-b.rank, cmp.Compare(a.Name, b.Name), cmp.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line)
	}
	slices.SortFunc(l.defaults, order)
	slices.SortFunc(l.rules, order)

	l.groups = map[string][]*layer{}
	for i, rule := range l.rules {
		if i > 0 && rule.Name != "" && l.rules[i-1].Name == rule.Name {
			l.reportDuplicate(rule, l.rules[i-1])
		}
		for _, target := range rule.spec.Overrides {
			if other := l.findOverridden(rule, target, byName); other != nil {
				rule.overrides = append(rule.overrides, other)
			}
		}
		if rule.Group != "" {
			l.groups[rule.Group] = append(l.groups[rule.Group], rule)
		}
	}
	l.breakCycles()

	matches := make([]match.Match, len(l.rules))
	for i, rule := range l.rules {
		matches[i] = rule.spec.Match.Match
	}
	l.index = match.NewIndex(matches)
}

func (l *loader) reportDuplicate(rule, first *layer) {
	remedy := "rename one"
	if rule.repository != first.repository {
		remedy = "give one of the includes a name"
	}
	l.Problems.Add(problem.Invalid, rule.spec.Name.pos, "a second rule is named %s, after %s; %s", scalar.Quote(rule.Name), first.Pos, remedy)
}

// findOverridden finds the rule NAME or REPOSITORY/NAME. A plain NAME is looked up in
// the rule's own repository, then in the fleet's, then in all the others.
func (l *loader) findOverridden(rule *layer, target literal[text], byName map[string][]*layer) *layer {
	if !target.ok {
		return nil
	}
	cut := strings.LastIndex(string(target.val), "/")
	owner, name := string(target.val[:max(cut, 0)]), string(target.val[cut+1:])
	found := slices.DeleteFunc(slices.Clone(byName[name]), func(other *layer) bool {
		return other == rule || owner != "" && other.repository.name != owner
	})
	for _, repo := range []*repository{rule.repository, l.own} {
		if i := slices.IndexFunc(found, func(other *layer) bool { return other.repository == repo }); i >= 0 {
			return found[i]
		}
	}
	switch {
	case len(found) == 1:
		return found[0]
	case len(found) > 1:
		l.Problems.Add(problem.Invalid, target.pos, "several repositories have a rule %s; write one of %s", scalar.Quote(name), scalar.List(names(found)))
	case slices.Contains(byName[name], rule) && owner == "":
		l.Problems.Add(problem.Invalid, target.pos, "a rule cannot override itself; name the other rule")
	case !l.rulesMissing: // otherwise it may be one of those
		l.Problems.Add(problem.Invalid, target.pos, "no rule is named %s; %s", scalar.Quote(string(target.val)), problem.Suggest(name, names(l.rules)))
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
			l.Problems.Add(problem.Invalid, rule.spec.Overrides[0].pos, "these rules override each other in a cycle: %s; remove one of the overrides", scalar.List(names(path[start:])))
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
		// The defaults of an included repository apply only to the machines that its rules match.
		if defaults.repository == f.own || slices.ContainsFunc(matched, func(l *layer) bool { return l.repository == defaults.repository }) {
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
