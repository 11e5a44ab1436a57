package importer

import (
	"slices"

	"example.com/piezo/internal/text/ident"
)

// An nmstateConfig is the network of one machine for the assisted installer.
type nmstateConfig struct {
	field
	hostName, namespace string
	macKeys             []string
	joined              bool // another document describes its machine
}

func newNMStateConfig(doc field) *nmstateConfig {
	meta := doc.get("metadata")
	c := &nmstateConfig{field: doc, namespace: meta.get("namespace").peek()}
	c.hostName = meta.get("labels", "agent-install.openshift.io/bmh").or(meta.get("name")).peek()
	for _, mac := range c.macs() {
		c.macKeys = append(c.macKeys, ident.MACKey(mac.peek()))
	}
	return c
}

// macs returns the MACs of spec.interfaces or, without any, those of the ethernet interfaces.
func (c *nmstateConfig) macs() (macs []field) {
	for _, port := range c.get("spec", "interfaces").list() {
		macs = append(macs, port.get("macAddress"))
	}
	if macs != nil {
		return macs
	}
	for _, entry := range c.get("spec", "config", "interfaces").list() {
		if entry.get("type").peek() == "ethernet" {
			macs = append(macs, entry.get("mac-address"))
		}
	}
	return macs
}

// claimNMStateConfigs finds a host's by MAC, as the assisted installer does. A
// host's boot MAC need not be among the MACs, so the host's name counts too.
func (im *importer) claimNMStateConfigs(h *host) []*nmstateConfig {
	var byMAC, byName []*nmstateConfig
	keys := h.macKeys()
	for _, c := range im.nmstateConfigs {
		sameNamespace := c.namespace == h.namespace || c.namespace == "" || h.namespace == ""
		if slices.ContainsFunc(c.macKeys, func(key string) bool { return slices.Contains(keys, key) }) {
			byMAC = append(byMAC, c)
		} else if !c.joined && h.name != "" && c.hostName == h.name && sameNamespace {
			byName = append(byName, c)
		}
	}
	if byMAC == nil {
		byMAC = byName
	}
	for _, c := range byMAC {
		c.joined = true
	}
	return byMAC
}

// joinNMStateConfig gives a host the network of its NMStateConfig, if it has one.
func (im *importer) joinNMStateConfig(h *host) {
	for _, c := range im.claimNMStateConfigs(h) {
		if h.rule.Network == nil {
			h.readNMStateConfig(c)
		} else {
			c.warn("this NMStateConfig is not imported, because the host %q already has a network", h.name)
		}
	}
}

func (h *host) readNMStateConfig(c *nmstateConfig) {
	for _, mac := range c.macs() {
		h.identify("mac", mac)
	}
	h.nmstate(c.get("spec", "config"), h.namedPorts(c.get("spec", "interfaces")))
	c.ignore("apiVersion", "kind", "metadata")
	c.warnUnread()
}

// nmstateConfigHost converts an NMStateConfig that no other host has used. Its name is not a hostname.
func nmstateConfigHost(c *nmstateConfig) *host {
	if c.joined {
		return nil
	}
	h := newHost("nmstate", c.get("metadata", "name").peek(), c.field)
	h.readNMStateConfig(c)
	c.warn(noDiskWarning)
	return h
}
