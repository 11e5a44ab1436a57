// Package diff implements "piezo diff". Two revisions of a fleet go in, and a
// [Report] of what the change does to each machine comes out. Start with [Fleets].
package diff

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/fleet/check"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// An Effect is what a change means for a machine that was installed before it.
type Effect string

// The effects.
const (
	Retire       Effect = "retire"        // erased and powered off at its next boot of the live system
	Reinstall    Effect = "reinstall"     // installed again at its next boot of the live system
	MayReinstall Effect = "may_reinstall" // the same if it is installed, which the revision cannot tell
	Install      Effect = "install"       // was refused, and now installs
	Refuse       Effect = "refuse"        // an install, or the reinstall or retirement that the fleet asks for, is refused
	Wait         Effect = "wait"          // stays as it is until something reinstalls it
	Added        Effect = "added"         // its facts file, or its row, is new
	Removed      Effect = "removed"       // its facts file, or its row, is gone
)

// effects lists the effects in the order of a report.
var effects = []Effect{Retire, Reinstall, MayReinstall, Install, Refuse, Wait, Added, Removed}

// A Report lists the machines that the change affects, grouped by how it affects them.
type Report struct {
	Version   int     `json:"version"`
	Revision  string  `json:"revision"`
	Commit    string  `json:"commit,omitempty"`
	Notes     []Note  `json:"notes,omitempty"`
	Groups    []Group `json:"groups"`
	Unchanged int     `json:"unchanged"`
}

// A Note is something that the reader must know, and that belongs to no group.
type Note struct {
	Text     string       `json:"text"`
	Machines []string     `json:"machines,omitempty"`
	Problems problem.List `json:"problems,omitempty"`
}

// A Group is a set of machines with the same effect and changes. Values that differ
// between the machines are shown as placeholders, such as <hostname>.
type Group struct {
	Effect   Effect       `json:"effect"`
	Erases   bool         `json:"erases"`
	Machines []Machine    `json:"machines"`
	Changes  []Change     `json:"changes,omitempty"`
	Problems problem.List `json:"problems,omitempty"`

	writes string
}

// A Machine is a recorded machine or a row's sample, and what it does at its next boot of the live system.
type Machine struct {
	File     string       `json:"file"`
	Sample   bool         `json:"sample,omitempty"` // File is the sample for a row without facts
	Row      string       `json:"row,omitempty"`
	Hostname string       `json:"hostname,omitempty"`
	Action   rules.Action `json:"action,omitempty"`
	// Writes has the disks that its install writes to; if it waits, only those written differently now.
	Writes []Write `json:"writes,omitempty"`
}

// A Side is one of the two revisions, with its own renderer.
type Side struct {
	Fleet    *rules.Fleet
	Renderer *render.Renderer
	History  *History // optional, and used only for the earlier revision
}

func (s Side) plan(facts *inspect.Facts) *install.Plan {
	return install.NewPlan(s.Fleet, s.Renderer, facts)
}

// Fleets compares the fleet at a revision with the fleet now. If the fleet is
// invalid now, it returns an error, and also a report if the fleet could be loaded.
// An invalid fleet at the revision is not an error, because the change may repair it.
func Fleets(ctx context.Context, revision string, before, after Side) (*Report, error) {
	pairs, problems := pairFiles(before.Fleet, after.Fleet)
	if err := slices.Concat(problems, after.Fleet.Problems, after.Renderer.Check(after.Fleet)).Sorted().Err(); err != nil {
		return nil, err
	}
	c := &comparison{before: before, after: after, noted: map[string][]string{}, oldRows: map[problem.Pos]bool{}, rows: map[problem.Pos]bool{}}
	if err := inventory.Each(ctx, pairs, c.comparePair, c.collect); err != nil {
		return nil, err
	}
	uncompared := inventory.RowsExcept(after.Fleet, c.rows)
	if after.Fleet.HasSamples() {
		samples := inventory.NewSamples(after.Fleet)
		if err := inventory.Each(ctx, uncompared, func(row rules.Pos) outcome { return c.compareRow(samples.Machine(row)) }, c.collect); err != nil {
			return nil, err
		}
		uncompared = nil
	}
	uncompared = c.retireRows(uncompared)
	if before.Fleet.HasSamples() {
		samples, gone := inventory.NewSamples(before.Fleet), inventory.RowsExcept(before.Fleet, c.oldRows)
		if err := inventory.Each(ctx, gone, func(row rules.Pos) outcome { return c.compareGone(samples.Machine(row)) }, c.collect); err != nil {
			return nil, err
		}
	}

	invalid := check.Invalid(c.summaries)
	report := &Report{
		Version: 1, Revision: revision, Commit: before.Fleet.Commit, Unchanged: c.unchanged,
		Notes: c.notes(len(invalid) > 0, len(uncompared)), Groups: c.groups.finish(),
	}
	if changed := c.changedRetireRules(); len(changed) > 0 && !slices.ContainsFunc(report.Groups, func(g Group) bool { return g.Effect == Retire }) {
		report.Notes = append(report.Notes, Note{Text: fmt.Sprintf(retireRuleChanged, strings.Join(changed, ", "))})
	}
	// Retiring and erasing come first, since a long report is cut from its end.
	later := map[bool]int{false: 1}
	slices.SortStableFunc(report.Groups, func(a, b Group) int {
		return cmp.Or(later[a.Effect == Retire]-later[b.Effect == Retire], later[a.Erases]-later[b.Erases],
			slices.Index(effects, a.Effect)-slices.Index(effects, b.Effect), len(b.Machines)-len(a.Machines))
	})
	return report, invalid.Err()
}

// A comparison is a diff in progress. Machines are compared in parallel, and
// collect gathers the outcomes one at a time.
type comparison struct {
	before, after Side
	configs       configComparer

	groups        grouper
	unchanged     int
	summaries     []check.Summary
	oldRows, rows map[problem.Pos]bool // that have been compared
	noted         map[string][]string  // the names of machines, by one of machineNotes
	stillRefused  problem.List         // why the reinstall or retirement of unchanged machines is refused
	newWarnings   problem.List
}

func (c *comparison) collect(o outcome) {
	c.oldRows[o.oldRow], c.rows[o.row] = true, true
	c.newWarnings = append(c.newWarnings, o.newWarnings...)
	if o.summary != nil {
		c.summaries = append(c.summaries, *o.summary)
	}
	switch {
	case o.effect != "":
		c.groups.add(o)
	case !o.skipped:
		c.unchanged++
		if o.machine.Action == rules.Install {
			o.note = stillToReinstall
		}
		c.stillRefused = append(c.stillRefused, o.stillRefused...)
	}
	if o.note != "" {
		c.noted[o.note] = append(c.noted[o.note], o.machine.name())
	}
}
