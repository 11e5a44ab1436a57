package rules

import (
	"path/filepath"
	"regexp"
	"slices"

	"example.com/piezo/internal/text/yamldoc"
)

// NeedsLLDP reports whether the fleet mentions LLDP facts, which take time to hear.
func (f *Fleet) NeedsLLDP() bool { return f.mentions.lldp }

// NeedsLinks reports whether the fleet mentions facts that wait for links to settle.
func (f *Fleet) NeedsLinks() bool { return f.mentions.links || f.mentions.lldp }

// mentions is what a fleet's files ask about.
type mentions struct {
	lldp, links bool
}

var (
	lldpWord = regexp.MustCompile(`[."]lldp\b`)
	linkWord = regexp.MustCompile(`[."](carrier|speed)\b`)
)

func (m *mentions) scan(actions string) {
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
				f.mentions.scan(string(a))
			}
		}
	}
}
