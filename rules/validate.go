package rules

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/bondopt"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules/internal/inventory"
	"example.com/piezo/rules/internal/nodes"
	"example.com/piezo/rules/internal/scalar"
)

// These checks involve several keys but no machine, so they run when the fleet is loaded.

var (
	roleName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)
	labelKey = regexp.MustCompile(`^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$`)
	linkName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,14}$`)
)

func (s *settings) validate(d *decoder) {
	for _, key := range []string{"protect", "require", "save_partitions"} {
		if v := s.Vars[key]; v != nil && v.node != nil && v.node.Kind != yaml.ScalarNode {
			d.Warn(v.node, "%s is indented under vars, so it is only a variable and guards nothing; move it out of vars, or rename it", key)
		}
	}
	for key, role := range s.Disks {
		d.checkRoleName(key, role.node)
		switch {
		case key != OS && nodes.FoldKey(key) == OS:
			d.Fail(role.node, "the role that CoreOS is installed to must be spelt %q, not %q", OS, key)
		case key != OS && role.LUKS != nil:
			d.Fail(role.LUKS.node, "luks is only for the role os; encrypt %s in a template", key)
		}
	}
	for key, role := range s.NICs {
		d.checkRoleName(key, role.node)
	}
	for key, label := range s.Labels {
		if !labelKey.MatchString(key) {
			d.Fail(label.node, "%s is not a valid Kubernetes label; write name or example.com/name", scalar.Quote(key))
		}
	}
	for key, link := range s.Network {
		// The key is the interface's name, and may contain actions like any value.
		d.decode(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key, Line: link.node.Line, Column: link.node.Column}, &link.name)
	}
}

func (d *decoder) checkRoleName(key string, n *yaml.Node) {
	if !roleName.MatchString(key) {
		d.Fail(n, "%s is not a valid role name; use letters, digits and underscores", scalar.Quote(key))
	}
}

func (i *imageSpec) validate(d *decoder) {
	if i.node.Kind == yaml.MappingNode && (i.URL == nil) == (i.File == nil) || yamldoc.IsNull(i.node) {
		d.Fail(i.node, "an image needs either url or file")
	}
}

func (i *interfaceSpec) validate(d *decoder) {
	for key, option := range i.Options {
		if known, ok := bondopt.Options[key]; !ok {
			d.Fail(option.node, "unknown bond option %q; %s", key, problem.Suggest(key, sortedKeys(bondopt.Options)))
		} else if _, err := known.Parse(string(option.val)); option.ok && err != nil {
			d.Fail(option.node, "the bond option %s: %v", key, err)
		}
	}
	if i.DHCP != nil && i.IPv4 != nil {
		d.Fail(i.DHCP.node, "dhcp is short for ipv4; give one of them")
	}
}

// checkVarUses warns of a var that a match or a guard reads, but that is never set. A
// misspelt name would otherwise go unnoticed under "not", "exists" or "default".
func (l *loader) checkVarUses() {
	known := map[string]bool{}
	learn := func(from *layer) {
		for key := range from.Vars {
			known["vars."+nodes.FoldKey(key)] = true
		}
	}
	check := func(name string, pos problem.Pos, where string) {
		if top := strings.Join(strings.SplitN(name+".", ".", 3)[:2], "."); strings.HasPrefix(name, "vars.") && !known[top] && !known[name] {
			l.Problems.Add(problem.Advice, pos, "%s is neither in %s nor a var column of machines.csv, so it is always absent; %s",
				name, where, problem.Suggest(top, sortedKeys(known)))
		}
	}
	learn(l.own.defaults)
	columns, _ := l.Columns()
	for _, column := range columns {
		if inventory.IsVar(column) {
			known["vars."+column] = true
		}
	}
	for _, rule := range l.rules {
		for _, use := range rule.spec.Match.Uses {
			check(use.Name, use.Pos, "the defaults")
		}
	}

	// Unlike a match, a guard sees the vars of every layer.
	layers := slices.Concat(l.defaults, l.rules)
	for _, one := range layers {
		learn(one)
	}
	for _, one := range layers {
		for _, use := range one.Require.Uses {
			check(use.Name, use.Pos, "any vars")
		}
		for _, t := range one.guardTemplates() {
			for _, name := range t.parsed.Uses().Vars {
				check("vars."+nodes.FoldKey(name), t.pos, "any vars")
			}
		}
	}
}

// guardTemplates returns the template actions in the settings that decide which data may be erased.
func (s *settings) guardTemplates() []*template {
	var all []*template
	for _, m := range s.Protect {
		all = slices.AppendSeq(all, maps.Values(m.templates))
	}
	for _, role := range s.Disks {
		if all = slices.AppendSeq(all, maps.Values(role.Match.templates)); role.Erase != nil {
			all = append(all, role.Erase.template)
		}
	}
	for _, v := range s.Install.SavePartitions {
		all = append(all, v.template)
	}
	return slices.DeleteFunc(all, func(t *template) bool { return t == nil })
}
