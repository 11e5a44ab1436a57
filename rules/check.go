package rules

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
)

// The faults here span several keys and hold for every machine, so they are found on loading.

var (
	roleName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)
	labelKey = regexp.MustCompile(`^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$`)
	linkName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,14}$`)
)

func (s *settings) check(r *reader) {
	for key, role := range s.Disks {
		r.checkRoleName(key, role.node)
		switch {
		case key != OS && keyName(key) == OS:
			r.fail(role.node, "the role that CoreOS goes to is spelt %q, not %q", OS, key)
		case key != OS && role.LUKS != nil:
			r.fail(role.LUKS.node, "luks is for the role os; encrypt %s in a template", key)
		}
	}
	for key, role := range s.NICs {
		r.checkRoleName(key, role.node)
	}
	for key, label := range s.Labels {
		if !labelKey.MatchString(key) {
			r.fail(label.node, "%s is no Kubernetes label; write name or example.com/name", quote(key))
		}
	}
	for key, link := range s.Network {
		if !linkName.MatchString(key) {
			r.fail(link.node, "%s is no interface name; use at most 15 letters, digits, dots, dashes and underscores", quote(key))
		}
	}
}

func (r *reader) checkRoleName(key string, n *yaml.Node) {
	if !roleName.MatchString(key) {
		r.fail(n, "%s is no name for a role; use letters, digits and underscores", quote(key))
	}
}

func (i *imageSpec) check(r *reader) {
	if i.node.Kind == yaml.MappingNode && (i.URL == nil) == (i.File == nil) || isNull(i.node) {
		r.fail(i.node, "an image needs either url or file")
	}
}

func (i *interfaceSpec) check(r *reader) {
	for key, option := range i.Options {
		if !slices.Contains(bondOptions, key) {
			r.fail(option.node, "unknown bond option %q; %s", key, problem.Suggest(key, bondOptions))
		}
	}
	if i.DHCP != nil && i.IPv4 != nil {
		r.fail(i.DHCP.node, "dhcp is short for ipv4; give one of them")
	}
}

// checkVarUses warns of a match on a var that it can never see.
func (l *loader) checkVarUses() {
	known := map[string]bool{}
	for key := range l.own.defaults.Vars {
		known["vars."+keyName(key)] = true
	}
	if l.machines != nil && l.machines.table != nil {
		for _, column := range l.machines.table.Columns {
			known["vars."+column] = isVarColumn(column)
		}
	}
	var uses []varUse
	for _, rule := range l.rules {
		uses = append(uses, rule.spec.Match.vars...)
	}
	for _, use := range uses {
		top := strings.Join(strings.SplitN(use.name, ".", 3)[:2], ".")
		if !known[top] && !known[use.name] {
			l.Problems.Add(problem.Advice, use.pos, "%s is neither in the defaults nor a var column of machines.csv, so it is always absent; %s",
				use.name, problem.Suggest(top, slices.DeleteFunc(sortedKeys(known), func(k string) bool { return !known[k] })))
		}
	}
}
