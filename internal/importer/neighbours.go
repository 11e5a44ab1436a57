package importer

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/draft"
	"example.com/piezo/internal/problem"
	"example.com/piezo/internal/yamldoc"
)

// A neighbour is a rule that the fleet has already or, without a name, its defaults.
type neighbour struct {
	name, file string
	settings   *yaml.Node
}

// neighbours skips what it cannot read: check reports that.
func neighbours(dir string) (found []neighbour) {
	read := func(name string) []*yaml.Node {
		data, _ := yamldoc.ReadFile(filepath.Join(dir, name))
		docs, _ := yamldoc.Parse(name, data)
		return docs
	}
	for _, doc := range read("fleet.yaml") {
		found = append(found, neighbour{"", filepath.Join(dir, "fleet.yaml"), yamldoc.Get(doc, "defaults")})
	}
	_ = fs.WalkDir(os.DirFS(dir), "rules", func(name string, _ fs.DirEntry, _ error) error {
		if ext := path.Ext(name); ext != ".yaml" && ext != ".yml" || strings.Contains(name, "/.") {
			return nil
		}
		for _, doc := range read(name) {
			list := []*yaml.Node{doc}
			if doc.Kind == yaml.SequenceNode {
				list = doc.Content
			}
			for _, rule := range list {
				if id := yamldoc.Get(rule, "name"); id != nil && yamldoc.Get(yamldoc.Get(rule, "match"), "vars."+ruleColumn) == nil {
					found = append(found, neighbour{id.Value, filepath.Join(dir, name), rule})
				}
			}
		}
		return nil
	})
	return found
}

// override lets an imported rule win over the fleet's more general ones, unless
// that would take a machine's encryption or mirror away.
func (im *importer) override(rule *draft.Rule, neighbours []neighbour) {
	sections := map[string][]string{
		"disks": slices.Collect(maps.Keys(rule.Disks)), "nics": slices.Collect(maps.Keys(rule.NICs)), "network": slices.Collect(maps.Keys(rule.Network)),
	}
	for _, other := range neighbours {
		clash, guarded := false, false
		for section, keys := range sections {
			for _, key := range keys {
				theirs := yamldoc.Get(yamldoc.Get(other.settings, section), key)
				if theirs == nil {
					continue
				}
				pos := yamldoc.Pos(other.file, theirs)
				guard := section == "disks" && cmp.Or(yamldoc.Get(theirs, "luks"), yamldoc.Get(theirs, "count")) != nil
				clash, guarded = true, guarded || guard
				switch {
				case guard && other.name == "":
					im.Problems.Add(problem.Advice, pos, "an imported rule replaces this role whole; copy its luks and count there")
				case guard:
					im.Problems.Add(problem.Advice, pos, "a machine that this rule and an imported one both give a disk is refused; "+
						"copy luks and count to the imported rule, and give it overrides: [%s]", other.name)
				case other.name != "":
					im.Problems.Add(problem.Advice, pos, "for imported machines, their own %s.%s replaces this one", section, key)
				}
			}
		}
		if clash && !guarded && other.name != "" && im.rules[other.name] == nil {
			rule.Overrides = append(rule.Overrides, other.name)
			im.Assumed = append(im.Assumed, other.name)
		}
	}
}
