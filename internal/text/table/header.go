package table

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/piezo/internal/text/problem"
)

// IDs are the columns that name a machine.
var IDs = []string{"serial", "uuid", "mac"}

// keyColumns mark the header: it is the first row that has one of them.
var keyColumns = append([]string{"bmc"}, IDs...)

const (
	maxTitleRows   = 50       // how many rows may stand above the header, not counting empty ones
	maxWrappedSize = 64 << 10 // how far a header may continue after its first line
	separators     = ",;\t|"
)

// Headings gives columns other names than their headings. Both are in the form of [ColumnName].
type Headings map[string]string

// NewHeadings converts the setting "columns" of fleet.yaml, which has a heading for each name.
func NewHeadings(columns map[string]string) Headings {
	headings := Headings{}
	for name, heading := range columns {
		headings[ColumnName(heading)] = ColumnName(name)
	}
	return headings
}

// ColumnName turns a heading into a name: "Rack Unit" is rack_unit.
func ColumnName(heading string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, heading)
	return strings.Join(strings.FieldsFunc(visible, func(r rune) bool { return r == '-' || unicode.IsSpace(r) }), "_")
}

func (t *Table) columnNames(cells []string) []string {
	names := make([]string, len(cells))
	for i, cell := range cells {
		name := ColumnName(cell)
		names[i] = cmp.Or(t.renames[name], name)
	}
	return names
}

func isKeyColumn(name string) bool { return slices.Contains(keyColumns, name) }

// findHeader returns the table that starts at the header, or nil. It also reports whether the text has any content.
func (t *Table) findHeader() (found *Table, hasContent bool) {
	rest, tried := *t, 0
	for len(rest.body) > 0 && tried <= maxTitleRows {
		line := firstLine(rest.body)
		if len(bytes.Trim(line, separators+" \n")) > 0 && !bytes.HasPrefix(line, []byte("# ")) {
			tried++
			// A title may contain the word "serial" too, so the search goes on until the first machine.
			next := rest.withHeader()
			if found != nil {
				cells, _ := found.reader(line, 0).Read()
				if next == nil && (cells == nil || found.hasKey(cells)) || next != nil && found.hasID(cells) {
					break
				}
			}
			if next != nil {
				found, rest.body, rest.linesAbove = next, next.body, next.linesAbove
				continue
			}
		}
		rest.body, rest.linesAbove = rest.body[len(line):], rest.linesAbove+1
	}
	return found, tried > 0
}

func firstLine(text []byte) []byte {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}

// withHeader returns the table whose header is the first row of the body, or nil if that row is not a header.
func (t Table) withHeader() *Table {
	text := t.body[:min(len(t.body), len(firstLine(t.body))+maxWrappedSize)]
	for _, t.Comma = range separators {
		r := t.reader(text, t.linesAbove)
		row, err := r.row()
		if err != nil || strings.HasPrefix(row.Cells[0], "# ") {
			continue
		}
		if t.Columns = t.columnNames(row.Cells); slices.ContainsFunc(t.Columns, isKeyColumn) {
			end := r.InputOffset()
			t.Header, t.body, t.linesAbove = row, t.body[end:], r.linesBefore(end)
			return &t
		}
	}
	return nil
}

// keyCells returns the filled cells of a row that stand in key columns.
func (t *Table) keyCells(cells []string) []string {
	var keys []string
	for i, cell := range cells[:min(len(cells), len(t.Columns))] {
		if cell = strings.TrimSpace(cell); cell != "" && isKeyColumn(t.Columns[i]) {
			keys = append(keys, cell)
		}
	}
	return keys
}

func (t *Table) hasKey(cells []string) bool { return t.keyCells(cells) != nil }

// hasID tells a machine with a value such as "serial" from a header: its key
// columns hold ids, which have several digits or, unlike its other cells, only capitals.
func (t *Table) hasID(cells []string) bool {
	allCapitals := !strings.ContainsFunc(strings.Join(cells, ""), unicode.IsLower)
	return slices.ContainsFunc(t.keyCells(cells), func(cell string) bool {
		name := t.columnNames([]string{cell})[0]
		if isKeyColumn(name) || slices.Contains(t.Columns, name) {
			return false
		}
		return strings.IndexFunc(cell, unicode.IsDigit) != strings.LastIndexFunc(cell, unicode.IsDigit) ||
			!allCapitals && !strings.ContainsFunc(cell, unicode.IsLower)
	})
}

// asHeader returns the column names of a row that is a header, and nil for any other row.
func (t *Table) asHeader(cells []string) []string {
	if !t.hasKey(cells) || t.hasID(cells) {
		return nil
	}
	if names := t.columnNames(cells); slices.ContainsFunc(names, isKeyColumn) {
		return names
	}
	return nil
}

func (t Table) noHeader() problem.Problem {
	wanted := slices.Clone(IDs)
	for _, heading := range slices.Sorted(maps.Keys(t.renames)) {
		if i := slices.Index(wanted, t.renames[heading]); i >= 0 {
			wanted[i] = strconv.Quote(heading)
		}
	}
	// The usual cause is a heading such as "Serial number", perhaps wrapped over two lines.
	for _, t.Comma = range separators {
		row, err := t.reader(t.body[:min(len(t.body), maxWrappedSize)], 0).row()
		for i := 0; err == nil && len(row.Cells) > 1 && len(t.renames) == 0 && i < len(row.Cells); i++ {
			if id, _, _ := strings.Cut(ColumnName(row.Cells[i]), "_"); slices.Contains(IDs, id) {
				heading := strings.Join(strings.Fields(row.Cells[i]), " ")
				return problem.New(problem.Invalid, row.Pos(i), "no header row was found, because the heading %.60q is not exactly %s; rename it, or add to fleet.yaml: columns: {%s: %.60q}", heading, id, id, heading)
			}
		}
	}
	return problem.New(problem.Invalid, problem.Pos{File: t.name, Line: 1},
		"no header row was found; it needs a column %s, %s or %s, and commas, semicolons or tabs between the columns; for other headings, set columns in fleet.yaml", wanted[0], wanted[1], wanted[2])
}

func (t *Table) checkHeader() problem.List {
	var problems problem.List
	seen := map[string]bool{}
	for i, column := range t.Columns {
		if column != "" && seen[column] {
			problems.Add(problem.Invalid, t.Header.Pos(i), "two columns are named %q; rename or remove one", column)
		}
		seen[column] = true
	}
	return problems
}
