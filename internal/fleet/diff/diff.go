// Package diff implements "piezo diff". Two revisions of a fleet go in, and a
// [Report] of what the change does to each machine comes out. Start with [Fleets].
package diff

import (
	"cmp"
	"context"
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/fleet/check"
	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// An Effect is what a change means for a machine that was installed before it.
type Effect string

// The effects.
const (
	Reinstall    Effect = "reinstall"     // installed again at its next boot of the live system
	MayReinstall Effect = "may_reinstall" // the same if it is installed, which the revision cannot tell
	Install      Effect = "install"       // was refused, and now installs
	Refuse       Effect = "refuse"        // was accepted, and could not be installed now
	Wait         Effect = "wait"          // stays as it is until something reinstalls it
	Added        Effect = "added"         // its facts file is new
	Removed      Effect = "removed"       // its facts file is gone
)

// effects lists the effects in the order of a report.
var effects = []Effect{Reinstall, MayReinstall, Install, Refuse, Wait, Added, Removed}

// A Report lists the machines that the change affects, grouped by how it affects them.
type Report struct {
	Version   int     `json:"version"`
	Revision  string  `json:"revision"`
	Commit    string  `json:"commit,omitempty"`
	Notes     []Note  `json:"notes,omitempty"`
	Groups    []Group `json:"groups"`
	Unchanged int     `json:"unchanged"`
}

// A Note says what the report cannot tell, and why.
type Note struct {
	Text     string       `json:"text"`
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

// A Machine is a recorded machine, and what it does at its next boot of the live system.
type Machine struct {
	File     string       `json:"file"`
	Hostname string       `json:"hostname,omitempty"`
	Action   rules.Action `json:"action,omitempty"`
	// Writes has the disks that its install writes to; if it waits, only those written differently now.
	Writes []Write `json:"writes,omitempty"`
}

// A Side is one of the two revisions, with its own renderer.
type Side struct {
	Fleet    *rules.Fleet
	Renderer *render.Renderer
}

func (s Side) plan(facts *inspect.Facts) *install.Plan {
	return install.NewPlan(s.Fleet, s.Renderer, facts)
}

// Fleets compares the fleet at a revision with the fleet now. If the fleet is
// invalid now, it returns an error, and also a report if the fleet could be loaded.
// An invalid fleet at the revision is not an error, because the change may repair it.
func Fleets(ctx context.Context, revision string, before, after Side) (*Report, error) {
	pairs, problems := pairFiles(before.Fleet.Dir, after.Fleet.Dir)
	if err := slices.Concat(problems, after.Fleet.Problems, after.Renderer.Check(after.Fleet)).Sorted().Err(); err != nil {
		return nil, err
	}
	checked, err := check.Fleet(ctx, after.Fleet, after.Renderer)
	if err != nil {
		return nil, err
	}
	invalid := checked.Invalid()
	report := &Report{Version: 1, Revision: revision, Commit: before.Fleet.Commit}
	if len(invalid) > 0 {
		report.Notes = append(report.Notes, Note{Text: `The fleet is INVALID, and fixing it may change this report. Run "piezo check" for details.`})
	}
	if before.Fleet.Problems.Fatal() {
		report.Notes = append(report.Notes, Note{
			"The fleet CANNOT BE LOADED at that revision, so only machines recorded with a stamp are known to be installed.",
			before.Fleet.Problems.Errors(),
		})
	}
	compared := map[problem.Pos]bool{}
	var groups grouper
	// In batches, so that a change shared by thousands of machines is not held thousands of times.
	for batch := range slices.Chunk(pairs, 256) {
		outcomes, err := inventory.Map(ctx, batch, func(p pair) outcome { return p.outcome(before, after) })
		if err != nil {
			return nil, err
		}
		for _, o := range outcomes {
			compared[o.row] = true
			if o.effect != "" {
				groups.add(o)
			} else if !o.unreadable {
				report.Unchanged++
			}
		}
	}
	if rows := slices.DeleteFunc(after.Fleet.Rows(), func(row problem.Pos) bool { return compared[row] }); len(rows) > 0 {
		report.Notes = append(report.Notes, Note{Text: "NOT COMPARED: " + explain.Count(len(rows), "row") +
			" of machines.csv without a facts file. The change may install or reinstall such a machine."})
	}
	report.Groups = groups.finish()
	// Erasing comes first, since a long report is cut from its end.
	harmless := map[bool]int{false: 1}
	slices.SortStableFunc(report.Groups, func(a, b Group) int {
		return cmp.Or(harmless[a.Erases]-harmless[b.Erases],
			slices.Index(effects, a.Effect)-slices.Index(effects, b.Effect), len(b.Machines)-len(a.Machines))
	})
	return report, invalid.Err()
}
