package check

import (
	"fmt"
	"path"
	"strings"

	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/rules"
)

// A short report lists no more than these, so that a large fleet's fits a screen or two.
const (
	manyMachines = 40
	manyAlike    = 10 // problems of one place, or with one message
)

// Table is the report for people. Unless all is set, it shortens long lists.
func (r *Report) Table(all bool) string {
	var p explain.Page
	if all || len(r.Machines) <= manyMachines {
		r.machineTable(&p)
	}
	if len(r.Problems) > 0 {
		p.Gap()
	}
	seen, left := map[string]int{}, 0
	for _, f := range r.Problems {
		alike := f.Message
		if len(f.Machines) > 0 {
			alike = f.String()
		}
		// Each error in the fleet's own files needs its own fix, so none is left out.
		if seen[alike]++; !all && seen[alike] > manyAlike && (f.Warning || len(f.Machines) > 0) {
			left++
			continue
		}
		p.Unwrapped(f.Error())
		switch {
		case len(f.Machines) == 0 || len(f.Machines) == 1 && f.Machines[0] == f.File:
		case all:
			p.Line("    affects ", machineNames(f.Machines, len(f.Machines)))
		default:
			p.Line("    affects ", machineNames(f.Machines, 5))
		}
	}
	if left > 0 {
		p.Paragraph(`and %d more like these; "piezo check --all" shows them`, left)
	}
	p.Heading("%s", r.summary())
	return p.String()
}

func (r *Report) machineTable(p *explain.Page) {
	if len(r.Machines) == 0 {
		return
	}
	rows := [][]string{{"MACHINE", "ACTION", "HOSTNAME", "DISK", "RULES"}}
	for _, m := range r.Machines {
		rows = append(rows, []string{Name(m.File), string(m.Action), m.Hostname, m.InstallDisk, strings.Join(m.Rules, ", ")})
	}
	p.Table(rows)
}

func (r *Report) summary() string {
	actions, warnings := map[rules.Action]int{}, 0
	for _, m := range r.Machines {
		actions[m.Action]++
	}
	for _, f := range r.Problems {
		if f.Warning {
			warnings++
		}
	}
	verdict := "OK"
	if r.ExitCode != 0 {
		verdict = "FAILED"
	}
	return fmt.Sprintf("%s: %s (%d install, %d keep, %d refuse), %s, %s", verdict,
		explain.Count(len(r.Machines), "machine"), actions[rules.Install], actions[rules.Keep], actions[rules.Refuse],
		explain.Count(len(r.Problems)-warnings, "error"), explain.Count(warnings, "warning"))
}

func machineNames(files []string, limit int) string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = Name(file)
	}
	return explain.Some(names, limit)
}

// GitHub's workflow commands end at a line break, and their properties at ":" or ",".
var (
	escapeData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotations is the report as GitHub Actions' workflow commands. folder is
// where the fleet lies in its repository.
func (r *Report) Annotations(folder string) string {
	var out strings.Builder
	for _, f := range r.Problems {
		level, message, file := "error", f.Message, f.File
		if f.Warning {
			level = "warning"
		}
		if len(f.Machines) > 0 {
			message += "\naffects " + machineNames(f.Machines, manyAlike)
			if file == "" {
				file = f.Machines[0]
			}
		}
		properties := "title=piezo check"
		if file != "" {
			properties += ",file=" + escapeProperty.Replace(path.Join(folder, file))
		}
		if f.Line > 0 {
			properties += fmt.Sprint(",line=", f.Line)
		}
		if f.Column > 0 {
			properties += fmt.Sprint(",col=", f.Column)
		}
		fmt.Fprintf(&out, "::%s %s::%s\n", level, properties, escapeData.Replace(message))
	}
	return out.String() + r.summary() + "\n"
}
