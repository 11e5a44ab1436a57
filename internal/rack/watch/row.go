package watch

import (
	"encoding/csv"
	"slices"
	"strings"
	"unicode"

	"example.com/piezo/inspect"
)

// A table is the layout of a fleet's machines.csv.
type table struct {
	Columns   []string `json:"columns"`
	Delimiter string   `json:"delimiter"`
}

// A row is a line for machines.csv, and the header that it fits.
type row struct {
	Header string   `json:"header"`
	Line   string   `json:"line"`
	Added  []string `json:"added,omitempty"` // columns that the file does not have yet
}

// row returns nil if nothing identifies the machine.
func (t table) row(facts *inspect.Facts) *row {
	ids := map[string]string{"serial": facts.Serial(), "uuid": facts.System.UUID}
	if list := facts.MACs(); len(list) > 0 {
		ids["mac"] = list[0]
	}
	// Escaping a formula would change the serial, so another id has to serve.
	usable := func(column string) bool { return ids[column] != "" && !formula(ids[column]) }

	r := &row{}
	columns := slices.Clone(t.Columns)
	if !slices.ContainsFunc(columns, usable) {
		kinds := []string{"serial", "uuid", "mac"}
		i := slices.IndexFunc(kinds, usable)
		if i < 0 {
			return nil
		}
		r.Added = kinds[i : i+1]
		columns = append(columns, kinds[i])
	}
	cells := make([]string, len(columns))
	for i, column := range columns {
		if usable(column) {
			cells[i] = ids[column]
		}
	}
	r.Header, r.Line = t.line(columns), t.line(cells)
	return r
}

// formula reports whether a spreadsheet might run the text, whichever delimiter it splits at.
func formula(text string) bool {
	pieces := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' })
	return strings.ContainsFunc(text, unicode.IsControl) || slices.ContainsFunc(pieces, func(piece string) bool {
		return strings.IndexAny(strings.TrimLeft(piece, ` "`), "=+-@") == 0
	})
}

func (t table) line(cells []string) string {
	var text strings.Builder
	w := csv.NewWriter(&text)
	if len(t.Delimiter) == 1 && strings.Contains(";\t|", t.Delimiter) {
		w.Comma = rune(t.Delimiter[0])
	}
	_ = w.WriteAll([][]string{cells}) // a Builder takes everything
	return strings.TrimSuffix(text.String(), "\n")
}
