package render

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

type machineConfigSpec struct {
	Config          json.RawMessage `json:"config"`
	KernelArguments []string        `json:"kernelArguments"`
	FIPS            bool            `json:"fips"`
	KernelType      string          `json:"kernelType"`
	Extensions      []string        `json:"extensions"`
	OSImageURL      string          `json:"osImageURL"`
	ExtensionsImage string          `json:"baseOSExtensionsContainerImage"`
}

var machineConfigKeys = []string{"config", "kernelArguments", "fips", "kernelType", "extensions", "osImageURL", "baseOSExtensionsContainerImage"}

// perMachine returns the kernel arguments, and refuses what only a whole pool can have.
func (s machineConfigSpec) perMachine(at func(key string) *yaml.Node) (kargs []string, problems problem.List) {
	refuse := func(set bool, key, why string) {
		if set {
			problems.Add(problem.Invalid, yamldoc.Pos("", at(key)), "%s cannot be set for one machine: %s", key, why)
		}
	}
	const byPool = "the Machine Config Operator installs it from the pool's config; give these machines a pool of their own"
	refuse(s.FIPS, "fips", "it is fixed for the whole cluster at its installation; set it in install-config.yaml")
	refuse(s.KernelType != "" && s.KernelType != "default", "kernelType", byPool)
	refuse(len(s.Extensions) > 0, "extensions", byPool)
	refuse(s.OSImageURL != "", "osImageURL", byPool)
	refuse(s.ExtensionsImage != "", "baseOSExtensionsContainerImage", byPool)
	for _, entry := range s.KernelArguments {
		if strings.ContainsFunc(entry, unfitForKarg) {
			problems.Add(problem.Invalid, yamldoc.Pos("", at("kernelArguments")),
				"the kernel argument %q holds a quote or a control character, which the installer cannot write; remove it", entry)
		}
		// The operator too reads an entry with spaces as several.
		kargs = append(kargs, strings.Fields(entry)...)
	}
	return kargs, problems
}

func unfitForKarg(r rune) bool { return r == '"' || r == '\'' || unicode.IsControl(r) }

func (l *literal) fail(n *yaml.Node, format string, args ...any) {
	l.problems.Add(problem.Invalid, yamldoc.Pos("", n), format, args...)
}

// readManifests reads each MachineConfig of a file. A pool may also be a bare Ignition config.
func (l *literal) readManifests(data []byte, role string) {
	var docs []*yaml.Node
	if docs, l.problems = yamldoc.Parse("", data); len(docs) == 0 && len(l.problems) == 0 {
		l.problems.Add(problem.Invalid, problem.Pos{}, "the file is empty; it should hold a MachineConfig")
	}
	for _, doc := range docs {
		if items := yamldoc.Get(doc, "items"); items != nil && items.Kind == yaml.SequenceNode {
			for _, item := range items.Content {
				l.readManifest(item, role)
			}
			continue
		}
		l.readManifest(doc, role)
	}
}

func (l *literal) readManifest(doc *yaml.Node, role string) {
	kind, spec := yamldoc.Get(doc, "kind"), yamldoc.Get(doc, "spec")
	switch {
	case role == poolRole && yamldoc.Get(doc, "ignition") != nil:
		l.readPool(doc)
	case yamldoc.Get(doc, "variant") != nil:
		l.fail(doc, "this is Butane, not a MachineConfig; list it under templates")
	case kind == nil || kind.Value != "MachineConfig":
		l.fail(descend(doc, "kind"), "this is not a MachineConfig; only kind: MachineConfig belongs here")
	case spec == nil || spec.Kind != yaml.MappingNode:
		l.fail(doc, "the MachineConfig has no spec; add one")
	case role == poolRole:
		l.readPool(descend(spec, "config"))
	default:
		l.readSpec(spec)
	}
}

func (l *literal) readSpec(n *yaml.Node) {
	for i := 0; i < len(n.Content); i += 2 {
		if key := n.Content[i]; !slices.Contains(machineConfigKeys, key.Value) {
			l.fail(key, "unknown key %q in a MachineConfig's spec; %s", key.Value, problem.Suggest(key.Value, machineConfigKeys))
		}
	}
	var spec machineConfigSpec
	if !l.decodeJSON(n, &spec) {
		return
	}
	f := fragment{root: descend(n, "config")}
	var problems, more problem.List
	f.kargs, problems = spec.perMachine(func(key string) *yaml.Node { return descend(n, key) })
	if len(f.root.Content) > 0 && f.root != n {
		f.config, more = parseIgnition(spec.Config, f.root)
	}
	if l.problems = slices.Concat(l.problems, problems, more); !more.Fatal() {
		l.fragments = append(l.fragments, f)
	}
}

// decodeJSON reads YAML as Kubernetes does, by way of JSON.
func (l *literal) decodeJSON(n *yaml.Node, to any) bool {
	var generic any
	err := n.Decode(&generic)
	if err == nil {
		err = convert(generic, to)
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		l.fail(n, "%s cannot be a %s; check its type", e.Field, e.Value)
	} else if err != nil {
		l.fail(n, "the MachineConfig cannot be read: %v", err)
	}
	return err == nil
}

// readPool does not validate: only names matter, and the rest is best stripped.
func (l *literal) readPool(n *yaml.Node) {
	f := fragment{root: n, role: poolRole, owns: map[claim]string{}}
	if !l.decodeJSON(n, &f.config) {
		return
	}
	for c := range f.claims() {
		f.owns[samePlace(c)] = c.name
	}
	if left := firstContents(n); left != nil {
		l.problems.Add(problem.Advice, yamldoc.Pos("", left),
			"the pool file still has its contents, and a rendered config holds the pull secret; strip them with piezo import")
	}
	l.fragments = append(l.fragments, f)
}

func firstContents(config *yaml.Node) *yaml.Node {
	for at, n := range scalars(config) {
		switch {
		case at.isKey, n.Value == "", strings.HasPrefix(at.path, "ignition."):
		case at.key == "source" && !strings.HasSuffix(n.Value, ","), at.key == "contents" && n.Tag == "!!str", at.key == "passwordHash":
			return n
		}
	}
	return nil
}
