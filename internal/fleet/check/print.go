package check

import (
	"cmp"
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
	if r.UncheckedRows > 0 {
		p.Paragraph("%s", r.uncheckedNotice())
	}
	if all || len(r.Machines) <= maxListed {
		r.machineTable(&p)
	}
	for _, m := range r.Machines {
		if len(m.Erases) > 0 {
			p.Heading("%s", m.retireNotice())
		}
	}
	if len(r.Problems) > 0 {
		p.Gap()
	}
	names := r.names()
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
			p.Line("    affects ", names.list(f.Machines, len(f.Machines)))
		default:
			p.Line("    affects ", names.list(f.Machines, 5))
		}
	}
	if omitted > 0 {
		p.Paragraph(`%d similar problems are not shown; run "piezo check --all" to see them`, omitted)
	}
	p.Gap()
	p.Unwrapped(r.summary())
	return p.String()
}

func (r *Report) machineTable(p *explain.Page) {
	if len(r.Machines) == 0 {
		return
	}
	p.Gap()
	rows := [][]string{{"MACHINE", "ACTION", "HOSTNAME", "DISK", "RULES"}}
	for _, m := range r.Machines {
		name := inventory.Name(m.File)
		if m.Sample {
			name = m.Row + " (sample)"
		}
		rows = append(rows, []string{name, string(m.Action), m.Hostname, m.InstallDisk, strings.Join(m.Rules, ", ")})
	}
	p.Table(rows)
}

// retireNotice is never shortened, and is shown in a fleet of any size.
func (m Machine) retireNotice() string {
	return fmt.Sprintf("RETIRING %s ERASES %s", cmp.Or(m.Hostname, m.key()), strings.Join(m.Erases, ", "))
}

func (r *Report) summary() string {
	actions, warnings, samples := map[rules.Action]int{}, 0, 0
	for _, m := range r.Machines {
		actions[m.Action]++
		if m.Sample {
			samples++
		}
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
	others := ""
	if actions[rules.Retire] > 0 {
		others = fmt.Sprintf(", %d retire", actions[rules.Retire])
	}
	if samples > 0 {
		others += fmt.Sprintf("; %d on samples", samples)
	}
	return fmt.Sprintf("%s: %s (%d install, %d keep, %d refuse%s), %s, %s", verdict,
		explain.Count(len(r.Machines), "machine"), actions[rules.Install], actions[rules.Keep], actions[rules.Refuse], others,
		explain.Count(len(r.Problems)-warnings, "error"), explain.Count(warnings, "warning"))
}

func (r *Report) uncheckedNotice() string {
	return fmt.Sprintf(`NOT CHECKED: %s of machines.csv without a facts file. To check rows before their machines are recorded, set "samples" in fleet.yaml.`,
		explain.Count(r.UncheckedRows, "row"))
}

// machineNames has a report's machines by their key in a finding.
type machineNames map[string]Machine

func (r *Report) names() machineNames {
	names := machineNames{}
	for _, m := range r.Machines {
		names[m.key()] = m
	}
	return names
}

func (n machineNames) list(keys []string, limit int) string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = inventory.Name(key)
		if m := n[key]; m.Sample {
			names[i] = fmt.Sprintf("%s (%s)", cmp.Or(m.Hostname, "sample"), m.Row)
		}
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
	if r.UncheckedRows > 0 {
		fmt.Fprintf(&out, "::warning title=piezo check::%s\n", r.uncheckedNotice())
	}
	for _, m := range r.Machines {
		if len(m.Erases) > 0 {
			fmt.Fprintf(&out, "::warning title=piezo check::%s\n", escapeData.Replace(m.retireNotice()))
		}
	}
	names := r.names()
	for _, f := range r.Problems {
		level, message, file := "error", f.Message, f.File
		if f.Warning {
			level = "warning"
		}
		if len(f.Machines) > 0 {
			message += "\naffects " + names.list(f.Machines, maxSimilar)
			file = cmp.Or(file, names[f.Machines[0]].File)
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
