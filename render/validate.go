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
	"example.com/piezo/render/internal/butane"
	"example.com/piezo/render/internal/ignition"
	"example.com/piezo/render/internal/yamlpath"
	"example.com/piezo/rules"
)

// validate runs only the Ignition checks that a merge can break: those that compare
// entries, or look at an entry made from several inputs. Each input has already
// passed the other checks, and running them again would be slow.
func (j *job) validate(c types.Config, fragments []*fragment) {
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
	definitions := map[string]int{}
	for _, f := range fragments {
		for _, u := range f.config.Systemd.Units {
			definitions[u.Name]++
		}
	}
	for i, u := range c.Systemd.Units {
		if definitions[u.Name] > 1 {
			r.Merge(u.Validate(at.Append("systemd", "units", i)))
		}
	}
	for _, e := range r.Entries {
		j.mergedProblem(c, fragments, e)
	}
}

func (j *job) mergedProblem(c types.Config, fragments []*fragment, e report.Entry) {
	name := entryName(c, e.Context.Path)
	f := fragmentWith(fragments, name)
	kind, message := problem.Invalid, ignition.Describe(e)
	if !e.Kind.IsFatal() && f.kind != templateKind {
		kind = problem.Advice
	}
	if f.containsSecret() && slices.Contains(e.Context.Path, any("contents")) {
		message = butane.SecretMessage
	}
	var others []string
	for _, other := range fragments {
		for item := range other.entries() {
			if other != f && other.kind != generatedKind && item.name != "" && (item.name == name || item.path == name || strings.HasPrefix(name, item.name+"/") && item.kind == "link") {
				others = append(others, other.find(item.name).String())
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
	s := c.Storage
	lists := map[any]any{"files": s.Files, "directories": s.Directories, "links": s.Links,
		"disks": s.Disks, "filesystems": s.Filesystems, "units": c.Systemd.Units}
	if len(path) >= 3 && lists[path[1]] != nil {
		if i, ok := path[2].(int); ok {
			return keyOf(reflect.ValueOf(lists[path[1]]).Index(i))
		}
	}
	return "a setting"
}

// checkReplace refuses ignition.config.replace where it would discard other inputs.
func (j *job) checkReplace(d *rules.Decision, fragments []*fragment) {
	for _, f := range fragments {
		if util.NilOrEmpty(f.config.Ignition.Config.Replace.Source) {
			continue
		}
		kind := problem.Invalid
		if len(fragments) == 2 && d.Hostname == "" && len(d.Labels) == 0 {
			kind = problem.Advice // only the receipt is lost
		}
		j.problems.Add(kind, f.pos(yamlpath.Descend(f.root, "ignition", "config", "replace")),
			"ignition.config.replace discards the rest of the machine's config at first boot; use merge")
	}
}

// checkProfiles refuses NetworkManager profiles in the config when the rules set network.
// CoreOS discards the installer's keyfiles if the installed system has any profile.
func (j *job) checkProfiles(d *rules.Decision, fragments []*fragment) {
	if len(d.Network) == 0 {
		return
	}
	for _, f := range fragments {
		for e := range f.entries() {
			folder, name := path.Split(e.path)
			if folder == profileFolder || folder == "/etc/sysconfig/network-scripts/" && strings.HasPrefix(name, "ifcfg-") {
				j.fail(f.find(e.name), "%s is a second source of NetworkManager profiles, so CoreOS would discard the profiles from the network setting at %s; define all profiles in one place",
					e.path, d.Network[0].Pos)
			}
		}
	}
}
