package importer

import (
	"encoding/base64"
	"strings"

	"example.com/piezo/internal/fleet/draft"
)

const agentAnnotation = "bmac.agent-install.openshift.io/"

func objectName(object field, name string) string {
	return object.get("metadata", "namespace").text() + "/" + name
}

// bareMetalHost converts one host of Metal3.
func (im *importer) bareMetalHost(doc field) *host {
	meta, spec, hardware := doc.get("metadata"), doc.get("spec"), doc.get("status", "hardware")
	if spec.get("externallyProvisioned").boolean() {
		doc.warn("%q is externally provisioned and must not be installed, so it is not added to machines.csv", meta.get("name").peek())
		return nil
	}
	h := newHost("metal3", meta.get("name").text(), doc)
	annotations := meta.get("annotations")
	h.setHostname(annotations.get(agentAnnotation + "hostname").or(meta.get("name")))

	macs := map[string]string{}
	for _, nic := range hardware.get("nics").list() {
		macs[nic.get("name").text()] = nic.get("mac").mac()
	}
	if h.identify("mac", spec.get("bootMACAddress")); !h.row.Identified() {
		h.identify("serial", hardware.get("systemVendor", "serialNumber"))
	}
	h.setVar("role", annotations.get(agentAnnotation+"role").text())
	h.rootDeviceHints(spec.get("rootDeviceHints"), "GiB")
	h.bootMode(spec.get("bootMode"))

	// The network that the installed system keeps comes first.
	for _, ref := range []field{spec.get("networkData", "name"), spec.get("preprovisioningNetworkDataName")} {
		if name := ref.peek(); name != "" && h.rule.Network == nil {
			namespace := spec.get("networkData", "namespace")
			key := objectName(doc, name)
			if name == spec.get("networkData", "name").peek() && !namespace.empty() {
				key = namespace.text() + "/" + name
			}
			state := im.networkSecret(ref, key)
			h.nmstate(state, macs)
			state.warnUnread()
		}
	}
	if ref := spec.get("userData"); !ref.empty() {
		ref.warn("spec.userData is not imported; save the Secret's Ignition config in the fleet, and set the rule's base to that file")
	}

	doc.ignore("apiVersion", "kind", "status")
	meta.ignore("namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "finalizers", "managedFields", "ownerReferences")
	annotations.ignore("kubectl.kubernetes.io/last-applied-configuration")
	doc.warnUnread()
	return h
}

func (h *host) bootMode(f field) {
	switch strings.ToLower(f.peek()) {
	case "uefisecureboot":
		put(&h.rule.Require, "firmware.secure_boot", draft.Word("true"))
		fallthrough
	case "uefi":
		put(&h.rule.Require, "firmware.mode", draft.Word("uefi"))
	case "legacy", "bios":
		put(&h.rule.Require, "firmware.mode", draft.Word("bios"))
	default:
		return
	}
	f.markRead()
}

// networkSecret returns the nmstate that a host refers to, or an absent field.
func (im *importer) networkSecret(ref field, key string) field {
	absent := field{source: ref.source}
	secret, found := im.secrets[key]
	if !found { // Kustomize fills in namespaces later.
		secret, found = im.secrets["/"+ref.peek()]
	}
	if !found {
		ref.warn("the network is not imported: the Secret %q is not among the files; import the host and the Secret together", ref.peek())
		return absent
	}
	ref.markRead()
	plain, encoded := secret.get("stringData", "nmstate"), secret.get("data", "nmstate")
	state := plain.or(encoded)
	if state.text() == "" {
		secret.warn("the network is not imported: this Secret has no key nmstate; write the rule's network section manually")
		return absent
	}
	secret.ignore("apiVersion", "kind", "metadata", "type")
	text := []byte(state.node.Value)
	if plain.empty() {
		var err error
		if text, err = base64.StdEncoding.DecodeString(state.peek()); err != nil {
			state.fail("%s is not base64; put plain text under stringData", state.path)
			return absent
		}
	}
	docs := im.parse(state.pos.String()+" (nmstate)", text)
	if len(docs) > 1 {
		state.fail("%s holds several documents; keep one", state.path)
	}
	return append(docs, absent)[0]
}
