package inventory

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/ident"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/table"
	"example.com/piezo/rules/internal/scalar"
)

// The kinds of id, in the order of [table.IDs].
const (
	serialID = iota
	uuidID
	macID
	idKinds
)

// ids holds the normalized ids of a row or a machine, by kind.
type ids [idKinds][]string

// A Row is one machine in machines.csv. An empty cell leaves its field zero.
type Row struct {
	Hostname   string
	Generation int
	Was        string // the serial or UUID before a board swap

	InvalidHostname bool // the cell is filled, but has been reported as invalid

	inventory *Inventory
	line      int
	ids       ids
	cells     []string
	sampleKey string // tells apart the rows that have no id
}

// Pos returns the position of the row.
func (r *Row) Pos() problem.Pos { return problem.Pos{File: r.inventory.File, Line: r.line} }

// Vars returns the row's vars, by column name.
func (r *Row) Vars() expand.Data {
	vars := expand.Data{}
	for i, cell := range r.cells {
		switch column := r.inventory.Columns[i]; {
		case cell == "" || !IsVar(column):
		case strings.Contains(cell, "\n"):
			vars[column] = expand.Cell(cell)
		default:
			vars[column] = cell
		}
	}
	return vars
}

func (inv *Inventory) parseRow(cells table.Row, problems *problem.List) *Row {
	row := &Row{inventory: inv, line: cells.Line, cells: slices.Clone(cells.Cells)}
	before := len(*problems)
	for i, cell := range cells.Cells {
		switch column := inv.Columns[i]; {
		case cell == "":
		case !IsVar(column):
			if err := row.set(column, cell); err != nil {
				problems.Add(problem.Invalid, cells.Pos(i), "%s: %v", column, err)
				if column == "hostname" || column == "generation" {
					inv.invalidSettings[cells.Pos(i)] = row.line
				}
			}
		case scalar.Rounded(cell) != nil:
			warn(problems, cells.Pos(i), "%s: %s may be a long id that a spreadsheet rounded; format the column as text", column, scalar.Quote(cell))
		}
	}
	if len(slices.Concat(row.ids[:]...)) == 0 && len(*problems) == before {
		warn(problems, row.Pos(), "this row cannot identify a machine; give it a serial, uuid or mac that is not a placeholder")
	}
	return row
}

func (r *Row) set(column, cell string) (err error) {
	switch id := scalar.Clean(cell); {
	case column == "generation":
		r.Generation, err = scalar.Int[int](cell, 1, math.MaxInt32)
	case scalar.Rounded(id) != nil:
		err = scalar.Rounded(id)
	case column == "hostname":
		r.Hostname, err = scalar.Hostname(cell)
		r.InvalidHostname = err != nil
	case column == "was":
		r.Was = id
	case column == "serial":
		r.ids[serialID] = normalize(serialKey, id)
	case column == "uuid":
		if _, ok := ident.ParseUUID(id); !ok && !inspect.Placeholder(id) {
			err = fmt.Errorf("%s is not a UUID: a UUID has 32 hex digits", scalar.Quote(cell))
		}
		r.ids[uuidID] = normalize(ident.UUIDKey, id)
	default:
		r.ids[macID], err = parseMACs(id)
	}
	return err
}

// parseMACs reads a cell with one or more MAC addresses.
func parseMACs(cell string) ([]string, error) {
	if _, ok := ident.ParseMAC(cell); ok {
		return normalize(ident.MACKey, cell), nil
	}
	macs := strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune(" ,;\n", r) })
	for _, mac := range macs {
		// A cell with only digits is a damaged MAC address, not a placeholder.
		if _, ok := ident.ParseMAC(mac); !ok && (!inspect.Placeholder(cell) || strings.Trim(cell, "0123456789") == "") {
			return nil, scalar.InvalidMAC(mac)
		}
	}
	return normalize(ident.MACKey, macs...), nil
}

// serialKey ignores quotes and invisible characters, in a row and in the facts alike.
func serialKey(serial string) string { return ident.SerialKey(scalar.Clean(serial)) }

// normalize returns the distinct keys of some ids, without the placeholders.
func normalize(key func(string) string, values ...string) []string {
	var keys []string
	for _, v := range values {
		if k := key(v); k != "" && !slices.Contains(keys, k) {
			keys = append(keys, k)
		}
	}
	return keys
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(v string) bool { return slices.Contains(b, v) })
}
