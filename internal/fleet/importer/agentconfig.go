package importer

// agentHost converts a host of agent-config.yaml, for OpenShift's agent-based installer.
func (im *importer) agentHost(entry field) *host {
	h := newHost("agent", entry.get("hostname").peek(), entry)
	h.setHostname(entry.get("hostname"))
	macs := h.namedPorts(entry.get("interfaces"))
	im.takeBMCFromInstallConfig(h)
	h.setVar("role", entry.get("role").text())
	h.rootDeviceHints(entry.get("rootDeviceHints"), "GB")
	h.nmstate(entry.get("networkConfig"), macs)
	im.joinNMStateConfig(h)
	entry.warnUnread()
	return h
}

// namedPorts identifies the host by a list of name and macAddress, and returns the MACs by name.
func (h *host) namedPorts(list field) map[string]string {
	macs := map[string]string{}
	for _, port := range list.list() {
		macs[port.get("name").text()] = port.get("macAddress").mac()
		h.identify("mac", port.get("macAddress"))
	}
	return macs
}
