package diff

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"example.com/piezo/internal/text/problem"
)

// details is the part of a group that is shown below the names of its machines.
type details struct {
	writes   string
	changes  []Change
	problems problem.List
	// key is a hash of the changed lines, without the context lines.
	key [sha256.Size]byte
}

func newDetails(writes []Write, changes []Change, problems problem.List, values []placeholder) details {
	var b details
	var lines strings.Builder
	for _, w := range writes {
		w.Disk = withPlaceholders(w.Disk, values)
		lines.WriteString(w.text())
	}
	b.writes = lines.String()
	sum := sha256.New()
	sum.Write([]byte(b.writes))
	for _, c := range changes {
		c.Item, c.Diff = withPlaceholders(c.Item, values), withPlaceholders(c.Diff, values)
		b.changes = append(b.changes, c)
		_, _ = fmt.Fprintf(sum, "%q %s\n", c.Item, c.Kind)
		for line := range strings.Lines(c.Diff) {
			if line[0] != ' ' {
				sum.Write([]byte(line))
			}
		}
	}
	for _, p := range problems {
		p.Message = withPlaceholders(hideInURLs(p.Message), values)
		b.problems = append(b.problems, p)
		_, _ = fmt.Fprintf(sum, "%q\n", p.Error())
	}
	sum.Sum(b.key[:0])
	return b
}

type groupKey struct {
	effect  Effect
	details [sha256.Size]byte
}

// A grouper first collects machines with identical changes into sets. It then joins
// sets that are equal with placeholders. If placeholders came first, every "1" in
// a change would be replaced on the machines of a rack named "1", and split the group.
type grouper struct {
	sets  []*machineSet
	index map[groupKey]*machineSet
}

type machineSet struct {
	first    outcome
	machines []Machine
	// contextDiffers is set where the lines around the changes hold the machines' own values.
	contextDiffers bool
}

func (g *grouper) add(o outcome) {
	key := groupKey{o.effect, o.exact.key}
	if g.index == nil {
		g.index = map[groupKey]*machineSet{}
	}
	if g.index[key] == nil {
		g.index[key] = &machineSet{first: o}
		g.sets = append(g.sets, g.index[key])
	}
	s := g.index[key]
	s.machines = append(s.machines, o.machine)
	if o.generic.key == s.first.generic.key && !slices.Equal(o.exact.changes, s.first.exact.changes) {
		s.contextDiffers = true
	}
}

func (g *grouper) finish() []Group {
	groups, index := []Group{}, map[groupKey]int{}
	for _, s := range g.sets {
		o := s.first
		key := groupKey{o.effect, o.generic.key}
		i, joins := index[key]
		if !joins {
			i, index[key] = len(groups), len(groups)
			groups = append(groups, Group{})
		}
		shown := o.exact
		if joins || s.contextDiffers {
			shown = o.generic
		}
		groups[i] = Group{
			Effect: o.effect, Erases: erases(o.machine.Writes), Machines: append(groups[i].Machines, s.machines...),
			Changes: shown.changes, Problems: shown.problems, writes: shown.writes,
		}
	}
	return groups
}
