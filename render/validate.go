package render

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	vpath "github.com/coreos/vcontext/path"
	"github.com/coreos/vcontext/report"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// validate runs those of Ignition's checks that merging can newly fail: the ones
// that look at several entries, or at an entry made from several. Each input
// has passed the others, which would cost more than the rest of the rendering.
func (j *job) validate(c types.Config, parts []*fragment) {
	at := vpath.New("json")
	r := c.Validate(at)
	r.Merge(c.Storage.Validate(at.Append("storage")))
	r.Merge(c.Ignition.Proxy.Validate(at.Append("ignition", "proxy")))
	for i, d := range c.Storage.Disks {
		r.Merge(d.Validate(at.Append("storage", "disks", i)))
	}
	if slices.ContainsFunc(c.Systemd.Units, func(u types.Unit) bool { return strings.Contains(u.Name, "@") }) {
		r.Merge(c.Systemd.Validate(at.Append("systemd")))
	}
	givers := map[string]int{}
	for _, f := range parts {
		for _, u := range f.config.Systemd.Units {
			givers[u.Name]++
		}
	}
	for i, u := range c.Systemd.Units {
		if givers[u.Name] > 1 {
			r.Merge(u.Validate(at.Append("systemd", "units", i)))
		}
	}
	for _, e := range r.Entries {
		j.mergedProblem(c, parts, e)
	}
}

func (j *job) mergedProblem(c types.Config, parts []*fragment, e report.Entry) {
	name := entryName(c, e.Context.Path)
	f := owner(parts, name)
	kind, message := problem.Invalid, describe(e)
	if !e.Kind.IsFatal() && f.role != templateRole {
		kind = problem.Advice
	}
	if f.holdsSecret() && slices.Contains(e.Context.Path, any("contents")) {
		message = secretMessage
	}
	var others []string
	for _, other := range parts {
		for cl := range other.claims() {
			if other != f && other.role != ownRole && cl.name != "" && (cl.name == name || cl.path == name || strings.HasPrefix(name, cl.name+"/") && cl.kind == "link") {
				others = append(others, other.find(cl.name).String())
			}
		}
	}
	if len(others) > 0 {
		message += "; see also " + strings.Join(slices.Compact(others), ", ")
	}
	j.problems.Add(kind, f.find(name), "%s is not valid in the merged config: %s", name, message)
}

// entryName is the key of the list entry that a report's path leads into.
func entryName(c types.Config, path []any) string {
	if len(path) < 3 {
		return "a setting"
	}
	s := c.Storage
	lists := map[any]any{"files": s.Files, "directories": s.Directories, "links": s.Links,
		"disks": s.Disks, "filesystems": s.Filesystems, "units": c.Systemd.Units}
	if i, ok := path[2].(int); ok && lists[path[1]] != nil {
		return keyOf(reflect.ValueOf(lists[path[1]]).Index(i))
	}
	return "a setting"
}

// checkReplace refuses to lose the rest of the config to ignition.config.replace.
func (j *job) checkReplace(d *rules.Decision, parts []*fragment) {
	for _, f := range parts {
		if util.NilOrEmpty(f.config.Ignition.Config.Replace.Source) {
			continue
		}
		kind := problem.Invalid
		if len(parts) == 2 && d.Hostname == "" && len(d.Labels) == 0 {
			kind = problem.Advice // only the receipt is lost
		}
		j.problems.Add(kind, f.pos(descend(f.root, "ignition", "config", "replace")),
			"ignition.config.replace discards the rest of the machine's config at first boot; use merge")
	}
}

// checkProfiles keeps network's keyfiles the only ones: CoreOS discards all of
// them if the installed system has a single profile of its own.
func (j *job) checkProfiles(d *rules.Decision, parts []*fragment) {
	if len(d.Network) == 0 {
		return
	}
	for _, f := range parts {
		for c := range f.claims() {
			folder, name := path.Split(c.path)
			if folder == "/etc/NetworkManager/system-connections/" || folder == "/etc/sysconfig/network-scripts/" && strings.HasPrefix(name, "ifcfg-") {
				j.fail(f.find(c.name), "%s is a second source of NetworkManager profiles, and CoreOS would discard those from network at %s; keep all profiles in one of the two",
					c.path, d.Network[0].Pos)
			}
		}
	}
}
