package diff

import (
	"cmp"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/rules"
)

// A Write is what an install or a retirement does to one disk.
type Write struct {
	Disk string `json:"disk"`
	Kind string `json:"kind"`
	Role string `json:"role,omitempty"`
	// Erases is set unless the disk is known to be empty.
	Erases  bool     `json:"erases"`
	Effects []string `json:"effects"`

	holds   string
	certain bool // that what the disk holds is lost
	retires bool
}

// diskState says whether the facts still tell what a machine's disks hold.
type diskState bool

const (
	asRecorded diskState = false
	// inUse is for a machine that has been running. Any of its disks may have been
	// filled since the facts were recorded, even a disk that has no role.
	inUse diskState = true
)

// writes lists the disks that plan writes to, the os role's first.
func writes(plan *install.Plan, state diskState) []Write {
	var os, others []Write
	for _, disk := range plan.Writes {
		w := Write{Disk: diskID(disk), Kind: explain.DiskKind(disk), Role: roleOf(plan.Decision, disk), Erases: true, retires: plan.Retire != nil}
		w.certain = w.Role == rules.OS || w.retires // a config can also write next to what is there
		switch {
		case plan.Decision.Facts.Assumed():
			w.holds, w.certain = "any data on it, which the assumed facts cannot show", false
		case disk.Stamp != nil || disk.Content == inspect.CoreOS:
			w.holds = "the installed system"
		case disk.Content != inspect.Empty:
			w.holds = "the data"
		case state == inUse:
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
		if slices.ContainsFunc(role.Disks, func(other inspect.Disk) bool { return other.Name == disk.Name }) {
			return name
		}
	}
	return ""
}

// newlyWritten returns next without the writes that old does too.
func newlyWritten(old, next *install.Plan) *install.Plan {
	before, now := effectsByDisk(old), effectsByDisk(next)
	plan := *next
	plan.Writes = slices.DeleteFunc(slices.Clone(next.Writes), func(disk inspect.Disk) bool { return before[diskID(disk)] == now[diskID(disk)] })
	return &plan
}

func effectsByDisk(plan *install.Plan) map[string]string {
	byName, byID := map[string]string{}, map[string]string{}
	for _, effect := range plan.Effects {
		byName[effect.Disk] += effect.Text + "\n"
	}
	for _, disk := range plan.Writes {
		byID[diskID(disk)] = "written\n" + byName[disk.Name]
	}
	return byID
}

func erases(writes []Write) bool {
	return slices.ContainsFunc(writes, func(w Write) bool { return w.Erases })
}

// text returns a line for the data that is lost, one for the disk, and one for what is done to it.
func (w Write) text() string {
	verdict := "writes to an empty disk"
	switch {
	case w.Erases && w.certain:
		verdict = "ERASES " + w.holds
	case w.Erases:
		verdict = "MAY ERASE " + w.holds
	}
	if !w.retires {
		verdict += " (role " + cmp.Or(w.Role, "none") + ")"
	}
	return "! " + verdict + "\n!   " + escapeInvisible(w.Disk+" ("+w.Kind+")") + "\n!   " + escapeInvisible(strings.Join(w.Effects, "; ")) + "\n"
}
