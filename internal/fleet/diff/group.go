package diff

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"example.com/piezo/internal/text/problem"
)

// A body is what a group shows below its machines.
type body struct {
	writes   string
	changes  []Change
	problems problem.List
	// key covers the lines that change and not their context.
	key [sha256.Size]byte
}

func newBody(writes []Write, changes []Change, problems problem.List, own []particular) body {
	var b body
	for _, w := range writes {
		w.Disk = generalise(w.Disk, own)
		b.writes += w.text()
	}
	sum := sha256.New()
	sum.Write([]byte(b.writes))
	for _, c := range changes {
		c.Item, c.Diff = generalise(c.Item, own), generalise(c.Diff, own)
		b.changes = append(b.changes, c)
		_, _ = fmt.Fprintf(sum, "%q %s\n", c.Item, c.Kind)
		for line := range strings.Lines(c.Diff) {
			if line[0] != ' ' {
				sum.Write([]byte(line))
			}
		}
	}
	for _, p := range problems {
		p.Message = generalise(hideInURLs(p.Message), own)
		b.problems = append(b.problems, p)
		_, _ = fmt.Fprintf(sum, "%q\n", p.Error())
	}
	sum.Sum(b.key[:0])
	return b
}

type groupKey struct {
	effect Effect
	body   [sha256.Size]byte
}

// A grouper first gathers machines whose changes are the same to the letter, and
// then joins those sets that differ only in the machines' own values. The other
// way round, a rack named "1" would set its machines apart in any line with a 1.
type grouper struct {
	sets  []*set
	index map[groupKey]*set
}

type set struct {
	first    outcome
	machines []Machine
	// ownContext is set where the lines around the changes hold the machines' own values.
	ownContext bool
}

func (g *grouper) add(o outcome) {
	key := groupKey{o.effect, o.exact.key}
	if g.index == nil {
		g.index = map[groupKey]*set{}
	}
	if g.index[key] == nil {
		g.index[key] = &set{first: o}
		g.sets = append(g.sets, g.index[key])
	}
	s := g.index[key]
	s.machines = append(s.machines, o.machine)
	if o.general.key == s.first.general.key && !slices.Equal(o.exact.changes, s.first.exact.changes) {
		s.ownContext = true
	}
}

func (g *grouper) finish() []Group {
	groups, index := []Group{}, map[groupKey]int{}
	for _, s := range g.sets {
		o := s.first
		key := groupKey{o.effect, o.general.key}
		i, joins := index[key]
		if !joins {
			i, index[key] = len(groups), len(groups)
			groups = append(groups, Group{})
		}
		shown := o.exact
		if joins || s.ownContext {
			shown = o.general
		}
		groups[i] = Group{
			Effect: o.effect, Erases: erases(o.machine.Writes), Machines: append(groups[i].Machines, s.machines...),
			Changes: shown.changes, Problems: shown.problems, writes: shown.writes,
		}
	}
	return groups
}
