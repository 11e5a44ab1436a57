package watch

import (
	"encoding/csv"
	"slices"
	"strings"
	"unicode"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/report"
)

// A row is a line for machines.csv, and the header that it fits.
type row struct {
	Header string   `json:"header"`
	Line   string   `json:"line"`
	Added  []string `json:"added,omitempty"` // columns that the file does not have yet
}

// suggestRow returns the row to add for a machine, or nil if nothing identifies it.
func suggestRow(t report.Table, facts *inspect.Facts) *row {
	ids := map[string]string{"serial": facts.Serial(), "uuid": facts.System.UUID}
	if list := facts.MACs(); len(list) > 0 {
		ids["mac"] = list[0]
	}
	// Escaping a formula would change the serial, so another ID is used instead.
	usable := func(column string) bool { return ids[column] != "" && !isFormula(ids[column]) }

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
	r.Header, r.Line = csvLine(t, columns), csvLine(t, cells)
	return r
}

// isFormula reports whether a spreadsheet might run the text, whichever delimiter it splits at.
func isFormula(text string) bool {
	pieces := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' })
	return strings.ContainsFunc(text, unicode.IsControl) || slices.ContainsFunc(pieces, func(piece string) bool {
		return strings.IndexAny(strings.TrimLeft(piece, ` "`), "=+-@") == 0
	})
}

func csvLine(t report.Table, cells []string) string {
	var text strings.Builder
	w := csv.NewWriter(&text)
	if len(t.Delimiter) == 1 && strings.Contains(";\t|", t.Delimiter) {
		w.Comma = rune(t.Delimiter[0])
	}
	_ = w.WriteAll([][]string{cells}) // a strings.Builder never fails
	return strings.TrimSuffix(text.String(), "\n")
}
