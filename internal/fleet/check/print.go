package check

import (
	"fmt"
	"path"
	"strings"

	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/rules"
)

// These limits keep the report on a large fleet to a screen or two.
const (
	maxListed  = 40 // machines, or errors in a log
	maxSimilar = 10 // problems with the same position or the same message
)

// Table formats the report for a terminal. Unless all is set, it shortens long lists.
func (r *Report) Table(all bool) string {
	var p explain.Page
	if all || len(r.Machines) <= maxListed {
		r.machineTable(&p)
	}
	if len(r.Problems) > 0 {
		p.Gap()
	}
	seen, omitted := map[string]int{}, 0
	for _, f := range r.Problems {
		key := f.Message
		if len(f.Machines) > 0 {
			key = f.String()
		}
		// Each error in the fleet's own files needs its own fix, so none is left out.
		if seen[key]++; !all && seen[key] > maxSimilar && (f.Warning || len(f.Machines) > 0) {
			omitted++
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
	if omitted > 0 {
		p.Paragraph(`%d similar problems are not shown; run "piezo check --all" to see them`, omitted)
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
		rows = append(rows, []string{inventory.Name(m.File), string(m.Action), m.Hostname, m.InstallDisk, strings.Join(m.Rules, ", ")})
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
		names[i] = inventory.Name(file)
	}
	return explain.List(names, limit)
}

// GitHub's workflow commands end at a line break, and their properties at ":" or ",".
var (
	escapeData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotations formats the report as GitHub Actions' workflow commands. folder is
// the fleet's path in its repository.
func (r *Report) Annotations(folder string) string {
	var out strings.Builder
	for _, f := range r.Problems {
		level, message, file := "error", f.Message, f.File
		if f.Warning {
			level = "warning"
		}
		if len(f.Machines) > 0 {
			message += "\naffects " + machineNames(f.Machines, maxSimilar)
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
