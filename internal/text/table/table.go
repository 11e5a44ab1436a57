// Package table reads machines.csv as spreadsheets and people save it: with any
// usual separator, a title above the header, and empty rows. Start with [Parse].
package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"regexp"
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

// A Table is a file whose header has been found. [Table.Rows] reads the rest.
type Table struct {
	Columns []string // see [ColumnName]; empty for a column without a heading
	Comma   rune
	Header  Row

	name       string
	renames    Headings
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

// formula matches ="0012345", which is how exports keep a spreadsheet from reading an id as a number.
var formula = regexp.MustCompile(`(?m)(^|[,;\t|]) *="([^",;\t|\n]+)"`)

// formulaError matches what a spreadsheet saves in place of the result of a formula that failed.
var formulaError = regexp.MustCompile(`^#(N/A|NAME\?|(REF|VALUE|NUM|NULL|DIV/0|ERROR|SPILL)!)$`)

// Parse finds the header. The table is nil if there are problems; an empty file has no columns.
func Parse(name string, data []byte, renames Headings) (*Table, problem.List) {
	// Excel still offers a "Macintosh" CSV, whose lines end with CR alone.
	t := &Table{name: name, renames: renames, body: bytes.ReplaceAll(yamldoc.Text(data), []byte("\r"), []byte("\n")), Comma: ','}
	if problems := t.checkText(); problems != nil {
		return nil, problems
	}
	if bytes.Contains(t.body, []byte(`="`)) {
		t.body = formula.ReplaceAll(t.body, []byte("$1$2"))
	}
	found, hasContent := t.findHeader()
	switch {
	case !hasContent:
		t.body = nil
		return t, nil
	case found == nil:
		return nil, problem.List{t.noHeader()}
	}
	if problems := found.checkHeader(); problems != nil {
		return nil, problems
	}
	return found, nil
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

// Rows yields each row that holds a machine, with no more cells than there are
// columns. It adds a problem for each broken one, and gives up after [MaxProblems].
func (t *Table) Rows(problems *problem.List) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		r := t.reader(t.body, t.linesAbove)
		for fatal, seen := 0, len(*problems); fatal < MaxProblems; {
			r = t.skipComments(r)
			start := r.InputOffset()
			row, err := r.row()
			var syntax *csv.ParseError
			switch header := t.asHeader(row.Cells); {
			case errors.Is(err, io.EOF):
				return
			case errors.Is(err, errRowTooLong):
				problems.Add(problem.Invalid, problem.Pos{File: t.name, Line: r.linesBefore(start) + 1}, "%v", err)
				return
			case errors.As(err, &syntax):
				problems.Add(problem.Invalid, problem.Pos{File: t.name, Line: row.linesAbove + syntax.StartLine},
					`a quote is out of place; put the whole cell in quotes and write each " inside it as ""`)
			case t.isEmptyOrComment(row.Cells):
			case header != nil && strings.TrimRight(strings.Join(header, "\n"), "\n") != strings.TrimRight(strings.Join(t.Columns, "\n"), "\n"):
				problems.Add(problem.Invalid, row.Pos(0), "this is a second header, and its columns differ from those in line %d; "+
					`give all rows the same columns in the same order, or if that line is a title, start it with "# "`, t.Header.Line)
				return
			case header == nil && t.checkCells(row, problems):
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

func (t *Table) isEmptyOrComment(cells []string) bool {
	alone := !slices.ContainsFunc(cells[1:], func(cell string) bool { return cell != "" })
	if first := cells[0]; strings.HasPrefix(first, "#") {
		if !alone && t.Columns[0] == "hostname" && formulaError.MatchString(first) {
			// The row is a machine whose name a formula could not find, unless its id is missing too.
			return strings.HasPrefix(cells[1], "#")
		}
		// In a var's column, a value may start with #.
		return alone || strings.HasPrefix(first, "# ") || t.Columns[0] == "hostname" || isKeyColumn(t.Columns[0])
	}
	return alone && cells[0] == ""
}

// skipComments returns a reader that starts after the comment lines that come
// next. They are not parsed as CSV, so a quote in them means nothing.
func (t *Table) skipComments(r *reader) *reader {
	end := r.InputOffset()
	skipped := false
	for line := range bytes.Lines(r.text[end:]) {
		if text := bytes.TrimSpace(line); len(text) > 0 {
			if text[0] != '#' {
				break
			}
			first, rest, _ := bytes.Cut(text, []byte{byte(t.Comma)})
			if !t.isEmptyOrComment([]string{string(first), string(bytes.Trim(rest, separators))}) {
				break
			}
			skipped = true
		}
		end += int64(len(line))
	}
	if !skipped {
		return r
	}
	return t.reader(r.text[end:], r.linesBefore(end))
}

func (t *Table) checkCells(row Row, problems *problem.List) bool {
	for i, cell := range row.Cells {
		if cell != "" && (i >= len(t.Columns) || t.Columns[i] == "") {
			problems.Add(problem.Invalid, row.Pos(i), "cell %d has no heading; name its column, or put quotes around a value that holds %q", i+1, t.Comma)
			return false
		}
		if strings.HasPrefix(cell, "#") && formulaError.MatchString(cell) {
			problems.Add(problem.Advice, row.Pos(i), "%s is what a spreadsheet writes when a formula fails; correct the formula, and save the file again", cell)
		}
	}
	if len(row.Cells) == 1 && len(t.Columns) > 1 && strings.ContainsAny(row.Cells[0], ",;\t") {
		problems.Add(problem.Invalid, row.Pos(0), "this row does not use the header's separator %q; use the same separator in every row", t.Comma)
		return false
	}
	return true
}
