package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
)

// maxCells bounds a row, because one byte of input can cost forty bytes of memory.
const maxCells = 100_000

var errRowTooLong = errors.New("this row has more than the limit of 100,000 separators; look for a quote that is never closed")

// A reader parses rows, and gives up on one that does not end.
type reader struct {
	*csv.Reader
	source separatorLimit
}

func (t *Table) reader(text []byte) *reader {
	r := &reader{source: separatorLimit{Reader: bytes.NewReader(text), separator: []byte{byte(t.Comma)}}}
	r.Reader = csv.NewReader(&r.source)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = t.Comma, -1, true
	r.TrimLeadingSpace = t.Comma != '\t'
	return r
}

func (r *reader) row() ([]string, error) {
	r.source.seen = 0
	return r.Read()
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
