package rules

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/table"
	"example.com/piezo/rules/internal/inventory"
	"example.com/piezo/rules/internal/scalar"
)

const machinesFile = "machines.csv"

// loadMachines reads machines.csv. If the file is absent, it checks that nothing depends on it.
func (l *loader) loadMachines(spec *fleetSpec) {
	l.allowUnlisted = spec.Unlisted.or("") == allowUnlisted
	file := l.find(l.own, machinesFile)
	if file == "" {
		l.checkNoMachinesNeeded(spec)
		return
	}
	defer func() { l.machinesUnreadable = l.inventory == nil }()
	data, ok := l.read(l.own, file, table.MaxSize)
	if !ok {
		return
	}
	var problems problem.List
	l.inventory, problems = inventory.Load(file, data, spec.headings())
	l.Problems = append(l.Problems, problems...)
	if l.inventory == nil || len(l.inventory.Columns) == 0 {
		return
	}
	for name, heading := range spec.Columns {
		if heading.ok && !slices.Contains(l.inventory.Headings, table.ColumnName(string(heading.val))) {
			l.Problems.Add(problem.Invalid, heading.pos, "%s has no column %s to use as %s; %s",
				file, scalar.Quote(string(heading.val)), name, problem.Suggest(table.ColumnName(string(heading.val)), l.inventory.Headings))
		}
	}
}

// headings returns the valid entries of columns.
func (f *fleetSpec) headings() table.Headings {
	columns := map[string]string{}
	for name, heading := range f.Columns {
		if heading.ok {
			columns[name] = string(heading.val)
		}
	}
	return table.NewHeadings(columns)
}

func (f *fleetSpec) validate(d *decoder) {
	usedFor := map[string]string{}
	for _, name := range sortedKeys(f.Columns) {
		heading := f.Columns[name]
		switch folded := table.ColumnName(string(heading.val)); {
		case !heading.ok:
		case folded == "" || table.ColumnName(name) == "":
			d.Fail(heading.node, "an entry of columns needs a name and a heading, as in serial: Serial number")
		case usedFor[folded] != "":
			d.Fail(heading.node, "the column %s is already used as %s; a column can have only one name", scalar.Quote(string(heading.val)), usedFor[folded])
		default:
			usedFor[folded] = name
		}
	}
}

// misnamedMachines matches names such as machines.csv.txt, machines (1).csv, hosts.csv and machines.xlsx.
var misnamedMachines = regexp.MustCompile(`(?i)^\s*(machines?\b.*\.txt|(machines?|hosts|servers|nodes|inventory)\b.*\.(csv|tsv|xlsx?|ods|numbers))\b`)

func (l *loader) checkNoMachinesNeeded(spec *fleetSpec) {
	var misnamed string
	for _, folder := range []string{".", "rules", "facts"} {
		entries, _ := os.ReadDir(filepath.Join(l.Dir, folder)) // these folders are optional
		if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return misnamedMachines.MatchString(e.Name()) }); i >= 0 {
			misnamed = cmp.Or(misnamed, path.Join(folder, entries[i].Name()))
		}
	}
	remedy := "add the file"
	if misnamed != "" {
		remedy = "save " + misnamed + " as machines.csv beside fleet.yaml"
	}
	switch {
	case spec.Unlisted.or("") == refuseUnlisted:
		l.Problems.Add(problem.Invalid, spec.Unlisted.pos, "unlisted is refuse, but there is no machines.csv to list the machines; %s, or set unlisted: allow", remedy)
	case misnamed != "":
		l.Problems.Add(problem.Advice, problem.Pos{File: misnamed}, "this file is not read, so any machine that a rule matches is installed; %s", remedy)
	case len(spec.Columns) > 0:
		l.Problems.Add(problem.Advice, spec.pos, "columns is set, but there is no machines.csv, so any machine that a rule matches is installed; %s", remedy)
	}
}

// problemsFor returns the fleet's problems as they apply to one machine: an invalid
// setting in another machine's row is only a warning. The row may be nil.
func (f *Fleet) problemsFor(row *inventory.Row) problem.List {
	if f.inventory == nil || !f.Problems.Fatal() {
		return f.Problems
	}
	problems := slices.Clone(f.Problems)
	for i, p := range problems {
		problems[i].Warning = p.Warning || f.inventory.ConcernsAnotherRow(p, row)
	}
	return problems
}

// warnOfRowGeneration warns if a machine's row keeps it out of a reinstall that a rule asks for.
func (e *evaluation) warnOfRowGeneration() {
	r := e.resolver
	if r.row == nil || r.row.Generation == 0 {
		return
	}
	// The row replaces this value, so a problem with it must not refuse the machine.
	scratch := newResolver(r.machine, r.layers)
	set := scratch.generationSetter()
	if g := int(set.value.getOr(scratch, 1)); g > 1 && g >= r.row.Generation {
		r.warn(r.row.Pos(), "this row's generation %d replaces the generation %d of %s (%s), so raising that one does not reinstall this machine; empty the cell or raise it",
			r.row.Generation, g, set.layer, set.value.pos)
	}
}
