package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"strings"
)

// maxCells bounds a row, because one byte of input can cost forty bytes of memory.
const maxCells = 100_000

var errRowTooLong = errors.New("this row has more than the limit of 100,000 separators; look for a quote that is never closed")

// A reader parses rows, and gives up on one that does not end.
type reader struct {
	*csv.Reader
	source     separatorLimit
	file       string
	text       []byte
	linesAbove int
}

func (t *Table) reader(text []byte, linesAbove int) *reader {
	r := &reader{file: t.name, text: text, linesAbove: linesAbove}
	r.source = separatorLimit{Reader: bytes.NewReader(text), separator: []byte{byte(t.Comma)}}
	r.Reader = csv.NewReader(&r.source)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = t.Comma, -1, true
	r.TrimLeadingSpace = t.Comma != '\t'
	return r
}

func (r *reader) linesBefore(offset int64) int {
	return r.linesAbove + bytes.Count(r.text[:offset], []byte("\n"))
}

func (r *reader) row() (Row, error) {
	r.source.seen = 0
	row := Row{file: r.file, reader: r.Reader, linesAbove: r.linesAbove}
	cells, err := r.Read()
	if err != nil {
		return row, err
	}
	for i, cell := range cells {
		// A formula such as ="0012345" may be inside a quoted cell too.
		if text, ok := strings.CutPrefix(cell, `="`); ok && strings.Index(text, `"`) == len(text)-1 && text != "" {
			cell = text[:len(text)-1]
		}
		cells[i] = strings.TrimSpace(cell)
	}
	row.Cells, row.Line = cells, row.Pos(0).Line
	return row, nil
}

// A separatorLimit is a reader that fails after too many separators.
type separatorLimit struct {
	io.Reader
	separator []byte
	seen      int
}

func (c *separatorLimit) Read(p []byte) (int, error) {
	if c.seen > maxCells {
		return 0, errRowTooLong
	}
	n, err := c.Reader.Read(p)
	c.seen += bytes.Count(p[:n], c.separator)
	return n, err
}
