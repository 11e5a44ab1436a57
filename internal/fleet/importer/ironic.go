package importer

import (
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/fleet/draft"
)

// ironicState lists the keys that hold a node's run-time state and not its settings.
var ironicState = strings.Fields(`uuid links ports portgroups states volume created_at updated_at
	power_state target_power_state provision_state provisioning_state target_provision_state provision_updated_at
	last_error reservation conductor driver_internal_info inspection_started_at inspection_finished_at
	clean_step deploy_step service_step instance_uuid allocation_uuid chassis_uuid`)

// ironicNode converts one node. Its uuid is Ironic's own, not the machine's.
func (im *importer) ironicNode(node field) *host {
	name, properties := node.get("name"), node.get("properties")
	h := newHost("ironic", name.or(node.get("uuid")).peek(), node)
	for _, key := range []string{"protected", "retired", "maintenance"} {
		if node.get(key).boolean() {
			node.warn("%q is marked %s, and Ironic would not install it, so it is not added to machines.csv", h.name, key)
			return nil
		}
	}
	h.setHostname(name)

	ports := im.ports[node.get("uuid").peek()]
	if inline := node.get("ports").or(node.get("nics")); inline.is(yaml.SequenceNode) {
		// From the API, a node's ports are only links.
		ports = append(slices.DeleteFunc(inline.list(), func(port field) bool { return port.has("href") }), ports...)
	}
	for _, port := range ports {
		h.identify("mac", port.get("address").or(port.get("mac")))
		port.ignore("uuid", "node_uuid", "links", "created_at", "updated_at", "pxe_enabled", "is_smartnic", "internal_info")
	}
	if !h.row.Identified() {
		h.identify("serial", node.get("extra", "system_vendor", "serial_number"))
	}

	if hints := node.get("instance_info", "root_device").or(properties.get("root_device")); hints.empty() {
		h.setDisk(draft.Role{Match: draft.Match{"size": draft.Quote(">= 4GiB")}, Pick: "smallest"})
	} else {
		h.setDisk(ironicHints(hints, h).role())
	}
	for _, hints := range properties.get("skip_block_devices").list() {
		if match := ironicHints(hints, nil).match; match != nil {
			h.rule.Protect = append(h.rule.Protect, match)
		}
	}

	properties.ignore("root_device")
	node.ignore(ironicState...)
	node.ignoreDefault("console_enabled", "false")
	node.warnUnread()
	return h
}

// standaloneHints converts a file that holds nothing but root device hints.
func standaloneHints(doc field) *host {
	h := newHost("ironic", strings.TrimSuffix(filepath.Base(doc.name), filepath.Ext(doc.name)), doc)
	h.matchesAll = true
	hints := doc
	if doc.has("root_device") {
		hints = doc.get("root_device")
	}
	h.setDisk(ironicHints(hints, nil).role())
	doc.warnUnread()
	doc.warn("these hints do not belong to a machine, so their rule applies to every machine; add a match to the rule to limit it")
	return h
}

func isHints(doc field) bool {
	for key := range doc.entries {
		if hintFacts[key] != "" && (key != "name" || strings.Contains(doc.get(key).node.Value, "/dev/") || len(doc.node.Content) == 2) ||
			key == "size" || key == "rotational" || key == "root_device" {
			return true
		}
	}
	return false
}
