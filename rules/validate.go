package rules

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules/internal/inventory"
	"example.com/piezo/rules/internal/match"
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
		if !linkName.MatchString(key) {
			d.Fail(link.node, "%s is not a valid interface name; use at most 15 letters, digits, dots, dashes and underscores", scalar.Quote(key))
		}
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
		if known, ok := bondOptions[key]; !ok {
			d.Fail(option.node, "unknown bond option %q; %s", key, problem.Suggest(key, sortedKeys(bondOptions)))
		} else if _, err := known.parse(string(option.val)); option.ok && err != nil {
			d.Fail(option.node, "the bond option %s: %v", key, err)
		}
	}
	if i.DHCP != nil && i.IPv4 != nil {
		d.Fail(i.DHCP.node, "dhcp is short for ipv4; give one of them")
	}
}

// checkVarUses warns of a match on a var that is never defined where matching happens.
func (l *loader) checkVarUses() {
	known := map[string]bool{}
	for key := range l.own.defaults.Vars {
		known["vars."+nodes.FoldKey(key)] = true
	}
	if l.inventory != nil {
		for _, column := range l.inventory.Columns {
			known["vars."+column] = inventory.IsVar(column)
		}
	}
	var uses []match.Use
	for _, rule := range l.rules {
		uses = append(uses, rule.spec.Match.Uses...)
	}
	for _, use := range uses {
		if !strings.HasPrefix(use.Name, "vars.") {
			continue
		}
		top := strings.Join(strings.SplitN(use.Name, ".", 3)[:2], ".")
		if !known[top] && !known[use.Name] {
			l.Problems.Add(problem.Advice, use.Pos, "%s is neither in the defaults nor a var column of machines.csv, so it is always absent; %s",
				use.Name, problem.Suggest(top, slices.DeleteFunc(sortedKeys(known), func(k string) bool { return !known[k] })))
		}
	}
}
