package rules

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules/internal/match"
)

// NeedsLLDP reports whether the fleet uses LLDP facts, which take time to arrive.
func (f *Fleet) NeedsLLDP() bool { return f.slow.lldp }

// NeedsLinks reports whether the fleet uses facts that are known only after the links have come up.
func (f *Fleet) NeedsLinks() bool { return f.slow.links || f.slow.lldp }

// slowFacts records which of the facts that need a wait are used by a fleet.
// Where that is uncertain it counts as used: a needless wait only costs time.
type slowFacts struct {
	lldp, links bool
}

func (s *slowFacts) addPortFact(name string) {
	name, _, _ = strings.Cut(name, ".")
	s.lldp = s.lldp || name == "lldp"
	s.links = s.links || name == "carrier" || name == "speed" || name == "addresses"
}

func (s *slowFacts) addMatch(compiled match.Match) {
	for _, use := range compiled.Uses {
		if use.Of == match.NIC {
			s.addPortFact(use.Name)
		}
	}
}

func (s *slowFacts) addActions(uses expand.Uses) {
	if !uses.Keys["nics"] {
		return
	}
	s.lldp = s.lldp || uses.ComputedKey
	for key := range uses.Keys {
		s.addPortFact(key)
	}
}

// validate notes that the smallest and the largest port are chosen by speed.
func (n *nicRoleSpec) validate(d *decoder) {
	d.slow.links = d.slow.links || n.Pick != nil && n.Pick.val != "first"
}

// A templateScanner finds the slow facts in every template file that some machine could use.
// It skips a file that cannot be read or parsed, which the renderer will report.
type templateScanner struct {
	slow     *slowFacts
	files    map[templateFile]bool
	patterns map[templatePattern]bool
}

// A templateFile is a template, or a file that one includes.
type templateFile struct {
	root, path string
	folder     string // the template's folder, where included names start
	givenPorts bool   // the including file uses .nics, and may pass a port to this one
}

// A templatePattern stands for every file whose path has this start and end.
type templatePattern struct {
	root, prefix, suffix string
	givenPorts           bool
}

func (f *Fleet) scanTemplates() {
	s := templateScanner{&f.slow, map[templateFile]bool{}, map[templatePattern]bool{}}
	for _, l := range slices.Concat(f.defaults, f.rules) {
		for _, t := range l.Templates {
			switch v := t.Path; {
			case v == nil || bool(t.Raw.or(false)):
			case v.template != nil:
				prefix, suffix := v.template.parsed.Ends()
				s.scanAll(templatePattern{root: l.repository.Dir, prefix: prefix, suffix: suffix})
			case v.ok:
				s.scan(templateFile{root: l.repository.Dir, path: string(v.val), folder: path.Dir(string(v.val))})
			}
		}
	}
}

func (s templateScanner) scan(file templateFile) {
	if s.files[file] {
		return
	}
	s.files[file] = true
	data, _ := yamldoc.ReadBelow(file.root, file.path, yamldoc.MaxSize)
	text := string(yamldoc.Text(data))
	if !file.givenPorts && !strings.Contains(text, "nics") && !strings.Contains(text, "include") {
		return // most templates need not be parsed twice
	}
	parsed, err := expand.Parse(text)
	if err != nil {
		return
	}
	uses := parsed.Uses()
	uses.Keys["nics"] = uses.Keys["nics"] || file.givenPorts
	s.slow.addActions(uses)
	for _, included := range uses.Includes {
		s.scan(templateFile{file.root, path.Join(file.folder, included), file.folder, uses.Keys["nics"]})
	}
	if uses.ComputedInclude {
		s.scanAll(templatePattern{root: file.root, givenPorts: uses.Keys["nics"]})
	}
}

func (s templateScanner) scanAll(p templatePattern) {
	if s.patterns[p] {
		return
	}
	s.patterns[p] = true
	folder, start := path.Split(strings.ReplaceAll(strings.TrimSpace(p.prefix), `\`, "/"))
	end := p.suffix[strings.LastIndexAny(p.suffix, `/\`)+1:]
	folder = path.Clean(folder)
	// The function never returns an error, so the walk cannot fail.
	_ = fs.WalkDir(os.DirFS(p.root), folder, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case !entry.IsDir() && strings.HasPrefix(strings.TrimPrefix(file, folder+"/"), start) && strings.HasSuffix(file, strings.TrimSpace(end)):
			s.scan(templateFile{p.root, file, path.Dir(file), p.givenPorts})
		}
		return nil
	})
}
