package rules

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules/internal/match"
	"example.com/piezo/rules/internal/nodes"
)

// A loader reads a fleet and its includes.
type loader struct {
	*Fleet
	fetch        func(source string) (Checkout, error)
	repositories map[string]*repository // by folder or URL
	rulesMissing bool                   // an optional include is absent, or a rule's name could not be read
	regexes      match.Budget
}

// Load reads a fleet. It never returns nil: a broken fleet has Problems, and
// still keeps its installed machines. The function fetch gets each include that
// is a URL, and reports an absent one with [fs.ErrNotExist].
func Load(c Checkout, fetch func(source string) (Checkout, error)) *Fleet {
	own := &repository{Checkout: c, top: c.Dir}
	l := &loader{Fleet: &Fleet{Checkout: c, own: own}, fetch: fetch, repositories: map[string]*repository{realPath(c.Dir): own}}
	spec := l.loadRepository(own, 0)
	l.Name, l.samples = string(spec.Name.or("")), spec.Samples
	l.loadMachines(spec)
	for _, repo := range l.repositories {
		repo.findDenials()
	}
	l.linkRules()
	l.checkPermissions()
	l.checkRetireRules()
	l.warnOfUnusedProtects()
	if !l.machinesUnreadable {
		l.checkVarUses()
	}
	l.scanTemplates()
	l.Problems = l.Problems.Sorted()
	return l.Fleet
}

// loadRepository reads one repository's fleet.yaml and rules, and those that it includes.
func (l *loader) loadRepository(repo *repository, depth int) *fleetSpec {
	repo.loading = true
	defer func() { repo.loading = false }()
	spec := l.loadFleetFile(repo)
	repo.name = cmp.Or(repo.name, string(spec.Name.or(name(baseName(repo.Source)))))
	repo.defaults = &layer{settings: &spec.Defaults, repository: repo, rank: rankIncludedDefaults}
	if repo == l.own {
		repo.defaults.rank = rankDefaults
	} else if file := l.find(repo, machinesFile); file != "" {
		l.Problems.Add(problem.Advice, problem.Pos{File: repo.prefix + file}, "an included repository's machines.csv is not read; only the including fleet lists machines")
	} else if spec.Unlisted.or("") == refuseUnlisted {
		l.Problems.Add(problem.Advice, spec.Unlisted.pos, "unlisted has no effect in an included repository; set it in the including fleet")
	}
	l.defaults = append(l.defaults, repo.defaults)
	if folder := l.find(repo, "rules"); folder != "" {
		l.loadRuleFolder(repo, folder)
	}
	l.warnOfStrayRules(repo)
	for i := range spec.Include {
		l.include(repo, &spec.Include[i], depth+1)
	}
	return spec
}

func (l *loader) loadFleetFile(repo *repository) *fleetSpec {
	spec := &fleetSpec{}
	file := l.find(repo, "fleet.yaml", "fleet.yml")
	if file == "" {
		if repo == l.own {
			l.Problems.Add(problem.Invalid, problem.Pos{File: "fleet.yaml"}, `not found in %s; name the fleet with --fleet, or start one with "piezo init"`, repo.Source)
		}
		return spec
	}
	d := l.decoder(repo, file)
	documents, ok := l.documents(repo, file)
	if len(documents) > 1 {
		d.Fail(documents[1], "fleet.yaml must be a single YAML document; put rules into the rules folder")
	}
	if len(documents) > 0 {
		d.decode(documents[0], spec)
	}
	if ok && repo == l.own && spec.Name == nil {
		l.Problems.Add(problem.Invalid, problem.Pos{File: file, Line: 1}, `the key "name" is missing; add the name that installs are stamped with`)
	}
	return spec
}

// misnamedRule matches names such as a.yaml.txt, a.ymal, a.json and a, but not README or rule.schema.json.
var misnamedRule = regexp.MustCompile(`(?i:\.ya?ml\W|\.[yaml]{2,5}$)|^[a-z0-9][^.]*(\.txt|\.json)?$`)

func (l *loader) loadRuleFolder(repo *repository, folder string) {
	walk := func(file string, entry fs.DirEntry, err error) error {
		switch ext := strings.ToLower(path.Ext(file)); {
		case err != nil:
			return err
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), ".") || entry.IsDir():
		case ext == ".yaml" || ext == ".yml":
			l.loadRuleFile(repo, file)
		case entry.Type() == fs.ModeSymlink && ext == "":
			// Silently skipping a folder of rules could let a broader rule take a disk.
			l.Problems.Add(problem.Invalid, problem.Pos{File: repo.prefix + file}, "a link to a folder is not followed; use include in fleet.yaml")
		case misnamedRule.MatchString(entry.Name()):
			l.Problems.Add(problem.Advice, problem.Pos{File: repo.prefix + file}, "this file is not read, since its name does not end in .yaml or .yml; rename it, or move it out of rules")
		}
		return nil
	}
	root, err := os.OpenRoot(repo.Dir)
	if err == nil {
		err = errors.Join(fs.WalkDir(root.FS(), folder, walk), root.Close())
	}
	if err != nil {
		l.Problems.Add(problem.Invalid, problem.Pos{File: repo.prefix + folder}, "cannot be read: %v", problem.Cause(err))
	}
}

// guardKey matches a top-level key that only a rule with a guard has.
var guardKey = regexp.MustCompile(`(?m)^(protect|require):`)

// warnOfStrayRules looks for guards that were saved next to the rules folder, where they would not apply.
func (l *loader) warnOfStrayRules(repo *repository) {
	for _, pattern := range []string{"*.y*ml", "[Rr]ule/*.y*ml"} {
		files, _ := fs.Glob(os.DirFS(repo.Dir), pattern) // the patterns are valid
		for _, file := range files {
			if data, _ := yamldoc.ReadBelow(repo.Dir, file, yamldoc.MaxSize); !strings.HasPrefix(strings.ToLower(file), "fleet.") && guardKey.Match(yamldoc.Text(data)) {
				l.Problems.Add(problem.Advice, problem.Pos{File: repo.prefix + file}, "this file looks like a rule, but it is not read; move it into the folder rules")
			}
		}
	}
}

func (l *loader) loadRuleFile(repo *repository, file string) {
	d := l.decoder(repo, file)
	documents, ok := l.documents(repo, file)
	l.rulesMissing = l.rulesMissing || !ok
	for _, document := range documents {
		for _, n := range nodes.Items(document) {
			spec := &ruleSpec{}
			d.decode(n, spec)
			l.rulesMissing = l.rulesMissing || spec.Name.or("") == ""
			// Release the nodes that are no longer needed.
			spec.node, spec.Match.node, spec.Require.node = nil, nil, nil
			l.rules = append(l.rules, newRule(repo, spec))
		}
	}
}

func (l *loader) decoder(repo *repository, file string) *decoder {
	return newDecoder(nodes.Reader{File: repo.prefix + file, Problems: &l.Problems}, &l.slow, &l.regexes)
}

func (l *loader) documents(repo *repository, file string) ([]*yaml.Node, bool) {
	data, ok := l.read(repo, file, yamldoc.MaxSize)
	if !ok {
		return nil, false
	}
	documents, problems := yamldoc.Parse(repo.prefix+file, data)
	l.Problems = append(l.Problems, problems...)
	return documents, !problems.Fatal()
}

// find looks for a file in a repository's folder and ignores letter case, because
// overlooking a Machines.csv would let unlisted machines be installed.
func (l *loader) find(repo *repository, names ...string) string {
	entries, _ := os.ReadDir(repo.Dir) // a folder that cannot be read has no fleet.yaml
	found := ""
	for _, entry := range entries {
		switch {
		case !slices.Contains(names, strings.ToLower(entry.Name())):
		case found == "":
			found = entry.Name()
		default:
			l.Problems.Add(problem.Invalid, problem.Pos{File: repo.prefix + entry.Name()}, "%s also exists; keep only one of the two files", found)
		}
	}
	return found
}

func (l *loader) read(repo *repository, file string, limit int64) ([]byte, bool) {
	data, err := yamldoc.ReadBelow(repo.Dir, file, limit)
	if err != nil {
		l.Problems.Add(problem.Invalid, problem.Pos{File: repo.prefix + file}, "%v", problem.Cause(err))
	}
	return data, err == nil
}
