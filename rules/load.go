package rules

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/table"
	"example.com/piezo/internal/text/yamldoc"
)

// A loader reads a fleet and its includes.
type loader struct {
	*Fleet
	fetch   func(source string) (Checkout, error)
	parties map[string]*party // by folder or URL
	skipped bool              // an optional include is absent
}

// Load reads a fleet. It never returns nil: a broken fleet has Problems, and
// still keeps its installed machines. The function fetch gets each include that
// is a URL, and reports an absent one with [fs.ErrNotExist].
func Load(c Checkout, fetch func(source string) (Checkout, error)) *Fleet {
	own := &party{Checkout: c, top: c.Dir}
	l := &loader{Fleet: &Fleet{Checkout: c, own: own}, fetch: fetch, parties: map[string]*party{realPath(c.Dir): own}}
	spec := l.party(own, 0)
	l.Name = string(spec.Name.or(""))
	l.allowUnlisted = spec.Unlisted.or("") == allowUnlisted
	if file := l.find(own, "machines.csv"); file != "" {
		l.machines = &machines{}
		if data, ok := l.read(own, file, table.MaxSize); ok {
			l.machines = loadMachines(file, data, &l.Problems)
		}
	}
	for _, p := range l.parties {
		p.findBarriers()
	}
	l.link()
	l.checkAllowed()
	l.checkVarUses()
	l.scanTemplates()
	l.Problems = l.Problems.Sorted()
	return l.Fleet
}

// party reads one repository's fleet.yaml and rules, and those that it includes.
func (l *loader) party(p *party, depth int) *fleetSpec {
	p.loading = true
	defer func() { p.loading = false }()
	spec := l.fleetFile(p)
	if p.name == "" {
		p.name = string(spec.Name.or(name(baseName(p.Source))))
	}
	p.defaults = &layer{settings: &spec.Defaults, party: p, rank: rankPartyDefaults}
	if p == l.own {
		p.defaults.rank = rankDefaults
	} else if file := l.find(p, "machines.csv"); file != "" {
		l.Problems.Add(problem.Advice, problem.Pos{File: p.prefix + file}, "an included repository's machines.csv is not read; only the including fleet lists machines")
	}
	l.defaults = append(l.defaults, p.defaults)
	if folder := l.find(p, "rules"); folder != "" {
		l.ruleFolder(p, folder)
	}
	for i := range spec.Include {
		l.include(p, &spec.Include[i], depth+1)
	}
	return spec
}

func (l *loader) fleetFile(p *party) *fleetSpec {
	spec := &fleetSpec{}
	file := l.find(p, "fleet.yaml", "fleet.yml")
	if file == "" {
		if p == l.own {
			l.Problems.Add(problem.Invalid, problem.Pos{File: "fleet.yaml"}, `not found in %s; name the fleet with --fleet, or start one with "piezo init"`, p.Source)
		}
		return spec
	}
	r := l.reader(p, file)
	documents, ok := l.documents(p, file)
	if len(documents) > 1 {
		r.fail(documents[1], "fleet.yaml is one YAML document; move rules to the folder rules")
	}
	if len(documents) > 0 {
		r.decode(documents[0], reflect.ValueOf(spec))
	}
	if ok && p == l.own && spec.Name == nil {
		l.Problems.Add(problem.Invalid, problem.Pos{File: file, Line: 1}, `the key "name" is missing; add the name that installs are stamped with`)
	}
	return spec
}

func (l *loader) ruleFolder(p *party, folder string) {
	walk := func(file string, entry fs.DirEntry, err error) error {
		switch ext := strings.ToLower(path.Ext(file)); {
		case err != nil:
			return err
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), ".") || entry.IsDir():
		case ext == ".yaml" || ext == ".yml":
			l.ruleFile(p, file)
		case strings.Contains(strings.ToLower(entry.Name()), ".yaml.") || strings.Contains(strings.ToLower(entry.Name()), ".yml."):
			l.Problems.Add(problem.Advice, problem.Pos{File: p.prefix + file}, "this file is not read, since its name does not end in .yaml or .yml; rename it, or move it out of rules")
		case entry.Type() == fs.ModeSymlink && ext == "":
			// Passing over a folder of rules could let a broader rule take a disk.
			l.Problems.Add(problem.Invalid, problem.Pos{File: p.prefix + file}, "a link to a folder is not followed; use include in fleet.yaml")
		}
		return nil
	}
	root, err := os.OpenRoot(p.Dir)
	if err == nil {
		err = errors.Join(fs.WalkDir(root.FS(), folder, walk), root.Close())
	}
	if err != nil {
		l.Problems.Add(problem.Invalid, problem.Pos{File: p.prefix + folder}, "cannot be read: %v", problem.Cause(err))
	}
}

func (l *loader) ruleFile(p *party, file string) {
	r := l.reader(p, file)
	documents, _ := l.documents(p, file)
	for _, document := range documents {
		for _, n := range items(document) {
			spec := &ruleSpec{}
			r.decode(n, reflect.ValueOf(spec))
			// Half of a rule's YAML is needed only while it is read.
			spec.node, spec.Match.node, spec.Require.node = nil, nil, nil
			l.rules = append(l.rules, newRule(p, spec))
		}
	}
}

func (l *loader) reader(p *party, file string) *reader {
	return &reader{p.prefix + file, &l.Problems, &l.mentions}
}

func (l *loader) documents(p *party, file string) ([]*yaml.Node, bool) {
	data, ok := l.read(p, file, yamldoc.MaxSize)
	if !ok {
		return nil, false
	}
	documents, problems := yamldoc.Parse(p.prefix+file, data)
	l.Problems = append(l.Problems, problems...)
	return documents, !problems.Fatal()
}

// find looks in a party's folder without regard to case, since a Machines.csv
// that went unnoticed would let strangers in.
func (l *loader) find(p *party, names ...string) string {
	entries, _ := os.ReadDir(p.Dir) // a folder that cannot be read has no fleet.yaml
	found := ""
	for _, entry := range entries {
		switch {
		case !slices.Contains(names, strings.ToLower(entry.Name())):
		case found == "":
			found = entry.Name()
		default:
			l.Problems.Add(problem.Invalid, problem.Pos{File: p.prefix + entry.Name()}, "%s is here too; keep one of them", found)
		}
	}
	return found
}

func (l *loader) read(p *party, file string, limit int64) ([]byte, bool) {
	data, err := yamldoc.ReadBelow(p.Dir, file, limit)
	if err != nil {
		l.Problems.Add(problem.Invalid, problem.Pos{File: p.prefix + file}, "%v", problem.Cause(err))
	}
	return data, err == nil
}
