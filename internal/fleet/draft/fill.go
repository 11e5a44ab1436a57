package draft

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/table"
	"example.com/piezo/internal/text/yamldoc"
)

// FillRows puts values into empty cells of the machines.csv in dir, by line and
// column. It adds the columns that are missing, and keeps every byte that is there.
func FillRows(dir string, cells map[int]map[string]string) error {
	name := cmp.Or(Find(dir, tableFile), tableFile)
	data, err := yamldoc.ReadBelow(dir, name, table.MaxSize)
	if err != nil {
		return err
	}
	t, problems := table.Parse(name, data, table.NewHeadings(readColumns(dir)))
	if t == nil {
		return problems
	}
	var changed []*entry
	for row := range t.Rows(&problems) {
		added := maps.Clone(cells[row.Line])
		maps.DeleteFunc(added, func(_, value string) bool { return value == "" })
		for column, value := range added {
			if i := slices.Index(t.Columns, column); i >= 0 && i < len(row.Cells) && row.Cells[i] != "" {
				problems.Add(problem.Invalid, row.Pos(i), "piezo does not overwrite a cell; empty this one, or type %s into it", value)
			} else if !FitsCell(value) {
				problems.Add(problem.Invalid, row.Pos(0), "the %s %q cannot be written into a spreadsheet safely; type an id into the row", column, value)
			}
		}
		if len(added) > 0 {
			changed = append(changed, &entry{line: row.Line, added: added})
		}
	}
	if problems.Fatal() {
		return problems.Errors()
	}
	if len(changed) != len(cells) {
		return fmt.Errorf("%s has changed since it was read; run the command again", name)
	}
	w := &writer{dir: dir}
	w.replace(File{Path: name, Data: insertRows(data, t, changed)})
	return w.err
}
