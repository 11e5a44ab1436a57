package rules

import (
	"fmt"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/guard"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules/internal/match"
	"example.com/piezo/rules/internal/scalar"
)

const damagedValue = "the two differ only in leading zeros, quotes, punctuation or invisible characters, so the value is probably damaged; correct it"

// A ProtectedID is a serial, WWN or path in a protect entry that has no template actions.
// Such an entry is the same for many machines, so the disk may be in another of them.
type ProtectedID struct {
	Text  string // for messages: serial "ABC"
	Pos   Pos
	Found bool // a disk of this machine has the id
}

// applyProtect excludes the disks that a layer protects. It reports whether every entry could be resolved.
func (r *resolver) applyProtect(l *layer) bool {
	all := true
	unusedIDs := map[bool][]match.ID{} // literal ids get their own warning, which check replaces
	for i := range l.Protect {
		m, ok := l.Protect[i].get(r)
		if all = all && ok; !ok {
			continue
		}
		for _, dev := range r.disks.devices {
			if guard.On(guard.Protect) && dev.excluded == "" {
				dev.protect(m, l.Protect[i].pos)
			}
		}
		for _, id := range m.IDs {
			at := slices.IndexFunc(r.disks.devices, func(dev *device) bool { return id.Fits(dev.subject.Repaired()) })
			found, isLiteral := at >= 0, len(l.Protect[i].templates) == 0
			if found && r.disks.devices[at].excluded == "" && m.Find(r.disks.devices[at].subject.Repaired()) == nil {
				dev := r.disks.devices[at]
				r.warn(id.Pos, "this entry names %s but does not protect it, because all its conditions must be true: %s; "+
					"if they are separate entries, start each with a dash", dev.name, m.Explain(dev.subject))
			}
			if isLiteral {
				r.protectedIDs = append(r.protectedIDs, ProtectedID{id.Text, id.Pos, found})
			}
			if !found {
				unusedIDs[isLiteral] = append(unusedIDs[isLiteral], id)
			}
		}
	}
	for _, unused := range unusedIDs {
		var texts []string
		for _, id := range unused {
			texts = append(texts, id.Text)
		}
		r.warn(unused[0].Pos, `protect names %s, which no disk of this machine has, so it protects nothing here; compare it with the output of "piezo inspect"`, scalar.List(texts))
	}
	return all
}

// protect excludes the disk if the match fits it, and records a doubt if it might have been meant to.
func (dev *device) protect(m match.Match, pos problem.Pos) {
	if found := m.Find(dev.subject); found != nil {
		dev.excluded = strings.TrimSuffix(fmt.Sprintf("protected at %s: %s", pos, m.Explain(found)), ": ")
	} else if m.Find(dev.subject.Repaired()) != nil {
		dev.almostProtected = append(dev.almostProtected,
			problem.New(problem.Unsafe, pos, "protect almost matches %s: %s; %s", dev.name, m.Explain(dev.subject), damagedValue))
	} else if m.Holds(dev.subject.Cautious()) {
		dev.maybeProtected = fmt.Sprintf("protect at %s cannot tell whether it is meant: %s", pos, m.Explain(dev.subject))
	} else {
		return
	}
	dev.protectedAt = pos
}

// applyEveryProtect adds the protect entries of the whole fleet to the disks that r has listed,
// whether or not their rules match. An entry that has no value for this machine is left out.
// It returns the others as text.
func (f *Fleet) applyEveryProtect(r *resolver) (entries []string) {
	stacks := [][]*layer{r.layers}
	if permitted, _ := r.withoutUnpermitted(mayUnprotect); permitted != nil {
		stacks = append(stacks, permitted.layers) // an included repository may have changed a var
	}
	all := slices.Concat(f.defaults, f.rules)
	for _, l := range all {
		if len(l.Vars)+len(l.Protect) > 0 { // a rule that no longer matches may have set the var that an entry reads
			stacks = append(stacks, append(slices.Clip(r.layers), l))
		}
	}
	for _, l := range all {
		for i := range l.Protect {
			tried := stacks
			if len(l.Protect[i].templates) == 0 {
				tried = stacks[:1]
			}
			for _, layers := range tried {
				scratch := newResolver(r.machine, layers)
				m, ok := l.Protect[i].get(scratch)
				if !ok {
					continue
				}
				entries = append(entries, scratch.nodeText(l.Protect[i].node, l.Protect[i].templates))
				for j, dev := range r.disks.devices {
					if !r.facts.Disks[j].Live {
						dev.protect(m, l.Protect[i].pos)
					}
				}
			}
		}
	}
	return entries
}

// checkEarlierProtects reports mistakes in the protect entries of the rules that fail to match
// only because of a var. Such a rule may have matched until the machine's row was changed to retire it.
func (f *Fleet) checkEarlierProtects(r *resolver) {
	for _, rule := range f.rules {
		if len(rule.Protect) == 0 || slices.Contains(r.layers, rule) || !rule.spec.Match.WithoutVars().Holds(r.subject) {
			continue
		}
		scratch := newResolver(r.machine, append(slices.Clip(r.layers), rule))
		scratch.disks = r.disks
		scratch.applyProtect(rule)
		r.protectedIDs = append(r.protectedIDs, scratch.protectedIDs...)
		r.problems = append(r.problems, slices.DeleteFunc(scratch.problems, func(one problem.Problem) bool {
			// The rule may be for other machines, and this one need not have its vars.
			return one.Kind == problem.Invalid && !slices.Contains(scratch.invalidMatches, one)
		})...)
	}
}

// checkChosen looks for conditions that were meant to keep a role away from a disk that it took.
func (r *resolver) checkChosen(role string, m match.Match, pos problem.Pos, disk inspect.Disk, dev *device) {
	if m.AlmostExcludes(dev.subject) {
		r.unsafe(pos, "the role %s almost excludes %s: %s; %s", role, dev.name, m.Explain(dev.subject.Repaired()), damagedValue)
	} else if views := dev.subject.Partitions(); views != nil && !slices.ContainsFunc(views, m.Holds) && disk.FSType == "" {
		r.warn(pos, "the role %s takes %s, although on its partitions %s; to select blank disks, match content: empty", role, dev.name, m.Explain(views[0]))
	}
}

// warnOfUnusedProtects finds protect in the defaults of an included repository that has no rules.
func (l *loader) warnOfUnusedProtects() {
	for _, defaults := range l.defaults {
		if repo := defaults.repository; repo != l.own && len(defaults.Protect) > 0 && !slices.ContainsFunc(l.rules, func(rule *layer) bool { return rule.repository == repo }) {
			l.Problems.Add(problem.Advice, defaults.Protect[0].pos, "this protect has no effect on an install: the defaults of an included repository apply only to "+
				"the machines that its own rules match, and it has no rules; move the entry into a rule")
		}
	}
}
