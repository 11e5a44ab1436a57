// Package inventory reads machines.csv and finds the row that belongs to a
// machine. Start with [Load], then [Inventory.Identify].
package inventory

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/table"
	"example.com/piezo/rules/internal/scalar"
)

// maxRows bounds the memory that a file of very short rows can take.
const maxRows = 1_000_000

// An Inventory is a loaded machines.csv.
type Inventory struct {
	File      string
	Columns   []string // after renaming
	Headings  []string // before renaming, in the form of [table.ColumnName]
	Separator rune
	Rows      []*Row

	byID       [idKinds]map[string][]*Row
	byHostname map[string]*Row // the first row with each name, in lower case
	byWas      map[string]int  // how many rows have each value, in lower case

	bySampleUUID    map[string]*Row     // the rows that have no id
	invalidSettings map[problem.Pos]int // the row's line for each invalid hostname or generation cell
}

// Load parses the file. It returns nil if the file has no usable header.
func Load(file string, data []byte, renames table.Headings) (*Inventory, problem.List) {
	t, problems := table.Parse(file, data, renames)
	if t == nil {
		return nil, problems
	}
	warnOfMisspeltColumns(t, &problems)
	inv := &Inventory{File: file, Columns: t.Columns, Separator: t.Comma, byHostname: map[string]*Row{}, byWas: map[string]int{}}
	inv.bySampleUUID, inv.invalidSettings = map[string]*Row{}, map[problem.Pos]int{}
	for _, cell := range t.Header.Cells {
		inv.Headings = append(inv.Headings, table.ColumnName(cell))
	}
	for kind := range inv.byID {
		inv.byID[kind] = map[string][]*Row{}
	}
	for cells := range t.Rows(&problems) {
		if len(inv.Rows) == maxRows {
			problems.Add(problem.Invalid, cells.Pos(0), "the file has more than the limit of 1,000,000 rows; split the fleet")
			break
		}
		inv.add(inv.parseRow(cells, &problems), &problems)
	}
	for _, row := range inv.Rows {
		if lines := inv.linesSharing(row.ids); lines != "" && !inv.hasUniqueID(row) {
			warn(&problems, row.Pos(), "this row cannot identify a machine, because lines %s have the same id; add a mac or uuid, or remove a row", lines)
		}
	}
	return inv, problems
}

func (inv *Inventory) add(row *Row, problems *problem.List) {
	inv.Rows = append(inv.Rows, row)
	if len(slices.Concat(row.ids[:]...)) == 0 {
		inv.addUnidentified(row)
	}
	for kind, keys := range row.ids {
		for _, key := range keys {
			inv.byID[kind][key] = append(inv.byID[kind][key], row)
		}
	}
	if row.Was != "" {
		inv.byWas[strings.ToLower(row.Was)]++
	}
	if name := strings.ToLower(row.Hostname); inv.byHostname[name] != nil {
		warn(problems, row.Pos(), "the hostname %s is also used in line %d; rename one of the machines, unless one is retired", row.Hostname, inv.byHostname[name].line)
	} else if name != "" {
		inv.byHostname[name] = row
	}
}

// ConcernsAnotherRow reports whether a problem cannot affect the machine with this row, which may be nil.
// A problem with an id, or with a row's structure, may affect any machine: the row could be meant for it.
func (inv *Inventory) ConcernsAnotherRow(p problem.Problem, row *Row) bool {
	line, ok := inv.invalidSettings[p.Pos]
	return ok && (row == nil || row.line != line)
}

// warn adds a warning, unless the file has too many problems already.
func warn(problems *problem.List, pos problem.Pos, format string, args ...any) {
	if len(*problems) < table.MaxProblems {
		problems.Add(problem.Advice, pos, format, args...)
	}
}

var builtInColumns = append([]string{"hostname", "generation", "was"}, table.IDs...)

// IsVar reports whether a column holds a var, and not an id or a setting.
func IsVar(column string) bool { return column != "" && !slices.Contains(builtInColumns, column) }

func warnOfMisspeltColumns(t *table.Table, problems *problem.List) {
	for i, column := range t.Columns {
		for _, builtIn := range builtInColumns {
			similar := column == builtIn+"_address" || column == builtIn+"_number" || len(builtIn) > 4 && levenshtein.ComputeDistance(column, builtIn) == 1
			if similar && !slices.Contains(t.Columns, builtIn) {
				warn(problems, t.Header.Pos(i), "the column %s is read as a var; if you meant %s, rename it", scalar.Quote(column), builtIn)
			}
		}
	}
}

// hasUniqueID reports whether the row has an id that no other row has.
func (inv *Inventory) hasUniqueID(row *Row) bool {
	for kind, keys := range row.ids {
		if slices.ContainsFunc(keys, func(key string) bool { return len(inv.byID[kind][key]) == 1 }) {
			return true
		}
	}
	return false
}

// linesSharing lists the first lines that have one of these ids in common, if any do.
func (inv *Inventory) linesSharing(have ids) string {
	for kind, keys := range have {
		for _, key := range keys {
			if rows := inv.byID[kind][key]; len(rows) > 1 {
				var lines []string
				for _, row := range rows[:min(len(rows), 6)] {
					lines = append(lines, strconv.Itoa(row.line))
				}
				return scalar.List(lines)
			}
		}
	}
	return ""
}
