package importer

import (
	"encoding/json"
	"regexp"
	"strings"

	"example.com/piezo/internal/fleet/draft"
)

// readCluster queues the nodes of a ClusterInstance's spec, or of one cluster in
// a SiteConfig. Both kinds describe a node with the same keys.
func (im *importer) readCluster(cluster field) {
	for _, node := range cluster.get("nodes").list() {
		im.pendingHosts = append(im.pendingHosts, func() *host { return im.clusterNode(cluster, node) })
	}
}

func (im *importer) clusterNode(cluster, node field) *host {
	h := newHost("site", node.get("hostName").peek(), node)
	h.setHostname(node.get("hostName"))
	h.identify("mac", node.get("bootMACAddress"))
	macs := h.namedPorts(node.get("nodeNetwork", "interfaces"))
	h.setBMC(node.get("bmcAddress"))
	warnOfCredentials(node.get("bmcCredentialsName"))
	h.setVar("role", node.get("role").text())
	// The assisted installer chooses the disk, as it does for agent-config.yaml.
	h.rootDeviceHints(node.get("rootDeviceHints"), "GB")
	h.bootMode(node.get("bootMode"))
	h.nmstate(node.get("nodeNetwork", "config"), macs)
	im.joinNMStateConfig(h)
	h.installerArgs(node.get("installerArgs"))
	warnOfIgnitionOverride(node.get("ignitionConfigOverride"))
	if encryption := cluster.get("diskEncryption"); !encryption.empty() && encryption.get("type").peek() != "none" {
		encryption.warn("diskEncryption is not imported, so the disk will NOT be encrypted; add luks to disks.os in the imported rule")
	}
	node.warnUnread()
	return h
}

func warnOfIgnitionOverride(f field) {
	if !f.empty() {
		f.warn(`%s is not imported; save it as a file, convert that with "piezo import", and list the result in the rule's templates`, f.path)
	}
}

// plainKarg is a kernel argument that install.kargs accepts.
var plainKarg = regexp.MustCompile(`^[^\s"'\\$]+$`)

// installerArgs converts a JSON list of arguments for coreos-installer.
func (h *host) installerArgs(f field) {
	var args []string
	if text := f.text(); text != "" && json.Unmarshal([]byte(text), &args) != nil {
		f.fail(`%s must be a JSON list of strings, such as '["--append-karg", "nosmt"]'`, f.path)
		return
	}
	for len(args) > 0 {
		flag, value, joined := strings.Cut(args[0], "=")
		if args = args[1:]; !joined && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
			value, args = args[0], args[1:]
		}
		switch {
		case flag == "--append-karg" && plainKarg.MatchString(value):
			h.rule.Install.Kargs = append(h.rule.Install.Kargs, draft.Quoted(draft.Literal(value)))
		case flag == "--save-partlabel":
			h.savePartitions(value)
		case flag == "--save-partindex":
			f.warn("--save-partindex is not imported, so these partitions are NOT saved; list their labels in install.save_partitions")
		case flag == "-n", flag == "--copy-network": // piezo always installs the rule's network.
		default:
			f.warn("the installer argument %s has no equivalent and is not imported", flag)
		}
	}
}

func (h *host) savePartitions(labels string) {
	for label := range strings.SplitSeq(labels, ",") {
		h.rule.Install.SavePartitions = append(h.rule.Install.SavePartitions, draft.Quoted(draft.Literal(label)))
	}
}
