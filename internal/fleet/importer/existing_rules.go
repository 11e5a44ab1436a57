package importer

import (
	"bytes"
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/fleet/draft"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// An existingRule is a rule that the fleet has already or, without a name, its defaults.
type existingRule struct {
	name, file string
	settings   *yaml.Node
}

// readExistingRules reads the fleet's rules, then those of its includes. It skips
// files that it cannot read, which "piezo check" reports.
func (im *importer) readExistingRules(dir string, seen map[string]bool) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil || seen[resolved] {
		return
	}
	seen[resolved] = true
	var found []existingRule
	var includes []*yaml.Node
	read := func(name string) []*yaml.Node {
		data, _ := yamldoc.ReadFile(filepath.Join(dir, name))
		docs, _ := yamldoc.Parse(name, data)
		return docs
	}
	fleetFile := draft.FindFleet(dir)
	for _, doc := range read(fleetFile) {
		found = append(found, existingRule{"", filepath.Join(dir, fleetFile), yamldoc.Get(doc, "defaults")})
		if list := yamldoc.Get(doc, "include"); list != nil {
			includes = list.Content
		}
	}
	_ = fs.WalkDir(os.DirFS(dir), draft.Find(dir, "rules"), func(name string, _ fs.DirEntry, _ error) error {
		if ext := strings.ToLower(path.Ext(name)); ext != ".yaml" && ext != ".yml" || strings.Contains(name, "/.") {
			return nil
		}
		for _, doc := range read(name) {
			list := []*yaml.Node{doc}
			if doc.Kind == yaml.SequenceNode {
				list = doc.Content
			}
			for _, rule := range list {
				if id := yamldoc.Get(rule, "name"); id != nil && yamldoc.Get(yamldoc.Get(rule, "match"), "vars."+ruleColumn) == nil {
					found = append(found, existingRule{id.Value, filepath.Join(dir, name), rule})
				}
			}
		}
		return nil
	})
	im.existingRules = append(im.existingRules, found...)
	for _, include := range includes {
		source := cmp.Or(yamldoc.Get(include, "source"), include).Value
		switch {
		case strings.Contains(source, ":"):
			im.Problems.Add(problem.Advice, yamldoc.Pos(filepath.Join(dir, fleetFile), include),
				"import does not fetch included repositories; if the defaults of this one set luks or count for disks.os, copy those settings to the imported rules")
		case filepath.IsAbs(source):
			im.readExistingRules(source, seen)
		default:
			im.readExistingRules(filepath.Join(dir, source), seen)
		}
	}
}

// override lets an imported rule win over the fleet's more general ones, unless
// that would take a machine's encryption or mirror away.
func (im *importer) override(rule *draft.Rule) {
	sections := map[string][]string{
		"disks": slices.Collect(maps.Keys(rule.Disks)), "nics": slices.Collect(maps.Keys(rule.NICs)), "network": slices.Collect(maps.Keys(rule.Network)),
	}
	for _, other := range im.existingRules {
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
					role := rule.Disks[key]
					role.LUKS = cmp.Or(role.LUKS, yamldoc.Get(theirs, "luks"))
					rule.Disks[key] = role
					if count := yamldoc.Get(theirs, "count"); count != nil && count.Value != "1" {
						im.Problems.Add(problem.Advice, pos, "an imported host has one install disk, so it is not mirrored; to keep the mirror, add count to the imported rule")
					}
				case guard:
					im.Problems.Add(problem.Advice, pos, "a machine is refused if both this rule and an imported rule choose its disk; "+
						"copy luks and count to the imported rule, and give it overrides: [%s]", other.name)
				case other.name != "":
					im.Problems.Add(problem.Advice, pos, "for imported machines, their own %s.%s replaces this one", section, key)
				}
			}
		}
		if clash && !guarded && other.name != "" && im.rules[other.name] == nil {
			rule.Overrides = append(rule.Overrides, other.name)
			im.ExistingRules = append(im.ExistingRules, other.name)
		}
	}
}

var commentLine = regexp.MustCompile(`(?m)^#.*\n`)

// reuseRule finds the same rule from an earlier import, which may be named after another host.
func (im *importer) reuseRule(shared *sharedRule, h *host) bool {
	files, _ := fs.Glob(os.DirFS(im.dir), "rules/"+h.tool+"-*.yaml") // The pattern is valid.
	for _, file := range files {
		name := strings.TrimSuffix(path.Base(file), ".yaml")
		if im.rules[name] != nil {
			continue
		}
		rule := h.namedRule(name)
		rule.Disks = maps.Clone(rule.Disks)
		(&importer{existingRules: im.existingRules}).override(&rule)
		data, _ := yamldoc.ReadFile(filepath.Join(im.dir, file))
		if bytes.Equal(commentLine.ReplaceAll(yamldoc.Text(data), nil), draft.YAML(rule)) {
			shared.rule, shared.existing = h.namedRule(name), data
			return true
		}
	}
	return false
}
