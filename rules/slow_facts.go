package rules

import (
	"path/filepath"
	"regexp"
	"slices"

	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules/internal/match"
)

// NeedsLLDP reports whether the fleet uses LLDP facts, which take time to arrive.
func (f *Fleet) NeedsLLDP() bool { return f.slow.lldp }

// NeedsLinks reports whether the fleet uses facts that are known only after the links have come up.
func (f *Fleet) NeedsLinks() bool { return f.slow.links || f.slow.lldp }

// slowFacts records which of the facts that need a wait are used by a fleet.
type slowFacts struct {
	lldp, links bool
}

var (
	lldpWord = regexp.MustCompile(`[."]lldp\b`)
	linkWord = regexp.MustCompile(`[."](carrier|speed)\b`)
)

func (m *slowFacts) addMatch(compiled match.Match) {
	for _, use := range compiled.Uses {
		if use.Of == match.NIC {
			m.addActions("." + use.Name)
		}
	}
}

func (m *slowFacts) addActions(actions string) {
	m.lldp = m.lldp || lldpWord.MatchString(actions)
	m.links = m.links || linkWord.MatchString(actions)
}

// scanTemplates leaves a template that cannot be read for the renderer to report.
func (f *Fleet) scanTemplates() {
	templates, machineConfigs, _, _ := f.Inputs()
	seen := map[string]bool{}
	for _, in := range slices.Concat(templates, machineConfigs) {
		file := filepath.Join(in.Root, in.Path)
		if seen[file] {
			continue
		}
		seen[file] = true
		if data, err := yamldoc.ReadBelow(in.Root, in.Path, yamldoc.MaxSize); err == nil {
			for _, a := range action.FindAll(yamldoc.Text(data), -1) {
				f.slow.addActions(string(a))
			}
		}
	}
}
