package importer

// agentHost converts a host of OpenShift's agent-based installer.
func agentHost(entry field) *host {
	h := newHost("agent", entry.get("hostname").peek(), entry)
	h.setHostname(entry.get("hostname"))

	macs := map[string]string{}
	for _, iface := range entry.get("interfaces").list() {
		macs[iface.get("name").text()] = iface.get("macAddress").mac()
		h.identify("mac", iface.get("macAddress"))
	}
	h.setVar("role", entry.get("role").text())
	h.rootDeviceHints(entry.get("rootDeviceHints"), "GB")
	h.nmstate(entry.get("networkConfig"), macs)
	entry.warnUnread()
	return h
}
