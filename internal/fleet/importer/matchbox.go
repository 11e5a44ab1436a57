package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/draft"
	"example.com/piezo/internal/text/problem"
)

// A group is a Matchbox group, with its selectors sorted into ids and others.
type group struct {
	field
	ids, stages, others []string // key=value
}

func (g group) selectors() []string {
	return slices.Sorted(slices.Values(slices.Concat(g.ids, g.stages, g.others)))
}

func readGroup(doc field) group {
	g := group{field: doc}
	for key, value := range doc.get("selector").entries {
		switch key = strings.ToLower(key); key {
		case "mac":
			g.ids = append(g.ids, key+"="+value.mac())
		case "uuid", "serial":
			g.ids = append(g.ids, key+"="+strings.ToLower(value.text()))
		case "hostname", "domain", "arch":
			g.others = append(g.others, key+"="+value.text())
		default:
			g.stages = append(g.stages, key+"="+value.text())
		}
	}
	slices.Sort(g.ids)
	return g
}

// matchbox imports each machine's groups. Matchbox serves a machine twice: to
// install it, then, by a label such as os=installed, to configure it. piezo
// takes the disk from the first stage and the config from the last.
func (im *importer) matchbox() {
	var order []string
	machines := map[string][]group{}
	staged := false
	for _, doc := range im.groups {
		g := readGroup(doc)
		key := cmp.Or(strings.Join(g.ids, ","), strings.Join(g.selectors(), ","))
		if machines[key] == nil {
			order = append(order, key)
		}
		machines[key], staged = append(machines[key], g), staged || len(g.stages) > 0
	}
	for _, key := range order {
		groups := machines[key]
		slices.SortStableFunc(groups, func(a, b group) int { // Matchbox's precedence
			x, y := a.selectors(), b.selectors()
			return cmp.Or(len(y)-len(x), cmp.Compare(strings.Join(y, ","), strings.Join(x, ",")))
		})
		if len(groups) > 1 && slices.Equal(groups[0].selectors(), groups[1].selectors()) {
			groups[1].fail("this group has the same selectors as %s, so Matchbox's choice is undefined; remove one of them", groups[0].name)
		}
		if key == "" && staged {
			groups[0].warn("this default group is treated as the install stage of the other groups; only its disk and image are imported")
			continue
		}
		im.add(func() *host { return im.matchboxHost(groups, machines[""]) })
	}
}

func (im *importer) matchboxHost(groups, defaults []group) *host {
	g := groups[0]
	profile := im.profile(g)
	h := newHost("matchbox", g.get("profile").text(), g.field)
	for _, id := range []string{"serial", "uuid", "mac"} {
		h.identify(id, g.get("selector", id))
	}
	if len(g.selectors()) == 0 {
		h.matchesAll, im.unlisted = true, true
		h.rule.Match = draft.Match{"vars." + ruleColumn: draft.Map("exists", draft.Word("false"))}
		g.problems.Add(problem.Advice, g.pos, "the default group's rule is for machines that no imported row names; it needs unlisted: allow in fleet.yaml")
	}
	for _, selector := range slices.Concat(g.stages, g.others) {
		g.get("selector").warn("the selector %s is not a hardware ID, and is not imported", selector)
	}

	installer := profile
	if len(g.stages) > 0 {
		for _, earlier := range slices.Concat(groups[1:], defaults) {
			if len(earlier.stages) == 0 {
				installer = im.profile(earlier)
				break
			}
		}
	}
	h.bootArgs(installer)
	for _, other := range groups[1:] {
		other.warn("a group with more selectors takes precedence over this one, so its config and metadata are not imported")
	}

	if id := profile.get("ignition_id"); id.text() != "" {
		im.matchboxTemplate(h, id)
	}
	h.matchboxVars(g)
	g.ignore("id", "name")
	g.warnUnread()
	profile.warnUnread()
	return h
}

func (im *importer) profile(g group) field {
	ref := g.get("profile")
	profile, found := im.profiles[ref.text()]
	if !found {
		ref.fail("the profile %q is not among the files; import Matchbox's whole data folder", ref.text())
		return field{source: g.source}
	}
	profile.ignore("id", "name")
	return profile
}

func (h *host) bootArgs(profile field) {
	disk := &diskMatch{host: h}
	for _, f := range profile.get("boot", "args").list() {
		for _, arg := range strings.Fields(f.text()) {
			switch name, value, _ := strings.Cut(arg, "="); {
			case name == "coreos.inst.install_dev" && strings.Contains(value, "${"):
				f.fail("this disk is an iPXE variable, which piezo cannot resolve; replace it with the disk's name")
			case name == "coreos.inst.install_dev":
				disk = &diskMatch{host: h} // The last one counts.
				name := strings.TrimPrefix(value, "/dev/")
				disk.device(f, "/dev/"+name)
				h.row.Disk = inspect.Disk{Name: name, Path: "/dev/" + name}
			case name == "coreos.inst.image_url" && !strings.Contains(value, "${"):
				h.rule.Install.Image.URL = draft.Quoted(draft.Literal(value))
			case name == "coreos.inst.insecure":
				h.rule.Install.Image.Insecure = true
			case name == "coreos.inst.save_partlabel":
				h.savePartitions(value)
			case name == "coreos.inst.ignition_url" && strings.Contains(value, "/ignition"):
				// This is Matchbox itself, serving the profile's template.
			default:
				f.warn("the boot argument %s is not imported; if the installed system needs it, add it to install.kargs", name)
			}
		}
	}
	if h.rule.Install.Image.URL == "" {
		h.rule.Install.Image.Insecure = false
	}
	if disk.match == nil {
		profile.get("boot", "args").warn(noDiskWarning)
	} else {
		h.setDisk(disk.role())
	}
}

// varName is what a Matchbox variable is called in the fleet.
func varName(key string) string {
	if name := identifier(key); name != ruleColumn && !draft.Reserved(name) {
		return name
	}
	return "matchbox_" + identifier(key)
}

var readsAsFalse = regexp.MustCompile(`(?i)^\s*(false|no|off|0)\s*$`)

// matchboxVars gives templates what Matchbox would: metadata, then selectors.
func (h *host) matchboxVars(g group) {
	seen := map[string]string{}
	for key, value := range g.get("metadata").entries {
		name := varName(key)
		if other, clash := seen[name]; clash {
			value.fail("%q and %q would both become the var %s; rename one", other, key, name)
		}
		seen[name] = key
		if value.node.Tag == "!!str" && slices.Contains(h.reads, key) && readsAsFalse.MatchString(value.node.Value) {
			value.warn("the text %q in %s counts as true in Matchbox's templates and as false in piezo's; check how the template uses it", value.node.Value, value.path)
		}
		if value.markRead(); key == "hostname" && h.row.Identified() && value.is(yaml.ScalarNode) {
			h.setHostname(value)
		}
		if value.is(yaml.ScalarNode) && draft.FitsCell(value.node.Value) {
			h.setVar(name, value.text())
		} else if value.node.Tag != "!!null" {
			put(&h.rule.Vars, name, literal(value.node))
		}
	}
	for key, value := range g.get("selector").entries {
		if key = strings.ToLower(key); slices.Contains(h.reads, key) {
			h.setVar(varName(key), cmp.Or(h.row.Cells[key], value.peek()))
		}
	}
	if h.row.Cells["hostname"] == "" && g.get("selector").has("hostname") {
		h.setHostname(g.get("selector", "hostname"))
	}
}

// literal copies data so that nothing in it reads as a template action.
func literal(n *yaml.Node) *yaml.Node {
	switch {
	case n.Kind != yaml.ScalarNode:
		out := &yaml.Node{Kind: n.Kind}
		for _, child := range n.Content {
			out.Content = append(out.Content, literal(child))
		}
		return out
	case n.Tag == "!!bool":
		return draft.Word(strings.ToLower(n.Value))
	}
	return draft.Text(draft.Literal(n.Value))
}
