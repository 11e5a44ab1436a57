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
	slow *slowFacts
	seen map[[3]string]bool
}

func (f *Fleet) scanTemplates() {
	s := templateScanner{&f.slow, map[[3]string]bool{}}
	for _, l := range slices.Concat(f.defaults, f.rules) {
		for _, t := range l.Templates {
			v := t.Path
			if v == nil || t.Raw.or(false) {
				continue
			}
			if v.template != nil {
				prefix, suffix := v.template.parsed.Ends()
				s.scanAll(l.repository.Dir, prefix, suffix)
			} else if v.ok {
				s.scan(l.repository.Dir, path.Dir(string(v.val)), string(v.val))
			}
		}
	}
}

func (s templateScanner) firstVisit(key [3]string) bool {
	first := !s.seen[key]
	s.seen[key] = true
	return first
}

// scan reads a template or a file that it includes. All included names start in the template's folder.
func (s templateScanner) scan(root, folder, file string) {
	if !s.firstVisit([3]string{root, file, "\x00" + folder}) {
		return
	}
	data, _ := yamldoc.ReadBelow(root, file, yamldoc.MaxSize)
	text := string(yamldoc.Text(data))
	if !strings.Contains(text, "nics") && !strings.Contains(text, "include") {
		return // most templates need not be parsed twice
	}
	parsed, err := expand.Parse(text)
	if err != nil {
		return
	}
	uses := parsed.Uses()
	s.slow.addActions(uses)
	for _, included := range uses.Includes {
		s.scan(root, folder, path.Join(folder, included))
	}
	if uses.ComputedInclude {
		s.scanAll(root, "", "")
	}
}

// scanAll scans every file whose path has this start and end.
func (s templateScanner) scanAll(root, prefix, suffix string) {
	if !s.firstVisit([3]string{root, prefix, suffix}) {
		return
	}
	folder, start := path.Split(strings.ReplaceAll(strings.TrimSpace(prefix), `\`, "/"))
	end := suffix[strings.LastIndexAny(suffix, `/\`)+1:]
	folder = path.Clean(folder)
	// The function never returns an error, so the walk cannot fail.
	_ = fs.WalkDir(os.DirFS(root), folder, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case !entry.IsDir() && strings.HasPrefix(strings.TrimPrefix(file, folder+"/"), start) && strings.HasSuffix(file, strings.TrimSpace(end)):
			s.scan(root, path.Dir(file), file)
		}
		return nil
	})
}
