package diff

import (
	"fmt"

	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/text/problem"
)

// These keep the notes on a large fleet short.
const maxNoteProblems, maxNoteNames = 20, 20

func (c *comparison) notes(invalid bool, uncomparedRows int) []Note {
	var notes []Note
	add := func(problems problem.List, format string, args ...any) {
		note := Note{Text: fmt.Sprintf(format, args...), Problems: problems.Sorted()}
		if omitted := len(note.Problems) - maxNoteProblems; omitted > 0 {
			note.Problems = note.Problems[:maxNoteProblems]
			note.Text += fmt.Sprintf(` (%d more are not shown; run "piezo check --all".)`, omitted)
		}
		for i, one := range note.Problems {
			note.Problems[i].Message = hideInURLs(one.Message)
		}
		notes = append(notes, note)
	}
	if invalid {
		add(nil, `The fleet is INVALID, and fixing it may change this report. Run "piezo check" for details.`)
	}
	if old := c.before.Fleet.Problems; old.Fatal() {
		notes = append(notes, Note{
			Text:     "The fleet CANNOT BE LOADED at that revision, so only machines recorded with a stamp are known to be installed.",
			Problems: old.Errors(),
		})
	}
	if uncomparedRows > 0 {
		add(nil, `NOT COMPARED: %s of machines.csv without a facts file. The change may install or reinstall such a machine. To compare them, set "samples" in fleet.yaml.`,
			explain.Count(uncomparedRows, "row"))
	}
	if len(c.stillDue) > 0 {
		add(nil, "STILL TO REINSTALL: %s. The change does not affect them, but the generation in their recorded stamp is lower than the fleet's.", explain.Count(len(c.stillDue), "machine"))
		notes[len(notes)-1].Machines = c.stillDue
	}
	if len(c.stillRefused) > 0 {
		add(c.stillRefused, "REINSTALL STILL REFUSED: the generation of some machines was raised before this change, but they are kept for these reasons.")
	}
	if len(c.newWarnings) > 0 {
		add(c.newWarnings, "The change causes NEW WARNINGS.")
	}
	return notes
}

// details returns the lines below a note's text.
func (n Note) details() string {
	var p explain.Page
	if len(n.Machines) > 0 {
		p.Line("  ", explain.List(n.Machines, maxNoteNames))
	}
	return p.String() + problemLines(n.Problems)
}
