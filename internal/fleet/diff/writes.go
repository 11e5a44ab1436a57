package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/rules"
)

// A Write is what an install does to one disk.
type Write struct {
	Disk string `json:"disk"`
	Kind string `json:"kind"`
	Role string `json:"role,omitempty"`
	// Erases is set unless the disk is known to be empty.
	Erases  bool     `json:"erases"`
	Effects []string `json:"effects"`

	holds string
}

// writes lists the disks that plan writes to, the os role's first. A disk that
// was recorded as empty has been in use since, if it had a role in installed.
func writes(plan *install.Plan, installed *rules.Decision) []Write {
	var os, others []Write
	for _, disk := range plan.Writes {
		w := Write{Disk: diskID(disk), Kind: explain.DiskKind(disk), Role: roleOf(plan.Decision, disk), Erases: true}
		switch {
		case disk.Stamp != nil || disk.Content == inspect.CoreOS:
			w.holds = "the installed system"
		case disk.Content != inspect.Empty:
			w.holds = "the data"
		case installed != nil && roleOf(installed, disk) != "":
			w.holds = "any data stored since its facts were recorded"
		default:
			w.Erases = false
		}
		for _, effect := range plan.Effects {
			if effect.Disk == disk.Name {
				w.Effects = append(w.Effects, effect.Text)
			}
		}
		if w.Role == rules.OS {
			os = append(os, w)
		} else {
			others = append(others, w)
		}
	}
	return append(os, others...)
}

func roleOf(d *rules.Decision, disk inspect.Disk) string {
	for name, role := range d.Disks {
		if slices.ContainsFunc(role.Disks, func(other inspect.Disk) bool { return diskID(other) == diskID(disk) }) {
			return name
		}
	}
	return ""
}

// newWrites returns the writes that an install did not already do before the change.
func newWrites(before, now []Write) []Write {
	return slices.DeleteFunc(now, func(w Write) bool {
		return slices.ContainsFunc(before, func(was Write) bool { return was.Disk == w.Disk && slices.Equal(was.Effects, w.Effects) })
	})
}

func erases(writes []Write) bool {
	return slices.ContainsFunc(writes, func(w Write) bool { return w.Erases })
}

// text returns a line for the data that is lost, one for the disk, and one for what is done to it.
func (w Write) text() string {
	verdict := "writes to an empty disk"
	switch {
	case w.Erases && w.Role == rules.OS:
		verdict = "ERASES " + w.holds
	case w.Erases:
		verdict = "MAY ERASE " + w.holds // a config can also write beside what is there
	}
	return fmt.Sprintf("! %s (role %s)\n!   %s (%s)\n!   %s\n",
		verdict, cmp.Or(w.Role, "none"), escapeInvisible(w.Disk), escapeInvisible(w.Kind), escapeInvisible(strings.Join(w.Effects, "; ")))
}
