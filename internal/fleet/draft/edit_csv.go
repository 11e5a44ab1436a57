package draft

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"example.com/piezo/internal/text/table"
)

// A csvEditor inserts text into machines.csv, and never changes or removes any.
type csvEditor struct {
	text    []byte // with each lone CR replaced by LF, which keeps all offsets
	lines   []int  // the offset of each line
	comma   string
	columns []string
	inserts []insert
}

type insert struct {
	at   int
	text string
}

var lineEnd = regexp.MustCompile(`\r\n?|\n`)

// insertRows adds cells, columns and rows, and keeps every byte that is there.
func insertRows(data []byte, t *table.Table, changed []*entry) []byte {
	charset := encoding.Nop
	for mark, marked := range map[string]encoding.Encoding{
		"\xef\xbb\xbf": unicode.UTF8BOM,
		"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		if bytes.HasPrefix(data, []byte(mark)) {
			charset = marked
		}
	}
	s := &csvEditor{comma: string(t.Comma), columns: append(slices.Clone(t.Columns), newColumns(t.Columns, changed)...), lines: []int{0}}
	original, _ := charset.NewDecoder().Bytes(data) // It has been read as a table.
	s.text = lineEnd.ReplaceAllFunc(original, func(end []byte) []byte { return []byte("\r\n")[2-len(end):] })
	for line := range bytes.Lines(s.text) {
		s.lines = append(s.lines, s.lines[len(s.lines)-1]+len(line))
	}

	headings := map[string]string{}
	for _, column := range s.columns[len(t.Columns):] {
		headings[column] = column
	}
	var rows []string
	if len(t.Columns) == 0 {
		rows = append(rows, strings.Join(s.cells(headings), s.comma))
	} else {
		s.fill(t.Header.Line, headings)
	}
	for _, e := range changed {
		if e.line == 0 {
			rows = append(rows, strings.Join(s.cells(e.added), s.comma))
		} else {
			s.fill(e.line, e.added)
		}
	}

	var out []byte
	done := 0
	slices.SortStableFunc(s.inserts, func(a, b insert) int { return a.at - b.at })
	for _, in := range s.inserts {
		out, done = append(append(out, original[done:in.at]...), in.text...), in.at
	}
	out = append(out, original[done:]...)
	newline := cmp.Or(string(lineEnd.Find(original)), "\n")
	for _, row := range rows {
		if len(out) > 0 && !bytes.ContainsAny(out[len(out)-1:], "\r\n") {
			out = append(out, newline...)
		}
		out = append(out, row+newline...)
	}
	out, _ = charset.NewEncoder().Bytes(out) // These encode any text.
	return out
}

func newColumns(have []string, changed []*entry) []string {
	columns := map[string]bool{}
	for _, e := range changed {
		for column := range e.added {
			if !slices.Contains(have, column) {
				columns[column] = true
			}
		}
	}
	rank := func(column string) int { return -slices.Index([]string{"mac", "uuid", "serial", "hostname"}, column) }
	return slices.SortedFunc(maps.Keys(columns), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) })
}

// cells puts values in column order, quoted where any separator needs it.
func (s *csvEditor) cells(values map[string]string) []string {
	cells := make([]string, len(s.columns))
	for i, column := range s.columns {
		if cells[i] = values[column]; strings.ContainsAny(cells[i], `",;|`) {
			cells[i] = `"` + strings.ReplaceAll(cells[i], `"`, `""`) + `"`
		}
	}
	return cells
}

// fill puts values into the empty cells of the row that starts on a line.
func (s *csvEditor) fill(line int, values map[string]string) {
	start := s.lines[line-1]
	r := csv.NewReader(bytes.NewReader(s.text[start:]))
	r.Comma, r.TrimLeadingSpace = rune(s.comma[0]), s.comma != "\t"
	have, _ := r.Read() // It has been read before.
	end := start + len(bytes.TrimRight(s.text[start:start+int(r.InputOffset())], "\r\n"))

	length := len(have)
	for i, cell := range s.cells(values) {
		switch {
		case cell == "":
		case i >= len(have):
			s.inserts, length = append(s.inserts, insert{end, strings.Repeat(s.comma, i+1-length) + cell}), i+1
		default:
			row, column := r.FieldPos(i)
			at := min(s.lines[line+row-2]+column-1, end)
			if at < end && s.text[at] == '"' {
				at, cell = at+1, strings.ReplaceAll(values[s.columns[i]], `"`, `""`)
			}
			s.inserts = append(s.inserts, insert{at, cell})
		}
	}
}
