package draft

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/ident"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/table"
)

const tableFile = "machines.csv"

// A Row is a machine for machines.csv. Without an id, it can only complete the
// row that has its hostname.
type Row struct {
	Pos   problem.Pos // what it was made from
	Cells map[string]string
	// Ports and Disk are what its rule asks for, so that the rule can be tried.
	Ports []inspect.NIC
	Disk  inspect.Disk
}

// Identified reports whether the row has a serial, UUID or MAC.
func (r Row) Identified() bool { return r.Cells["serial"]+r.Cells["uuid"]+r.Cells["mac"] != "" }

// Reserved reports whether a column is something other than a var.
func Reserved(column string) bool {
	return slices.Contains(keyColumns, column) || column == "generation" || column == "was"
}

// FitsCell reports whether text comes back the same from a cell, and is no
// formula to a spreadsheet.
func FitsCell(text string) bool {
	odd := func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }
	return text != "" && text == strings.TrimSpace(text) && !strings.ContainsAny(text[:1], "=+-@#'") && !strings.ContainsFunc(text, odd)
}

// keyColumns find a machine's row, the surest first: sleds can share a serial.
var keyColumns = []string{"mac", "uuid", "hostname", "serial"}

var punctuation = strings.NewReplacer(":", "", "-", "", ".", "")

// spellings are the forms in which a cell can equal another.
func spellings(column, cell string) []string {
	if cell == "" {
		return nil
	} else if !slices.Contains(keyColumns, column) {
		return []string{cell}
	}
	cell = strings.TrimPrefix(strings.ToLower(cell), "'")
	switch column {
	case "mac":
		return strings.FieldsFunc(punctuation.Replace(cell), func(r rune) bool { return strings.ContainsRune(" ,;\n", r) })
	case "uuid":
		return []string{cmp.Or(ident.UUIDKey(cell), cell)}
	}
	return []string{cell}
}

// An entry is a row of the merged table.
type entry struct {
	line    int // in the existing file, or 0
	cells   map[string]string
	added   map[string]string
	claimed problem.Pos // by a drafted row
}

type index map[[2]string]*entry

func (x index) add(e *entry, cells map[string]string) {
	for _, column := range keyColumns {
		for _, key := range spellings(column, cells[column]) {
			x[[2]string{column, key}] = e
		}
	}
}

func (x index) find(column, cell string) *entry {
	for _, key := range spellings(column, cell) {
		if e := x[[2]string{column, key}]; e != nil {
			return e
		}
	}
	return nil
}

// mergeRows returns machines.csv as it is and as it is to be.
func (d *Draft) mergeRows(path string) (before, after []byte) {
	if len(d.Rows) == 0 {
		return nil, nil
	}
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > table.MaxSize) {
		err = errors.New("this is not a file within the limit of 64 MiB")
	} else if err == nil {
		before, err = os.ReadFile(path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.Problems.Add(problem.Invalid, problem.Pos{File: path}, "%v", err)
		return nil, nil
	}
	t, problems := table.Parse(path, before)
	if d.Problems = append(d.Problems, problems...); t == nil {
		return nil, nil
	}

	rows := index{}
	for row := range t.Rows(&d.Problems) {
		e := &entry{line: int(row.Line), cells: map[string]string{}}
		for i, cell := range row.Cells {
			e.cells[t.Columns[i]] = cell
		}
		rows.add(e, e.cells)
	}
	var changed []*entry
	for _, row := range d.Rows {
		if e := d.place(rows, row, path); e != nil && len(e.added) > 0 {
			changed = append(changed, e)
		}
	}
	if len(changed) == 0 || d.Problems.Fatal() {
		return before, before
	}
	return before, splice(before, t, changed)
}

// place finds or starts a drafted row's entry, and fills its empty cells.
func (d *Draft) place(rows index, row Row, path string) *entry {
	var e *entry
	for _, column := range keyColumns {
		switch found := rows.find(column, row.Cells[column]); {
		case found == nil, e != nil && column == "serial":
		case found.claimed.File != "":
			d.Problems.Add(problem.Invalid, row.Pos, "this machine's %s is also at %s; give each machine its own", column, found.claimed)
			return nil
		case e != nil && found != e:
			d.Problems.Add(problem.Invalid, row.Pos, "this machine fits both line %d and line %d of %s; correct one of them", e.line, found.line, path)
			return nil
		default:
			e = found
		}
	}
	if e == nil && !row.Identified() {
		var cells []string
		for _, column := range slices.Sorted(maps.Keys(row.Cells)) {
			cells = append(cells, column+"="+row.Cells[column])
		}
		d.Problems.Add(problem.Advice, row.Pos, "%s has no serial, UUID or MAC, so it gets no row; add one to %s with %s",
			cmp.Or(row.Cells["hostname"], "this machine"), tableFile, strings.Join(cells, " "))
		return nil
	}
	e = cmp.Or(e, &entry{})
	e.claimed, e.added = row.Pos, map[string]string{}
	for column, cell := range row.Cells {
		have, want := spellings(column, e.cells[column]), spellings(column, cell)
		switch missing := slices.DeleteFunc(slices.Clone(want), func(s string) bool { return slices.Contains(have, s) }); {
		case len(missing) == 0:
		case len(have) == 0:
			e.added[column] = cell
		case len(missing) < len(want):
			d.Problems.Add(problem.Advice, row.Pos, "the machine's row has only some of these MACs, and is left so")
		default:
			d.Problems.Add(problem.Invalid, row.Pos, "this machine's %s is %q, but %s:%d has %q; make them agree, or empty that cell",
				column, cell, path, e.line, e.cells[column])
		}
	}
	rows.add(e, e.added)
	return e
}
