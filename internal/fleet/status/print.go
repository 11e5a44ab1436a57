package status

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/pipeline/inventory"
)

// Table formats the report for a terminal.
func (r *Report) Table(now time.Time) string {
	rows, counts := [][]string{{"MACHINE", "STATE", "SEEN", "DETAILS"}}, map[State]int{}
	for _, m := range r.Machines {
		seen := ""
		if !m.Seen.IsZero() {
			seen = humanize.RelTime(m.Seen, now, "ago", "from now")
		}
		rows = append(rows, []string{cmp.Or(m.Hostname, m.Serial, m.Row, inventory.Name(m.File)), string(m.State), seen, join("; ", m.drift(), m.Reason)})
		counts[m.State]++
	}
	var p explain.Page
	p.Table(rows)
	summary := []string{explain.Count(len(r.Machines), "machine")}
	for _, state := range states {
		if counts[state] > 0 {
			summary = append(summary, fmt.Sprint(counts[state], " ", state))
		}
	}
	p.Heading("%s", strings.Join(summary, ", "))
	return p.String()
}

func (m Machine) drift() string {
	switch {
	case m.State != Drifted:
		return ""
	case m.Commit == "":
		return "installed from files that were not committed"
	case len(m.Changes) == 0:
		return fmt.Sprintf("installed from %.12s", m.Commit)
	}
	return fmt.Sprintf("installed from %.12s; changed since: %s", m.Commit, explain.List(m.Changes, 5))
}

// WriteCSV writes the report for a spreadsheet, with the field names of the JSON form.
func (r *Report) WriteCSV(w io.Writer) error {
	rows := [][]string{{"hostname", "state", "reason", "serial", "row", "file", "seen", "generation", "commit", "os", "installed", "changes"}}
	for _, m := range r.Machines {
		var seen, generation string
		if !m.Seen.IsZero() {
			seen = m.Seen.Format(time.RFC3339)
		}
		if m.Generation > 0 {
			generation = strconv.Itoa(m.Generation)
		}
		row := []string{m.Hostname, string(m.State), m.Reason, m.Serial, m.Row, m.File, seen, generation, m.Commit, m.OS, m.Installed, strings.Join(m.Changes, "; ")}
		for i, cell := range row {
			// Text from hardware must not become a formula.
			if strings.IndexAny(cell, "=+-@\t\r") == 0 {
				row[i] = "'" + cell
			}
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}
