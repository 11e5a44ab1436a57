package rootfs

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/text/bondopt"
	"example.com/piezo/internal/text/problem"
)

const profileDirectory = "/etc/NetworkManager/system-connections/"

// checkProfiles warns about keyfiles that NetworkManager ignores. The machine
// still boots, but without the network that the profile describes.
func (s *simulation) checkProfiles() {
	for i, f := range s.config.Storage.Files {
		if name, ok := strings.CutPrefix(f.Path, profileDirectory); !ok || strings.Contains(name, "/") || !isProfileName(name) {
			continue
		}
		fault := accessFault(f)
		if text, known := s.text(&s.config.Storage.Files[i]); fault == "" && known {
			fault = profileFault(text)
		}
		if fault != "" {
			s.warn(f.Path, "NetworkManager will not use the profile %s as written: %s", f.Path, fault)
		}
	}
}

// isProfileName is false for the certificates, keys and notes that may lie beside profiles.
func isProfileName(name string) bool {
	return !strings.HasPrefix(name, ".") && !slices.Contains([]string{".pem", ".der", ".crt", ".key", ".nmmeta"}, path.Ext(name))
}

func accessFault(f types.File) string {
	switch {
	case f.Mode == nil || *f.Mode&0o077 != 0:
		return "other users can access it; set mode: 0600"
	case value(f.User.ID) != 0 || cmp.Or(value(f.User.Name), "root") != "root":
		return "root does not own it; remove user"
	}
	return ""
}

var (
	uuidSyntax = regexp.MustCompile(`^[0-9a-fA-F-]{32,40}$`)
	addressKey = regexp.MustCompile(`^address(es)?\d*$`)

	ipMethods = map[string][]string{
		"ipv4": {"auto", "manual", "disabled", "link-local", "shared"},
		"ipv6": {"auto", "manual", "disabled", "link-local", "shared", "dhcp", "ignore"},
	}
	connectionTypes = strings.Fields(`ethernet 802-3-ethernet wifi 802-11-wireless 802-11-olpc-mesh 6lowpan adsl bluetooth bond
		bridge cdma dummy generic geneve gsm hsr infiniband ip-tunnel ipvlan loopback macsec macvlan ovs-bridge ovs-interface
		ovs-port pppoe team tun veth vlan vpn vrf vxlan wifi-p2p wimax wireguard wpan`)
	bondModes = strings.Fields("balance-rr active-backup balance-xor broadcast 802.3ad balance-tlb balance-alb")
)

// profileFault returns the first reason why NetworkManager rejects a keyfile or drops a part of it, or "".
func profileFault(text string) string {
	if strings.HasPrefix(text, "\uFEFF") || !utf8.ValidString(text) {
		return "it has a byte order mark, or is not UTF-8; save it as UTF-8 without a BOM"
	}
	all, badLine := parseSettings(text, nil)
	if badLine > 0 {
		return fmt.Sprintf("line %d is not key=value inside a section; correct it, and start comments with #", badLine)
	}
	kind, uuid, device := all.last("connection", "type"), all.last("connection", "uuid"), all.last("connection", "interface-name")
	// Without a type, NetworkManager takes it from a section such as [ethernet].
	if i := slices.IndexFunc(all, func(s setting) bool { return slices.Contains(connectionTypes, s.section) }); kind == "" && i >= 0 {
		kind = all[i].section
	}
	switch {
	case kind == "":
		return "it has no type; add one to [connection], such as type=ethernet"
	case !slices.Contains(connectionTypes, kind):
		return fmt.Sprintf("type=%.40s is unknown; %s", kind, problem.Suggest(kind, connectionTypes))
	case uuid != "" && !uuidSyntax.MatchString(uuid):
		return "uuid is not a UUID; remove it, and NetworkManager will generate one"
	case len(device) > 15 && !strings.HasPrefix(kind, "ovs-"):
		return "interface-name is longer than 15 characters; shorten it"
	case strings.ContainsAny(device, " /:") && !strings.HasPrefix(kind, "ovs-"):
		return "interface-name contains a space, a slash or a colon; remove it"
	case device == "" && slices.Contains([]string{"bond", "team", "dummy", "vrf", "wireguard"}, kind), device == "" && kind == "bridge" && !all.hasPrefix("bridge", "mac-address"):
		return "a profile of type " + kind + " needs a name for its device; add interface-name to [connection]"
	case kind == "vlan" && all.last("vlan", "parent")+all.last("ethernet", "mac-address")+all.last("802-3-ethernet", "mac-address") == "":
		return "the VLAN has no parent; add parent to [vlan]"
	case kind == "vlan" && parseID(all.last("vlan", "id")) > 4094:
		return "the VLAN's id is above 4094; correct it"
	case kind == "bond":
		return cmp.Or(bondFault(all), portFault(all), ipFault(all, "ipv4"), ipFault(all, "ipv6"))
	}
	return cmp.Or(portFault(all), ipFault(all, "ipv4"), ipFault(all, "ipv6"))
}

func bondFault(all settings) string {
	mode := cmp.Or(all.last("bond", "mode"), bondModes[0])
	if number := parseID(mode); number >= 0 && number < len(bondModes) {
		mode = bondModes[number]
	}
	switch {
	case !slices.Contains(bondModes, mode):
		return fmt.Sprintf("mode=%.40s is not a bond mode; %s", mode, problem.Suggest(mode, bondModes))
	case all.last("bond", "primary") != "" && !slices.Contains([]string{"active-backup", "balance-tlb", "balance-alb"}, mode):
		return "primary does not work with mode=" + mode + "; remove it, or use mode=active-backup"
	}
	options := map[string]string{}
	for _, s := range all {
		if s.section != "bond" || s.value == "" || slices.Contains([]string{"mode", "primary", "active_slave", "interface-name"}, s.key) {
			continue
		}
		option, known := bondopt.Options[s.key]
		if !known {
			return fmt.Sprintf("the bond option %.40q is unknown; %s", s.key, problem.Suggest(s.key, slices.Sorted(maps.Keys(bondopt.Options))))
		}
		// NetworkManager also accepts spaces between monitoring targets.
		parsed, err := option.Parse(strings.Join(strings.Fields(strings.ReplaceAll(all.last("bond", s.key), ",", " ")), ","))
		if err != nil {
			return fmt.Sprintf("in the bond option %s, %v", s.key, err)
		}
		options[s.key] = parsed
	}
	if key, reason := bondopt.Conflict(mode, options); key != "" {
		return "the bond option " + key + " " + reason
	}
	return ""
}

// portFault checks a profile that is a port of a bond or a bridge. NetworkManager has two names for each key.
func portFault(all settings) string {
	controller := all.last("connection", "master") + all.last("connection", "controller")
	kind := cmp.Or(all.last("connection", "slave-type"), all.last("connection", "port-type"))
	hasPortSection := slices.ContainsFunc(all, func(s setting) bool { return strings.HasSuffix(s.section, "-port") || s.section == "ovs-interface" })
	switch {
	case controller == "" && kind != "":
		return "it is a port of nothing; add master to [connection]"
	case controller != "" && kind == "" && !hasPortSection:
		return "it does not say what kind of port it is; add slave-type=bond or slave-type=bridge to [connection]"
	case kind != "" && !slices.Contains([]string{"bond", "bridge", "team", "vrf", "ovs-bridge", "ovs-port"}, kind):
		return fmt.Sprintf("the port type %.40q is unknown; use bond or bridge", kind)
	}
	return ""
}

func ipFault(all settings, family string) string {
	isOfFamily := func(text string) bool {
		address, err := netip.ParseAddr(strings.TrimSpace(text))
		return err == nil && address.Is4() == (family == "ipv4")
	}
	hasAddress := false
	for _, s := range all {
		if s.section != family || s.value == "" {
			continue
		}
		isAddress := addressKey.MatchString(s.key)
		if first := s.value[:strings.IndexAny(s.value+"/", "/,;")]; (isAddress || s.key == "gateway") && !isOfFamily(first) {
			return fmt.Sprintf("%s in [%s] is not an %[2]s address; correct it", s.key, family)
		}
		if _, length, _ := strings.Cut(s.value[:strings.IndexAny(s.value+",", ",;")], "/"); isAddress && length != "" {
			if bits := parseID(strings.TrimSpace(length)); bits < 0 || bits > 128 || bits > 32 && family == "ipv4" {
				return fmt.Sprintf("%s in [%s] has an invalid prefix length; write the number of bits, such as /24", s.key, family)
			}
		}
		hasAddress = hasAddress || isAddress
	}
	switch method := all.last(family, "method"); {
	case method != "" && !slices.Contains(ipMethods[family], method):
		return fmt.Sprintf("method=%.40s in [%s] is unknown; use manual for a static address, or auto for DHCP", method, family)
	case method == "manual" && !hasAddress && !all.hasPrefix(family, "route"):
		return fmt.Sprintf("[%s] has method=manual but no address; add address1", family)
	case (hasAddress || all.last(family, "dns") != "") && (method == "disabled" || method == "ignore" || method == "link-local"):
		return fmt.Sprintf("[%s] has an address or a DNS server, which method=%s does not allow; use method=manual", family, method)
	case !hasAddress && all.last(family, "gateway") != "" && !all.hasPrefix(family, "route"):
		return fmt.Sprintf("[%s] has a gateway but no address; add address1, or remove gateway", family)
	}
	return ""
}
