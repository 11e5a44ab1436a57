package render

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render/internal/ignition"
	"example.com/piezo/render/internal/yamlpath"
)

var machineConfigKeys = []string{"config", "kernelArguments", "fips", "kernelType", "extensions", "osImageURL", "baseOSExtensionsContainerImage"}

func (s *staticInput) fail(n *yaml.Node, format string, args ...any) {
	s.problems.Add(problem.Invalid, yamldoc.Pos("", n), format, args...)
}

// readManifests reads each MachineConfig of a file. A pool may also be a bare Ignition config.
func (s *staticInput) readManifests(data []byte, kind string) {
	var docs []*yaml.Node
	if docs, s.problems = yamldoc.Parse("", data); len(docs) == 0 && len(s.problems) == 0 {
		s.problems.Add(problem.Invalid, problem.Pos{}, "the file is empty; it must contain a MachineConfig")
	}
	for _, doc := range docs {
		manifests := []*yaml.Node{doc}
		if items := yamldoc.Get(doc, "items"); items != nil && items.Kind == yaml.SequenceNode {
			manifests = items.Content
		}
		for _, manifest := range manifests {
			s.readManifest(manifest, kind)
		}
	}
}

func (s *staticInput) readManifest(doc *yaml.Node, kind string) {
	manifestKind, spec := yamldoc.Get(doc, "kind"), yamldoc.Get(doc, "spec")
	switch {
	case kind == poolKind && yamldoc.Get(doc, "ignition") != nil:
		s.readPool(doc)
	case yamldoc.Get(doc, "variant") != nil:
		s.fail(doc, "this is Butane, not a MachineConfig; list it under templates")
	case manifestKind == nil || manifestKind.Value != "MachineConfig":
		s.fail(yamlpath.Descend(doc, "kind"), "this is not a MachineConfig; only kind: MachineConfig belongs here")
	case spec == nil || spec.Kind != yaml.MappingNode:
		s.fail(doc, "the MachineConfig has no spec; add one")
	case kind == poolKind:
		s.readPool(yamlpath.Descend(spec, "config"))
	default:
		s.readSpec(spec)
	}
}

func (s *staticInput) readSpec(n *yaml.Node) {
	for i := 0; i < len(n.Content); i += 2 {
		if key := n.Content[i]; !slices.Contains(machineConfigKeys, key.Value) {
			s.fail(key, "unknown key %q in a MachineConfig's spec; %s", key.Value, problem.Suggest(key.Value, machineConfigKeys))
		}
	}
	var spec ignition.MachineConfigSpec
	if !s.decodeJSON(n, &spec) {
		return
	}
	f := fragment{root: yamlpath.Descend(n, "config")}
	var problems, more problem.List
	f.kargs, problems = spec.Kargs(func(key string) *yaml.Node { return yamlpath.Descend(n, key) })
	if len(f.root.Content) > 0 && f.root != n {
		f.config, more = ignition.Parse(spec.Config, f.root)
	}
	if s.problems = slices.Concat(s.problems, problems, more); !more.Fatal() {
		s.fragments = append(s.fragments, f)
	}
}

// decodeJSON reads YAML as Kubernetes does, by converting it to JSON.
func (s *staticInput) decodeJSON(n *yaml.Node, to any) bool {
	var generic any
	err := n.Decode(&generic)
	if err == nil {
		err = ignition.Convert(generic, to)
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		s.fail(n, "%s cannot be a %s; check its type", e.Field, e.Value)
	} else if err != nil {
		s.fail(n, "the MachineConfig cannot be read: %v", err)
	}
	return err == nil
}

// readPool does not validate: only the names matter, and the contents should have been removed.
func (s *staticInput) readPool(n *yaml.Node) {
	f := fragment{root: n, kind: poolKind, poolEntries: map[entry]string{}}
	if !s.decodeJSON(n, &f.config) {
		return
	}
	for e := range f.entries() {
		f.poolEntries[canonical(e)] = e.name
	}
	if left := firstContents(n); left != nil {
		s.problems.Add(problem.Advice, yamldoc.Pos("", left),
			"the pool file still includes file contents, which may contain the cluster's pull secret; remove them with piezo import")
	}
	s.fragments = append(s.fragments, f)
}

func firstContents(config *yaml.Node) *yaml.Node {
	for at, n := range yamlpath.Scalars(config) {
		switch {
		case at.IsKey, n.Value == "", strings.HasPrefix(at.Path, "ignition."):
		case at.Key == "source" && !strings.HasSuffix(n.Value, ","), at.Key == "contents" && n.Tag == "!!str", at.Key == "passwordHash":
			return n
		}
	}
	return nil
}
