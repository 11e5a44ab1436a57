package rules

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/ident"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/table"
)

// machines is machines.csv. It keeps only an index, and reads a row again when it is asked for.
type machines struct {
	file  string
	table *table.Table // nil if it cannot be read
	rows  []table.Place
	index []entry // sorted
}

// An entry stands for one id, or hostname, of one row.
type entry struct {
	hash uint64
	row  int32
}

var hashSeed = maphash.MakeSeed()

func hashID(column, key string) uint64 {
	return maphash.Comparable(hashSeed, [2]string{column, key})
}

// ids has keys by the column that holds them: serial, uuid and mac.
type ids [3][]string

// A row is one machine of machines.csv.
type row struct {
	pos        problem.Pos
	ids        ids
	was        string
	hostname   hostname
	generation generation
	vars       expand.Data
}

var ownColumns = append([]string{"hostname", "generation", "was"}, table.IDs...)

func isVarColumn(column string) bool { return column != "" && !slices.Contains(ownColumns, column) }

// warnOfNearColumns finds a heading that was probably meant as one of piezo's own.
func (m *machines) warnOfNearColumns(problems *problem.List) {
	for i, column := range m.table.Columns {
		for _, own := range ownColumns {
			near := column == own+"_address" || column == own+"_number" || len(own) > 4 && levenshtein.ComputeDistance(column, own) == 1
			if near && !slices.Contains(m.table.Columns, own) {
				problems.Add(problem.Advice, m.table.Header.Pos(i), "the column %s is a var; if it is meant as %s, name it so", quote(column), own)
			}
		}
	}
}

func loadMachines(file string, data []byte, problems *problem.List) *machines {
	m := &machines{file: file}
	var found problem.List
	if m.table, found = table.Parse(file, data); m.table == nil {
		*problems = append(*problems, found...)
		return m
	}
	m.warnOfNearColumns(&found)
	// Growing the index by steps would take twice its size.
	indexed := slices.DeleteFunc(slices.Clone(m.table.Columns), isVarColumn)
	m.index = make([]entry, 0, min(len(indexed)*bytes.Count(data, []byte("\n")), len(data)/16))
	for cells := range m.table.Rows(&found) {
		before := len(found)
		r := m.parse(cells, &found)
		add := func(column, key string) { m.index = append(m.index, entry{hashID(column, key), int32(len(m.rows))}) }
		for i, keys := range r.ids {
			for _, key := range keys {
				add(table.IDs[i], key)
			}
		}
		if len(slices.Concat(r.ids[:]...)) == 0 && len(found) == before && before < table.MaxProblems {
			found.Add(problem.Advice, r.pos, "this row names no machine; give it a serial, uuid or mac that is no placeholder")
		}
		if r.hostname != "" {
			add("hostname", strings.ToLower(string(r.hostname)))
		}
		if r.was != "" {
			add("was", strings.ToLower(r.was))
		}
		m.rows = append(m.rows, cells.Place)
	}
	slices.SortFunc(m.index, func(a, b entry) int { return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.row, b.row)) })
	m.warnOfRepeats(&found)
	*problems = append(*problems, found...)
	return m
}

// exponent is what a spreadsheet makes of a long number. A service tag such as 12E3456 is none.
var exponent = regexp.MustCompile(`^\d([.,]\d+[eE][+]?|[eE][+])\d{1,3}$`)

func ruined(cell string) bool { return '0' <= cell[0] && cell[0] <= '9' && exponent.MatchString(cell) }

// parse leaves the vars out.
func (m *machines) parse(cells table.Row, problems *problem.List) row {
	r := row{pos: problem.Pos{File: m.file, Line: int(cells.Line)}}
	for i, cell := range cells.Cells {
		column := m.table.Columns[i]
		switch {
		case cell == "":
		case isVarColumn(column):
			if ruined(cell) && len(*problems) < table.MaxProblems {
				problems.Add(problem.Advice, cells.Pos(i), "%s: %s may be a long id that a spreadsheet rounded; format the column as text", column, quote(cell))
			}
		default:
			if err := r.set(column, cell); err != nil {
				problems.Add(problem.Invalid, cells.Pos(i), "%s: %v", column, err)
			}
		}
	}
	return r
}

func (r *row) set(column, cell string) (err error) {
	// The apostrophe is how a spreadsheet is told that a cell is text.
	switch id := strings.TrimPrefix(cell, "'"); {
	case column == "generation":
		r.generation, err = r.generation.parse(cell)
	case ruined(cell):
		err = fmt.Errorf("a spreadsheet has turned this into the number %s and its digits are lost; format the column as text and type it again", cell)
	case column == "hostname":
		r.hostname, err = r.hostname.parse(cell)
	case column == "was":
		r.was = id
	case column == "serial":
		r.ids[0] = keys(ident.SerialKey, id)
	case column == "uuid":
		if _, ok := ident.ParseUUID(id); !ok && !inspect.Placeholder(id) {
			err = fmt.Errorf("%s is no UUID; it has 32 hex digits", quote(cell))
		}
		r.ids[1] = keys(ident.UUIDKey, id)
	default:
		r.ids[2], err = macKeys(id)
	}
	return err
}

// macKeys reads a cell with one MAC or several.
func macKeys(cell string) ([]string, error) {
	if _, ok := ident.ParseMAC(cell); ok {
		return keys(ident.MACKey, cell), nil
	}
	macs := strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune(" ,;\n", r) })
	for _, mac := range macs {
		// A few digits are no placeholder here, but what is left of a MAC.
		if _, ok := ident.ParseMAC(mac); !ok && (!inspect.Placeholder(cell) || strings.Trim(cell, "0123456789") == "") {
			return nil, notMAC(mac)
		}
	}
	return keys(ident.MACKey, macs...), nil
}

func (m *machines) pos(i int) problem.Pos {
	return problem.Pos{File: m.file, Line: int(m.rows[i].Line)}
}

func (m *machines) row(i int) *row {
	cells := m.table.At(m.rows[i])
	r := m.parse(cells, &problem.List{})
	r.vars = expand.Data{}
	for i, cell := range cells.Cells {
		switch column := m.table.Columns[i]; {
		case cell == "" || !isVarColumn(column):
		case strings.Contains(cell, "\n"):
			r.vars[column] = expand.Cell(cell)
		default:
			r.vars[column] = cell
		}
	}
	return &r
}

// lookup returns the entries of the rows that have this value.
func (m *machines) lookup(column, key string) []entry {
	hash := hashID(column, key)
	byHash := func(e entry, hash uint64) int { return cmp.Compare(e.hash, hash) }
	start, _ := slices.BinarySearchFunc(m.index, hash, byHash)
	end, _ := slices.BinarySearchFunc(m.index, hash+1, byHash)
	return m.index[start:max(start, end)]
}

// distinct reports whether the row has an id that no other row has.
func (m *machines) distinct(r *row) bool {
	for i, keys := range r.ids {
		if slices.ContainsFunc(keys, func(key string) bool { return len(m.lookup(table.IDs[i], key)) == 1 }) {
			return true
		}
	}
	return false
}

// warnOfRepeats lets a value be shared, as a chassis's serial is, by rows that have another id.
func (m *machines) warnOfRepeats(problems *problem.List) {
	other := make([]int32, len(m.rows)) // a row that this one shares a value with, plus one
	for i := 1; i < len(m.index); i++ {
		if a, b := m.index[i-1], m.index[i]; a.hash == b.hash {
			other[a.row], other[b.row] = b.row+1, a.row+1
		}
	}
	for i := range other {
		if other[i] == 0 || len(*problems) >= table.MaxProblems {
			continue
		}
		r := m.row(i)
		if same := m.lookup("hostname", strings.ToLower(string(r.hostname))); len(same) > 1 && int(same[0].row) != i {
			problems.Add(problem.Advice, r.pos, "the hostname %s is in line %d too; rename one", r.hostname, m.rows[same[0].row].Line)
		}
		if lines := m.sharers(r.ids); len(lines) > 0 && !m.distinct(r) {
			problems.Add(problem.Advice, r.pos, "this row has no id of its own, so it names no machine: lines %s share one; add a mac or uuid, or remove a row", brief(lines))
		}
	}
}

// sharers returns the lines of the first rows that share one of these ids.
func (m *machines) sharers(have ids) []string {
	for i, keys := range have {
		for _, key := range keys {
			if found := m.lookup(table.IDs[i], key); len(found) > 1 {
				var lines []string
				for _, e := range found[:min(len(found), 6)] {
					lines = append(lines, fmt.Sprint(m.rows[e.row].Line))
				}
				return lines
			}
		}
	}
	return nil
}
