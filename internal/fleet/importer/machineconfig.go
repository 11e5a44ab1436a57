package importer

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/fleet/draft"
)

// poolPaths lists the fields that piezo needs to check a config against a pool. All else is left out, so a field
// that a later release adds cannot leak a secret.
var poolPaths = strings.Fields(`apiVersion kind metadata.name metadata.labels
	spec.kernelArguments spec.fips spec.kernelType spec.extensions
	spec.config.ignition.version spec.config.passwd.users.name spec.config.passwd.groups.name
	spec.config.storage.files.path spec.config.storage.directories.path
	spec.config.storage.links.path spec.config.storage.links.target
	spec.config.storage.disks spec.config.storage.raid spec.config.storage.filesystems
	spec.config.storage.luks.name spec.config.storage.luks.device spec.config.storage.luks.label
	spec.config.storage.luks.uuid spec.config.storage.luks.wipeVolume
	spec.config.systemd.units.name spec.config.systemd.units.dropins.name`)

// stripPool reduces a rendered MachineConfig to the names of what it owns.
func stripPool(doc field) []byte {
	if doc.get("spec", "config").empty() {
		doc.fail("this MachineConfig has no spec.config; import the pool's rendered MachineConfig")
		return nil
	}
	if name := doc.get("metadata", "name"); !strings.HasPrefix(name.peek(), "rendered-") {
		name.warn("this is not a pool's rendered config; to apply it to machines, list the original file under machine_configs")
	}
	return append([]byte("# The files, units and users that this pool manages, without their contents. Set a rule's pool to this file.\n"), draft.YAML(strip(doc.node, ""))...)
}

// strip copies what poolPaths lists, without comments.
func strip(n *yaml.Node, path string) *yaml.Node {
	out := &yaml.Node{Kind: n.Kind}
	switch n.Kind {
	case yaml.SequenceNode:
		for _, item := range n.Content {
			out.Content = append(out.Content, strip(item, path))
		}
	case yaml.MappingNode:
		for i := 0; i < len(n.Content); i += 2 {
			key, value := n.Content[i].Value, n.Content[i+1]
			below := path + key + "."
			if slices.ContainsFunc(poolPaths, func(keep string) bool {
				return strings.HasPrefix(below, keep+".") || value.Kind != yaml.ScalarNode && strings.HasPrefix(keep, below)
			}) {
				out.Content = append(out.Content, draft.Text(key), strip(value, below))
			}
		}
	default:
		if n.Tag == "!!str" {
			return draft.Text(n.Value)
		}
		out.Value, out.Tag = n.Value, n.Tag
	}
	return out
}
