package importer

import (
	"cmp"
	"encoding/base64"
	"strings"

	"example.com/piezo/internal/fleet/draft"
)

const agentAnnotation = "bmac.agent-install.openshift.io/"

// bareMetalHost converts one host of Metal3.
func (im *importer) bareMetalHost(doc field) *host {
	meta, spec, hardware := doc.get("metadata"), doc.get("spec"), doc.get("status", "hardware")
	h := newHost("metal3", meta.get("name").text(), doc)
	h.namespace = meta.get("namespace").text()
	annotations := meta.get("annotations")
	h.setHostname(annotations.get(agentAnnotation + "hostname").or(meta.get("name")))

	macs := map[string]string{}
	for _, nic := range hardware.get("nics").list() {
		macs[nic.get("name").text()] = nic.get("mac").mac()
	}
	if h.identify("mac", spec.get("bootMACAddress")); !h.row.Identified() {
		h.identify("serial", hardware.get("systemVendor", "serialNumber"))
	}
	if spec.get("externallyProvisioned").boolean() {
		doc.warn("%q is externally provisioned and must not be installed, so it is not added to machines.csv", meta.get("name").peek())
		im.claimNMStateConfigs(h) // or one of them would add the machine
		return nil
	}
	h.bmcSection(spec.get("bmc"))
	h.setVar("role", annotations.get(agentAnnotation+"role").text())
	h.rootDeviceHints(spec.get("rootDeviceHints"), "GiB")
	h.bootMode(spec.get("bootMode"))

	// The network that the installed system keeps comes first.
	if ref := spec.get("networkData", "name"); !ref.empty() {
		im.networkSecret(h, ref, cmp.Or(spec.get("networkData", "namespace").text(), h.namespace), macs)
	}
	if ref := spec.get("preprovisioningNetworkDataName"); !ref.empty() && h.rule.Network == nil {
		im.networkSecret(h, ref, h.namespace, macs)
	}
	im.joinNMStateConfig(h)
	h.installerArgs(annotations.get(agentAnnotation + "installer-args"))
	warnOfIgnitionOverride(annotations.get(agentAnnotation + "ignition-config-overrides"))
	if ref := spec.get("userData"); !ref.empty() {
		ref.warn("spec.userData is not imported; save the Secret's Ignition config in the fleet, and set the rule's base to that file")
	}

	doc.ignore("apiVersion", "kind", "status")
	meta.ignore("uid", "resourceVersion", "generation", "creationTimestamp", "finalizers", "managedFields", "ownerReferences")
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

// bmcSection converts the bmc of a BareMetalHost, or of a host in install-config.yaml.
func (h *host) bmcSection(bmc field) {
	h.setBMC(bmc.get("address"))
	warnOfCredentials(bmc.get("credentialsName"), bmc.get("username").or(bmc.get("password")))
	bmc.ignore("password")
	if unchecked := bmc.get("disableCertificateVerification"); unchecked.boolean() {
		unchecked.warn(`%s is not imported; give "piezo bmc" the BMC's CA with --ca, or use --insecure`, unchecked.path)
	}
}

// findSecret also accepts a namespace that is missing on one side, because
// Kustomize and kubectl fill it in later.
func (im *importer) findSecret(namespace, name string) (field, bool) {
	var similar []field
	for _, secret := range im.secrets[name] {
		switch own := secret.get("metadata", "namespace").peek(); {
		case own == namespace:
			return secret, true
		case own == "" || namespace == "":
			similar = append(similar, secret)
		}
	}
	if len(similar) != 1 {
		return field{}, false
	}
	return similar[0], true
}

// networkKeys are where OpenShift and Metal3 look for the network in a Secret.
var networkKeys = []string{"nmstate", "networkData", "value"}

// networkSecret converts the network in the Secret that ref names.
func (im *importer) networkSecret(h *host, ref field, namespace string, macs map[string]string) {
	secret, found := im.findSecret(namespace, ref.text())
	if !found {
		ref.warn("the network is not imported: the Secret %q is not among the files; import the host and the Secret together", ref.peek())
		return
	}
	for _, key := range networkKeys {
		plain := secret.get("stringData", key)
		value := plain.or(secret.get("data", key))
		if value.text() == "" {
			continue
		}
		secret.ignore("apiVersion", "kind", "metadata", "type")
		text := []byte(value.node.Value)
		if plain.empty() {
			var err error
			if text, err = base64.StdEncoding.DecodeString(value.peek()); err != nil {
				value.fail("%s is not base64; put plain text under stringData", value.path)
				return
			}
		}
		// Either format is found under any of the keys.
		state := im.parseEmbedded(value, text)
		if state.has("links") {
			h.nmstate(fromNetworkData(state), macs)
		} else {
			h.nmstate(state, macs)
		}
		state.warnUnread()
		return
	}
	secret.warn("the network is not imported: this Secret has none of the keys %s; write the rule's network section manually", strings.Join(networkKeys, ", "))
}

// parseEmbedded parses the document that is the value of f. If there is none, the field is absent.
func (im *importer) parseEmbedded(f field, text []byte) field {
	f.markRead()
	docs := im.parse(f.pos.String()+" ("+f.path+")", text)
	if len(docs) > 1 {
		f.fail("%s holds several documents; keep one", f.path)
	}
	return append(docs, field{source: f.source})[0]
}
