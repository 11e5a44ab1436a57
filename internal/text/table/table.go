// Package table reads machines.csv as spreadsheets and people save it: with any
// usual separator, a title above the header, and empty rows. Start with [Parse].
package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// MaxSize is the limit on the file.
const MaxSize = 64 << 20

// MaxProblems is how many problems are reported for one file.
const MaxProblems = 1000

// IDs are the columns that name a machine. The header is the first row that has one.
var IDs = []string{"serial", "uuid", "mac"}

// maxTitleRows is how many rows may stand above the header, not counting empty ones.
const maxTitleRows = 50

// A Table is a file whose header has been found. [Table.Rows] reads the rest.
type Table struct {
	Columns []string // see [ColumnName]; empty for a column without a heading
	Comma   rune
	Header  Row

	name       string
	body       []byte // the text below the header
	linesAbove int    // the number of lines above the body
}

// A Row has its cells without outer spaces. It is valid until the next row is read.
type Row struct {
	Line  int
	Cells []string

	file       string
	reader     *csv.Reader
	linesAbove int // the number of lines above the reader's text
}

// Pos returns the position of one cell.
func (r Row) Pos(cell int) problem.Pos {
	line, column := r.reader.FieldPos(cell)
	return problem.Pos{File: r.file, Line: r.linesAbove + line, Column: column}
}

// ColumnName turns a heading into a name: "Rack Unit" is rack_unit.
func ColumnName(heading string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(heading), func(r rune) bool {
		return r == '-' || unicode.IsSpace(r)
	}), "_")
}

// Parse finds the header. The table is nil if there are problems; an empty file has no columns.
func Parse(name string, data []byte) (*Table, problem.List) {
	// Excel still offers a "Macintosh" CSV, whose lines end with CR alone.
	t := &Table{name: name, body: bytes.ReplaceAll(yamldoc.Text(data), []byte("\r"), []byte("\n")), Comma: ','}
	if problems := t.checkText(); problems != nil {
		return nil, problems
	}
	tried := 0
	for line := range bytes.Lines(t.body) {
		empty := len(bytes.Trim(line, ",;|\t \n")) == 0
		found := !empty && t.tryHeader(line)
		t.body, t.linesAbove = t.body[len(line):], t.linesAbove+1
		if found {
			return t.checkHeader()
		}
		if !empty {
			if tried++; tried > maxTitleRows {
				break
			}
		}
	}
	if tried == 0 {
		return t, nil
	}
	return nil, problem.List{problem.New(problem.Invalid, problem.Pos{File: name, Line: 1},
		"no header row was found; name a column serial, uuid or mac, and separate columns with commas, semicolons or tabs")}
}

func (t *Table) checkText() problem.List {
	at := bytes.IndexFunc(t.body, func(r rune) bool {
		return r == utf8.RuneError || unicode.IsControl(r) && r != '\n' && r != '\t'
	})
	if at < 0 {
		return nil
	}
	pos := problem.Pos{File: t.name, Line: 1 + bytes.Count(t.body[:at], []byte("\n")), Column: at - bytes.LastIndexByte(t.body[:at], '\n')}
	return problem.List{problem.New(problem.Invalid, pos, "the file contains a control character or text that is not UTF-8; save the file as CSV UTF-8")}
}

func (t *Table) tryHeader(line []byte) bool {
	for _, comma := range ",;\t|" {
		t.Comma = comma
		r := t.reader(line)
		row, err := t.next(r)
		// A comment may contain the word "serial" too.
		if err != nil || strings.HasPrefix(row.Cells[0], "# ") {
			continue
		}
		t.Columns = t.Columns[:0]
		for _, cell := range row.Cells {
			t.Columns = append(t.Columns, ColumnName(cell))
		}
		if slices.ContainsFunc(t.Columns, func(c string) bool { return slices.Contains(IDs, c) }) {
			t.Header = row
			return true
		}
	}
	return false
}

func (t *Table) checkHeader() (*Table, problem.List) {
	var problems problem.List
	seen := map[string]bool{}
	for i, column := range t.Columns {
		if column != "" && seen[column] {
			problems.Add(problem.Invalid, t.Header.Pos(i), "two columns are named %q; rename or remove one", column)
		}
		seen[column] = true
	}
	if problems != nil {
		return nil, problems
	}
	return t, nil
}

func (t *Table) next(r *reader) (row Row, err error) {
	row = Row{file: t.name, reader: r.Reader, linesAbove: t.linesAbove}
	if row.Cells, err = r.row(); err != nil {
		return row, err
	}
	row.Line = row.Pos(0).Line
	for i, cell := range row.Cells {
		row.Cells[i] = strings.TrimSpace(cell)
	}
	return row, nil
}

// Rows yields each row that holds a machine, with no more cells than there are
// columns. It adds a problem for each broken one, and gives up after [MaxProblems].
func (t *Table) Rows(problems *problem.List) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		r := t.reader(t.body)
		for fatal, seen := 0, len(*problems); fatal < MaxProblems; {
			start := r.InputOffset()
			row, err := t.next(r)
			var syntax *csv.ParseError
			switch {
			case errors.Is(err, io.EOF):
				return
			case errors.Is(err, errRowTooLong):
				problems.Add(problem.Invalid, problem.Pos{File: t.name, Line: t.linesAbove + 1 + bytes.Count(t.body[:start], []byte("\n"))}, "%v", err)
				return
			case errors.As(err, &syntax):
				problems.Add(problem.Invalid, problem.Pos{File: t.name, Line: row.linesAbove + syntax.StartLine},
					`a quote is out of place; put the whole cell in quotes and write each " inside it as ""`)
			case !t.skips(row) && t.checkCells(row, problems):
				row.Cells = row.Cells[:min(len(row.Cells), len(t.Columns))]
				if !yield(row) {
					return
				}
			}
			if (*problems)[seen:].Fatal() {
				fatal++
			}
			seen = len(*problems)
		}
		problems.Add(problem.Invalid, problem.Pos{File: t.name}, "stopped reading after %d invalid rows; correct those first", MaxProblems)
	}
}

// skips reports whether a row is empty, a comment, or a repeat of the header.
func (t *Table) skips(row Row) bool {
	filled := func(cell string) bool { return cell != "" }
	alone := !slices.ContainsFunc(row.Cells[1:], filled)
	switch first := row.Cells[0]; {
	case first == "" && alone:
		return true
	case strings.HasPrefix(first, "#"):
		// In a var's column, a value may start with #.
		return alone || strings.HasPrefix(first, "# ") || t.Columns[0] == "hostname" || slices.Contains(IDs, t.Columns[0])
	}
	return slices.EqualFunc(row.Cells, t.Header.Cells, strings.EqualFold)
}

func (t *Table) checkCells(row Row, problems *problem.List) bool {
	for i, cell := range row.Cells {
		if cell != "" && (i >= len(t.Columns) || t.Columns[i] == "") {
			problems.Add(problem.Invalid, row.Pos(i), "cell %d has no heading; name its column, or put quotes around a value that holds %q", i+1, t.Comma)
			return false
		}
	}
	if len(row.Cells) == 1 && len(t.Columns) > 1 && strings.ContainsAny(row.Cells[0], ",;\t") {
		problems.Add(problem.Invalid, row.Pos(0), "this row does not use the header's separator %q; use the same separator in every row", t.Comma)
		return false
	}
	return true
}
