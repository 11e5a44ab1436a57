package render

import (
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render/internal/ignition"
	"example.com/piezo/rules"
)

const profileFolder = "/etc/NetworkManager/system-connections/"

// Without this file, NetworkManager keeps the connections that the initramfs made
// from kernel arguments, and never activates the machine's own profiles.
const (
	takeOverFile = "/etc/NetworkManager/conf.d/90-piezo-initramfs.conf"
	takeOverText = "[device-piezo-initramfs]\nkeep-configuration=no\nallowed-connections=except:origin:nm-initrd-generator\n"
)

// A server is a host that the initramfs must reach before it can mount the root filesystem.
type server struct {
	name     string     // empty if it is unknown
	address  netip.Addr // invalid unless the name is an address
	optional bool       // the root can be unlocked without it
}

func newServer(host string) server {
	address, _ := netip.ParseAddr(strings.Trim(host, "[]"))
	return server{name: host, address: address}
}

// rootNetwork provides for a root filesystem that needs the network at every boot. Copied
// profiles reach the initramfs only at first boot, and on a SAN root not even then.
// It returns the kernel arguments and the files to add to the merged config.
func (j *job) rootNetwork(d *rules.Decision, merged types.Config, others []*fragment, kargs []string) (extraKargs []string, files []types.File) {
	configs := []types.Config{merged}
	for _, f := range others {
		configs = append(configs, f.config)
	}
	servers := tangServers(configs)
	portals := sanPortals(d, kargs)
	if len(portals) > 0 {
		// Ignition may fetch from anywhere, over the same connections.
		servers = slices.Concat(servers, portals, []server{{optional: true}})
		for _, profile := range Keyfiles(d) {
			files = append(files, generatedFile(profileFolder+profile.Name, string(profile.Data), 0o600))
		}
	} else {
		// Ignition's own arguments come too late for a SAN root, which Ignition needs to set them.
		for _, c := range configs {
			for _, karg := range c.KernelArguments.ShouldExist {
				kargs = append(slices.Clip(kargs), string(karg))
			}
		}
	}
	if len(servers) == 0 || slices.ContainsFunc(kargs, configuresIP.MatchString) {
		return nil, files
	}
	pos := d.Disks[rules.OS].Pos
	if len(d.Network) == 0 {
		if slices.ContainsFunc(configs, hasProfileBeyondDHCP) {
			j.problems.Add(problem.Advice, pos, "the root filesystem needs the network at every boot, and the initramfs does not read the NetworkManager profiles in the config, "+
				"so it will use DHCP on every port; describe the network under network, or set ip= in install.kargs")
		}
		return nil, files
	}
	net := network(d.Network)
	extraKargs = net.kargs(j.interfacesTo(servers, net), servers)
	const roomForKargs = 1600 // the kernel reads 2048 bytes, and CoreOS has arguments of its own
	if size := len(strings.Join(slices.Concat(kargs, extraKargs), " ")); size > roomForKargs {
		j.problems.Add(problem.Advice, net[0].Pos, "with the network for the root filesystem, the kernel arguments take %d bytes and the kernel may cut them off; set a shorter ip= in install.kargs", size)
	}
	// A SAN root must not lose its connection, even briefly.
	if len(extraKargs) > 0 && len(portals) == 0 && !hasKey(merged.Storage.Files, takeOverFile) {
		files = append(files, generatedFile(takeOverFile, takeOverText, 0o644))
	}
	return extraKargs, files
}

var (
	configuresIP = regexp.MustCompile(`^ip=|^rd\.iscsi\.ibft(=1)?$`)
	beyondDHCP   = regexp.MustCompile(`(?m)^\s*(method\s*=\s*manual|type\s*=\s*(bond|vlan|team))\s*$`)
)

func hasProfileBeyondDHCP(c types.Config) bool {
	return slices.ContainsFunc(c.Storage.Files, func(f types.File) bool {
		if !strings.HasPrefix(f.Path, profileFolder) {
			return false
		}
		data, _, _ := ignition.Contents(f.Contents)
		return beyondDHCP.Match(data)
	})
}

// interfacesTo chooses the interfaces that the initramfs brings up, in the order of their names.
func (j *job) interfacesTo(servers []server, net network) network {
	chosen := map[string]bool{}
	for _, s := range servers {
		candidates := net.leadingTo(s.address)
		for _, iface := range candidates {
			obstacle := net.kargObstacle(iface)
			// With an unknown address, an interface without a way out of its subnet is only a guess.
			isGuess := !s.address.IsValid() && len(candidates) > 1 && !hasDefaultRoute(iface, true) && !hasDefaultRoute(iface, false)
			switch {
			case obstacle == "":
				chosen[iface.Name] = true
			case !s.optional && !isGuess:
				j.fail(iface.Pos, "the root filesystem needs %s at every boot, and piezo cannot describe it as kernel arguments: %s, or set ip= in install.kargs", iface.Name, obstacle)
			}
		}
		canResolve := func(i rules.Interface) bool {
			return isDynamic(i.IPv4) || isDynamic(i.IPv6) || len(i.DNS) > 0 && strings.Contains(s.name, ".")
		}
		switch {
		case s.name == "":
		case len(candidates) == 0:
			j.problems.Add(problem.Advice, net[0].Pos, "the root filesystem needs a server at every boot, and no interface has a route to it; add a gateway or a route")
		case !s.address.IsValid() && !slices.ContainsFunc(candidates, canResolve):
			j.problems.Add(problem.Advice, net[0].Pos, "the root filesystem needs a server at every boot, and the initramfs cannot look up its name; "+
				"give its address, or use its full name and add dns to an interface")
		}
	}
	return slices.DeleteFunc(slices.Clone(net), func(i rules.Interface) bool { return !chosen[i.Name] })
}

// leadingTo returns the interfaces with the most specific route to an address.
// For an unknown address it returns all that have IP settings.
func (n network) leadingTo(address netip.Addr) (best network) {
	bestBits := 0
	for _, iface := range n {
		bits := -1
		if !address.IsValid() && (iface.IPv4 != rules.Off || iface.IPv6 != rules.Off) || address.IsValid() && hasDefaultRoute(iface, address.Is4()) {
			bits = 0
		}
		prefixes := slices.Clone(iface.Addresses)
		for _, route := range mainRoutes(iface) {
			prefixes = append(prefixes, route.To)
		}
		for _, prefix := range prefixes {
			if prefix.Contains(address) {
				bits = max(bits, prefix.Bits())
			}
		}
		if bits > bestBits {
			best, bestBits = nil, bits
		}
		if bits == bestBits {
			best = append(best, iface)
		}
	}
	return best
}

func hasDefaultRoute(iface rules.Interface, is4 bool) bool {
	return is4 && isDynamic(iface.IPv4) || !is4 && isDynamic(iface.IPv6) ||
		slices.ContainsFunc(iface.Gateways, func(g netip.Addr) bool { return g.Is4() == is4 })
}

var clevisURL = regexp.MustCompile(`"url"\s*:\s*"([^"]+)"`)

// tangServers returns the servers that unlock the root. Other volumes are unlocked after the initramfs.
func tangServers(configs []types.Config) (servers []server) {
	for _, luks := range volumesBelowRoot(configs) {
		clevis := luks.Clevis
		var urls []string
		for _, tang := range clevis.Tang {
			urls = append(urls, tang.URL)
		}
		if clevis.Custom.Config != nil {
			for _, found := range clevisURL.FindAllStringSubmatch(*clevis.Custom.Config, -1) {
				urls = append(urls, found[1])
			}
		}
		if len(urls) == 0 && util.IsTrue(clevis.Custom.NeedsNetwork) {
			servers = append(servers, server{})
		}
		for _, address := range urls {
			var s server
			if u, err := url.Parse(address); err == nil {
				s = newServer(u.Hostname())
			}
			s.optional = util.IsTrue(clevis.Tpm2) && (clevis.Threshold == nil || *clevis.Threshold <= 1)
			servers = append(servers, s)
		}
	}
	return servers
}

// volumesBelowRoot follows the root filesystem down through RAID arrays and LUKS volumes.
func volumesBelowRoot(configs []types.Config) (volumes []types.Luks) {
	var all types.Storage
	var devices []string
	for _, c := range configs {
		all.Luks, all.Raid = append(all.Luks, c.Storage.Luks...), append(all.Raid, c.Storage.Raid...)
		for _, fs := range c.Storage.Filesystems {
			if fs.Label != nil && *fs.Label == "root" {
				devices = append(devices, fs.Device)
			}
		}
	}
	for seen := map[string]bool{}; len(devices) > 0; devices = devices[1:] {
		if seen[devices[0]] {
			continue
		}
		seen[devices[0]] = true
		folder, name := path.Split(devices[0])
		for _, luks := range all.Luks {
			if folder == "/dev/mapper/" && name == luks.Name || name == "dm-name-"+luks.Name {
				volumes = append(volumes, luks)
				if luks.Device != nil {
					devices = append(devices, *luks.Device)
				}
			}
		}
		for _, raid := range all.Raid {
			if folder == "/dev/md/" && name == raid.Name || strings.HasPrefix(name, "md-name-") && strings.HasSuffix(name, ":"+raid.Name) {
				for _, member := range raid.Devices {
					devices = append(devices, string(member))
				}
			}
		}
	}
	return volumes
}

var (
	iscsiKarg     = regexp.MustCompile(`^(?:net)?root=iscsi:(?:[^@]*@)?(\[[^\]]*\]|[^:]*)|^rd\.iscsi\.target\.ip=(.*)`)
	iscsiLocation = regexp.MustCompile(`(?:^|-)ip-(.+):\d+-iscsi-`)
	nvmeKarg      = regexp.MustCompile(`^rd\.nvmf\.discover=(?:tcp|rdma),([^,]*)`)
)

// sanPortals returns the IP targets of a root on iSCSI or NVMe over Fabrics.
func sanPortals(d *rules.Decision, kargs []string) (portals []server) {
	add := func(pattern *regexp.Regexp, texts ...string) {
		for _, text := range texts {
			if found := pattern.FindStringSubmatch(text); found != nil {
				portals = append(portals, newServer(strings.Join(found[1:], "")))
			}
		}
	}
	for _, disk := range d.Disks[rules.OS].Disks {
		switch disk.Transport {
		case "nvme-of":
			add(nvmeKarg, kargs...)
		case "iscsi":
			add(iscsiKarg, kargs...)
			add(iscsiLocation, disk.Location)
			if len(portals) == 0 {
				portals = []server{{}}
			}
		}
	}
	return portals
}
