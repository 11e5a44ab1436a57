package draft

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/ident"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/table"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules"
)

const tableFile = "machines.csv"

// A Row is a machine for machines.csv. If it is not [Row.Addable], it can only complete the
// row that has its hostname.
type Row struct {
	Pos   problem.Pos // what it was made from
	Cells map[string]string
	// Ports and Disk describe the hardware that its rule expects, to test the rule with.
	Ports []inspect.NIC
	Disk  inspect.Disk
}

// Identified reports whether the row has a serial, UUID or MAC.
func (r Row) Identified() bool { return r.Cells["serial"]+r.Cells["uuid"]+r.Cells["mac"] != "" }

// Addable reports whether the row can be added to machines.csv. A row without an
// ID can if it has a hostname and a BMC, from which "piezo bmc facts" gets the IDs.
func (r Row) Addable() bool {
	return r.Identified() || r.Cells["hostname"] != "" && r.Cells["bmc"] != ""
}

// Reserved reports whether a column is something other than a var.
func Reserved(column string) bool {
	return slices.Contains(keyColumns, column) || column == "generation" || column == "was"
}

// FitsCell reports whether text is read back unchanged from a cell, and
// a spreadsheet would not run it as a formula.
func FitsCell(text string) bool {
	odd := func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }
	return text != "" && text == strings.TrimSpace(text) && !strings.ContainsAny(text[:1], "=+-@#'") && !strings.ContainsFunc(text, odd)
}

// idColumns name the hardware itself. A hostname can pass to another machine.
var idColumns = []string{"mac", "uuid", "serial"}

// keyColumns find a machine's row, the most reliable first: blades can share a serial.
var keyColumns = []string{"mac", "uuid", "hostname", "serial"}

var macPunctuation = strings.NewReplacer(":", "", "-", "", ".", "")

// comparisonKeys returns a cell's values in a form that can be compared.
func comparisonKeys(column, cell string) []string {
	if cell == "" {
		return nil
	} else if !slices.Contains(keyColumns, column) {
		return []string{cell}
	}
	cell = strings.TrimPrefix(strings.ToLower(cell), "'")
	switch column {
	case "mac":
		return strings.FieldsFunc(macPunctuation.Replace(cell), func(r rune) bool { return strings.ContainsRune(" ,;\n", r) })
	case "uuid":
		return []string{cmp.Or(ident.UUIDKey(cell), cell)}
	}
	return []string{cell}
}

// An entry is a row of the merged table.
type entry struct {
	line      int // in the existing file, or 0
	cells     map[string]string
	added     map[string]string
	matchedBy problem.Pos // by a drafted row
	retired   bool
	// mayBeRetired is set if some of the fleet's rules could not be read.
	mayBeRetired bool
}

// shares reports whether the entry and the row have a value in common in one of the columns.
func (e *entry) shares(row Row, columns ...string) bool {
	return slices.ContainsFunc(columns, func(column string) bool {
		have := comparisonKeys(column, e.cells[column])
		return slices.ContainsFunc(comparisonKeys(column, row.Cells[column]), func(key string) bool { return slices.Contains(have, key) })
	})
}

type index map[[2]string]*entry

func (x index) add(e *entry, cells map[string]string) {
	for _, column := range keyColumns {
		for _, key := range comparisonKeys(column, cells[column]) {
			// The hostname of a retired machine belongs to its successor, if it has one.
			if k := [2]string{column, key}; column != "hostname" || !e.retired || x[k] == nil {
				x[k] = e
			}
		}
	}
}

func (x index) find(column, cell string) *entry {
	for _, key := range comparisonKeys(column, cell) {
		if e := x[[2]string{column, key}]; e != nil {
			return e
		}
	}
	return nil
}

// mergeRows returns machines.csv before and after the rows are added.
func (d *Draft) mergeRows(path string, columns map[string]string) (before, after []byte) {
	if len(d.Rows) == 0 {
		return nil, nil
	}
	before, err := yamldoc.ReadBelow(filepath.Dir(path), filepath.Base(path), table.MaxSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.Problems.Add(problem.Invalid, problem.Pos{File: path}, "%v", err)
		return nil, nil
	}
	t, problems := table.Parse(path, before, table.NewHeadings(columns))
	if d.Problems = append(d.Problems, problems...); t == nil {
		return nil, nil
	}

	rows, retired := index{}, map[int]bool{}
	dir := filepath.Dir(path)
	fleet := rules.Load(rules.Checkout{Dir: dir, Source: dir}, nil)
	incomplete := FindFleet(dir) != "" && fleet.Problems.Fatal()
	for _, pos := range fleet.RowsToRetire() {
		retired[pos.Line] = true
	}
	for row := range t.Rows(&d.Problems) {
		e := &entry{line: row.Line, cells: map[string]string{}, retired: retired[row.Line], mayBeRetired: incomplete}
		for i, cell := range row.Cells {
			e.cells[t.Columns[i]] = cell
		}
		rows.add(e, e.cells)
	}
	var changed []*entry
	for _, row := range d.Rows {
		if e := d.mergeRow(rows, row, path); e != nil && len(e.added) > 0 {
			changed = append(changed, e)
		}
	}
	if len(changed) == 0 || d.Problems.Fatal() {
		return before, before
	}
	return before, insertRows(before, t, changed)
}

// mergeRow finds or creates the entry for a new row, and fills its empty cells.
func (d *Draft) mergeRow(rows index, row Row, path string) *entry {
	var e *entry
	for _, column := range keyColumns {
		switch found := rows.find(column, row.Cells[column]); {
		case found == nil, e != nil && column == "serial":
		case column == "hostname" && found.retired && !found.shares(row, idColumns...):
			// With this machine's ids in the retired row, this machine would be erased.
			if e == nil && row.Addable() {
				d.Problems.Add(problem.Advice, row.Pos, "%s:%d has the same hostname, but it is retired, so this machine gets a new row; if it is the same machine, remove that new row", path, found.line)
			}
		case found.matchedBy.File != "":
			d.Problems.Add(problem.Invalid, row.Pos, "this machine has the same %s as the machine at %s; it must be unique", column, found.matchedBy)
			return nil
		case e != nil && found != e:
			d.Problems.Add(problem.Invalid, row.Pos, "this machine matches both line %d and line %d of %s; correct one of them", e.line, found.line, path)
			return nil
		default:
			e = found
		}
	}
	if e == nil && !row.Addable() {
		var cells []string
		for _, column := range slices.Sorted(maps.Keys(row.Cells)) {
			cells = append(cells, column+"="+row.Cells[column])
		}
		d.Problems.Add(problem.Advice, row.Pos, "%s has no serial, UUID or MAC, so it is not added; add a row to %s manually, with an ID and %s",
			cmp.Or(row.Cells["hostname"], "this machine"), tableFile, strings.Join(cells, " "))
		return nil
	}
	e = cmp.Or(e, &entry{})
	e.matchedBy, e.added = row.Pos, map[string]string{}
	for column, cell := range row.Cells {
		have, want := comparisonKeys(column, e.cells[column]), comparisonKeys(column, cell)
		switch missing := slices.DeleteFunc(slices.Clone(want), func(s string) bool { return slices.Contains(have, s) }); {
		case len(missing) == 0:
		case len(have) == 0:
			e.added[column] = cell
		case len(missing) < len(want):
			d.Problems.Add(problem.Advice, row.Pos, "the machine's existing row has only some of these MACs; the row is not changed")
		default:
			d.Problems.Add(problem.Invalid, row.Pos, "this machine's %s is %q, but %s:%d has %q; make them agree, or empty that cell",
				column, cell, path, e.line, e.cells[column])
		}
	}
	switch {
	case !(Row{Cells: e.cells}).Identified() || !(Row{Cells: e.added}).Identified() || e.shares(row, idColumns...):
	case e.cells["mac"]+e.cells["uuid"] != "" && !e.shares(row, "bmc"):
		// A row with only a serial is expected to gain ids, because most imported files have no serial.
		d.Problems.Add(problem.Invalid, row.Pos, "%s:%d has this machine's hostname but none of its ids, so it may be another machine; "+
			"if it is the same machine, add one of these ids to that row, and otherwise rename one of them", path, e.line)
	case e.mayBeRetired:
		d.Problems.Add(problem.Advice, row.Pos, "this machine's ids are added to the row that has its hostname; make sure that this row is not retired, "+
			"because the fleet has errors or includes a URL, so piezo cannot tell")
	}
	rows.add(e, e.added)
	return e
}
