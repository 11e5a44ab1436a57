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

// MaxProblems bounds what a file that is wrong throughout costs.
const MaxProblems = 1000

// IDs are the columns that name a machine. The header is the first row that has one.
var IDs = []string{"serial", "uuid", "mac"}

// maxTitleRows bounds the search for the header, empty rows aside.
const maxTitleRows = 50

// A Table keeps the file's text and parses rows on demand, so that a large one costs little memory.
type Table struct {
	Columns []string // see [ColumnName]; empty for a column without a heading
	Comma   rune
	Header  Row

	name string
	text []byte
	body Place
}

// A Place is where a row starts.
type Place struct{ Offset, Line int32 }

// A Row has its cells without outer spaces. It is valid until the next row is read.
type Row struct {
	Place
	Cells []string

	file   string
	reader *csv.Reader
	above  int // lines before the reader's first
}

// Pos is the place of one cell.
func (r Row) Pos(cell int) problem.Pos {
	line, column := r.reader.FieldPos(cell)
	return problem.Pos{File: r.file, Line: r.above + line, Column: column}
}

// ColumnName turns a heading into a name: "Rack Unit" is rack_unit.
func ColumnName(heading string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(heading), func(r rune) bool {
		return r == '-' || unicode.IsSpace(r)
	}), "_")
}

// Parse finds the header. The table is nil if there are problems; an empty file has no columns.
func Parse(name string, data []byte) (*Table, problem.List) {
	t := &Table{name: name, text: yamldoc.Text(data), Comma: ','}
	if bytes.IndexByte(t.text, '\r') >= 0 { // the "Macintosh" CSV that Excel still offers
		t.text = bytes.ReplaceAll(t.text, []byte("\r"), []byte("\n"))
	}
	if problems := t.checkText(); problems != nil {
		return nil, problems
	}
	var place Place
	tried := 0
	for line := range bytes.Lines(t.text) {
		place.Line++
		if len(bytes.Trim(line, ",;|\t \n")) > 0 {
			if t.tryHeader(place, line) {
				return t.checkHeader()
			}
			if tried++; tried > maxTitleRows {
				break
			}
		}
		place.Offset += int32(len(line))
	}
	if tried == 0 {
		t.body = place
		return t, nil
	}
	return nil, problem.List{problem.New(problem.Invalid, problem.Pos{File: name, Line: 1},
		"no header row was found; name a column serial, uuid or mac, and separate columns with commas, semicolons or tabs")}
}

func (t *Table) checkText() problem.List {
	at := bytes.IndexFunc(t.text, func(r rune) bool {
		return r == utf8.RuneError || unicode.IsControl(r) && r != '\n' && r != '\t'
	})
	if at < 0 {
		return nil
	}
	pos := problem.Pos{File: t.name, Line: 1 + bytes.Count(t.text[:at], []byte("\n")), Column: at - bytes.LastIndexByte(t.text[:at], '\n')}
	return problem.List{problem.New(problem.Invalid, pos, "a control character, or text that is not UTF-8; save the file as CSV UTF-8")}
}

func (t *Table) tryHeader(place Place, line []byte) bool {
	for _, comma := range ",;\t|" {
		t.Comma = comma
		r := t.reader(line)
		row, err := t.next(r, place)
		// A title or comment may well hold the word "serial", but not beside a cell that starts with "# ".
		if err != nil || strings.HasPrefix(row.Cells[0], "# ") {
			continue
		}
		t.Columns = t.Columns[:0]
		for _, cell := range row.Cells {
			t.Columns = append(t.Columns, ColumnName(cell))
		}
		if slices.ContainsFunc(t.Columns, func(c string) bool { return slices.Contains(IDs, c) }) {
			t.Header, t.body = row, Place{place.Offset + int32(len(line)), place.Line + 1}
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

// next reads a row from a reader whose text starts at that place.
func (t *Table) next(r *reader, start Place) (Row, error) {
	row := Row{file: t.name, reader: r.Reader, above: int(start.Line) - 1}
	row.Offset = start.Offset + int32(r.InputOffset())
	var err error
	if row.Cells, err = r.row(); err != nil {
		return row, err
	}
	for t.text[row.Offset] == '\n' {
		row.Offset++
	}
	row.Line = int32(row.Pos(0).Line)
	for i, cell := range row.Cells {
		row.Cells[i] = strings.TrimSpace(cell)
	}
	return row, nil
}

// At reads again a row that [Table.Rows] gave.
func (t *Table) At(place Place) Row {
	row, _ := t.next(t.reader(t.text[place.Offset:]), place)
	row.Cells = row.Cells[:min(len(row.Cells), len(t.Columns))]
	return row
}

// Rows yields each row that holds a machine, with no more cells than there are
// columns. It adds a problem for each broken one, and gives up after [MaxProblems].
func (t *Table) Rows(problems *problem.List) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		r := t.reader(t.text[t.body.Offset:])
		for fatal, seen := 0, len(*problems); fatal < MaxProblems; {
			row, err := t.next(r, t.body)
			var syntax *csv.ParseError
			switch {
			case errors.Is(err, io.EOF):
				return
			case errors.Is(err, errWide):
				problems.Add(problem.Invalid, problem.Pos{File: t.name, Line: 1 + bytes.Count(t.text[:row.Offset], []byte("\n"))}, "%v", err)
				return
			case errors.As(err, &syntax):
				problems.Add(problem.Invalid, problem.Pos{File: t.name, Line: row.above + syntax.StartLine},
					`a quote is out of place; put the whole cell in quotes and write each " inside it as ""`)
			case !t.filler(row) && t.fits(row, problems):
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
		problems.Add(problem.Invalid, problem.Pos{File: t.name}, "stopped reading after %d broken rows; mend those first", MaxProblems)
	}
}

// filler is an empty row, a comment, or the header once more.
func (t *Table) filler(row Row) bool {
	filled := func(cell string) bool { return cell != "" }
	alone := !slices.ContainsFunc(row.Cells[1:], filled)
	switch first := row.Cells[0]; {
	case first == "" && alone:
		return true
	case strings.HasPrefix(first, "#"):
		// Under a var's heading, # may start a value.
		return alone || strings.HasPrefix(first, "# ") || t.Columns[0] == "hostname" || slices.Contains(IDs, t.Columns[0])
	}
	return slices.EqualFunc(row.Cells, t.Header.Cells, strings.EqualFold)
}

func (t *Table) fits(row Row, problems *problem.List) bool {
	for i, cell := range row.Cells {
		if cell != "" && (i >= len(t.Columns) || t.Columns[i] == "") {
			problems.Add(problem.Invalid, row.Pos(i), "cell %d has no heading; name its column, or put quotes around a value that holds %q", i+1, t.Comma)
			return false
		}
	}
	if len(row.Cells) == 1 && len(t.Columns) > 1 && strings.ContainsAny(row.Cells[0], ",;\t") {
		problems.Add(problem.Invalid, row.Pos(0), "this row has another separator than the header's %q; use one throughout", t.Comma)
		return false
	}
	return true
}
