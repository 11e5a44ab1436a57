package diff

import (
	"fmt"

	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/text/problem"
)

// These keep the notes on a large fleet short.
const maxNoteProblems, maxNoteNames = 20, 20

// The notes that list machines. Each is a format for their number.
const (
	stillToRetire    = "STILL TO RETIRE: %s. The change does not affect them, but their facts do not show that they have been erased."
	noLongerRetired  = "NO LONGER RETIRED: %s. One that has already been erased is installed at its next boot of the live system."
	stillToReinstall = "STILL TO REINSTALL: %s. The change does not affect them, but the generation in their recorded stamp is lower than the fleet's."
	currentAgain     = "CURRENT AGAIN: %s. Their stamp shows that they were installed with the config that they get after this change."
	sinceTheirCommit = "INSTALLED FROM AN EARLIER COMMIT: %s. Their changes are shown since the commit in their stamp, because the reinstall brings all of them."
	sinceUnknown     = "INSTALLED WITH ANOTHER CONFIG: %s. Their reinstall changes more than is shown, because git does not have the commit that they were installed from."
)

const retireRuleChanged = "A RETIRE RULE MAY HAVE CHANGED: %s. It also erases the machines that it names but that have no facts, so read the rule itself."

var machineNotes = []string{stillToRetire, noLongerRetired, stillToReinstall, currentAgain, sinceTheirCommit, sinceUnknown}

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
	for _, format := range machineNotes {
		if names := c.noted[format]; len(names) > 0 {
			notes = append(notes, Note{Text: fmt.Sprintf(format, explain.Count(len(names), "machine")), Machines: names})
		}
	}
	if len(c.stillRefused) > 0 {
		add(c.stillRefused, "STILL REFUSED: before this change, the fleet asked to reinstall or retire some machines, but they are kept for these reasons.")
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
