package importer

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/piezo/internal/text/ident"
)

// installConfigHost converts a host of install-config.yaml, which OpenShift's
// installer turns into a BareMetalHost.
func (im *importer) installConfigHost(entry field) *host {
	if entry.read[entry.node] { // It was joined with a host of agent-config.yaml.
		return nil
	}
	h := newHost("openshift", entry.get("name").peek(), entry)
	h.setHostname(entry.get("name"))
	h.identify("mac", entry.get("bootMACAddress"))
	h.bmcSection(entry.get("bmc"))
	h.setVar("role", entry.get("role").text())
	h.rootDeviceHints(entry.get("rootDeviceHints"), "GiB")
	h.bootMode(entry.get("bootMode"))
	entry.ignoreDefault("hardwareProfile", "default")

	state := entry.get("networkConfig")
	if state.is(yaml.ScalarNode) && !state.empty() { // Older releases take it as a block of text.
		state = im.parseEmbedded(state, []byte(state.node.Value))
	}
	h.nmstate(state, nil)
	im.joinNMStateConfig(h)
	state.warnUnread()
	entry.warnUnread()
	return h
}

// takeBMCFromInstallConfig handles a machine that both files list. As in the
// agent-based installer, agent-config.yaml decides how it is installed.
func (im *importer) takeBMCFromInstallConfig(h *host) {
	keys := h.macKeys()
	for _, entry := range im.installConfigHosts {
		if mac := entry.get("bootMACAddress"); slices.Contains(keys, ident.MACKey(mac.peek())) || mac.empty() && h.name != "" && strings.EqualFold(entry.get("name").peek(), h.name) {
			h.bmcSection(entry.get("bmc"))
			entry.warn("agent-config.yaml also lists this host, so only its BMC address is imported from here")
		}
	}
}
