package watch

import (
	"cmp"
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/internal/text/ident"
)

// A row is a line for machines.csv, and the header that it fits.
type row struct {
	Header string   `json:"header"`
	Line   string   `json:"line"`
	Added  []string `json:"added,omitempty"` // columns that the file does not have yet
}

// suggestRow returns the row to add for a machine, or nil if no ID tells it from the others.
func suggestRow(t report.Table, m Machine, others []ident.Keys) *row {
	ids := uniqueIDs(m, others)
	// Escaping a formula would change the serial, so another ID is used instead.
	usable := func(column string) bool {
		return ids[column] != "" && !isFormula(ids[column]) && !roundedNumber.MatchString(ids[column])
	}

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
			cells[i] = needsApostrophe.ReplaceAllString(ids[column], "'$0")
		}
	}
	r.Header, r.Line = csvLine(t, columns), csvLine(t, cells)
	return r
}

var (
	// needsApostrophe matches the start of an ID that machines.csv would read as a
	// comment, or without its first character. An apostrophe marks it as text.
	needsApostrophe = regexp.MustCompile(`^[#']`)
	// roundedNumber is what machines.csv rejects as an ID that a spreadsheet has damaged.
	roundedNumber = regexp.MustCompile(`^\d([.,]\d+[eE]\+?|[eE]\+)\d+$`)
)

// uniqueIDs returns, by column, the machine's IDs that no other machine has.
func uniqueIDs(m Machine, others []ident.Keys) map[string]string {
	own, macs := ident.NewKeys(m.Serial, m.UUID, m.MACs), slices.Clone(m.MACs)
	ids := map[string]string{"serial": m.Serial, "uuid": m.UUID}
	for _, other := range others {
		if other.SameMachine(own) {
			continue
		}
		if other.Serial == own.Serial {
			delete(ids, "serial")
		}
		if other.UUID == own.UUID {
			delete(ids, "uuid")
		}
		macs = slices.DeleteFunc(macs, func(mac string) bool { return slices.Contains(other.MACs, ident.MACKey(mac)) })
	}
	ids["mac"] = cmp.Or(macs...)
	return ids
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
