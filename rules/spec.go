package rules

// These types are the format of fleet.yaml and of rule files. The decoder and
// the JSON Schema both read their tags.

type fleetSpec struct {
	origin
	Version  *literal[formatVersion] `key:"version" doc:"The format version: 1."`
	Name     *literal[name]          `key:"name" doc:"The owner that is stamped on each install."`
	Unlisted *literal[unlisted]      `key:"unlisted" doc:"What happens to a machine that has no row in machines.csv. Default: refuse."`
	Defaults settings                `key:"defaults" doc:"Settings for every machine that some rule matches."`
	Include  []includeSpec           `key:"include" doc:"Other parties' folders or repositories."`
}

type includeSpec struct {
	origin
	Source   *literal[text]        `key:"source" need:"" doc:"A folder, a git URL with optional #ref, or an HTTPS .tar.gz."`
	Name     *literal[name]        `key:"name" doc:"What to call the party where rule names collide."`
	Optional *literal[flag]        `key:"optional" doc:"Forgive a source that is absent, never one that is broken or unreachable."`
	Allow    []literal[permission] `key:"allow" doc:"The guards that this party's rules may loosen."`
}

type ruleSpec struct {
	origin
	Name      *literal[name]  `key:"name" need:"" doc:"The rule's name, unique in its repository."`
	Group     *literal[name]  `key:"group" doc:"A machine must match exactly one rule of each group."`
	Overrides []literal[text] `key:"overrides" doc:"Rules that this one wins against where both give a key a value."`
	Match     machineMatch    `key:"match" doc:"Facts that must all hold. Left out, every machine matches."`
	settings
}

type settings struct {
	Require        machineMatch                 `key:"require" doc:"Like match, but a miss refuses the machine."`
	Hostname       *value[hostname]             `key:"hostname" doc:"Written to /etc/hostname."`
	Vars           map[string]*variable         `key:"vars" doc:"Values for templates."`
	Labels         map[string]*value[labelText] `key:"labels" doc:"Kubernetes node labels."`
	Disks          map[string]*diskRoleSpec     `key:"disks" doc:"Disk roles. CoreOS goes to the role os."`
	Protect        []diskMatch                  `key:"protect" doc:"Disks that no role may take."`
	NICs           map[string]*nicRoleSpec      `key:"nics" doc:"Port roles."`
	Network        map[string]*interfaceSpec    `key:"network" doc:"Interfaces, by name."`
	Templates      []value[fleetPath]           `key:"templates" doc:"Butane files with Go template actions."`
	Base           *value[fleetPath]            `key:"base" doc:"An Ignition config to build on."`
	MachineConfigs []value[fleetPath]           `key:"machine_configs" doc:"MachineConfig manifests for these machines alone."`
	Pool           *value[fleetPath]            `key:"pool" doc:"The pool's rendered MachineConfig, to check against."`
	Install        installSpec                  `key:"install" doc:"How coreos-installer is run."`
}

type roleSpec struct {
	origin
	Count *value[roleCount] `key:"count" doc:"How many to take: a number (default 1), or a comparison, which takes all that match."`
	Pick  *value[pick]      `key:"pick" doc:"How to choose among more candidates than count."`
}

type diskRoleSpec struct {
	roleSpec
	Match diskMatch     `key:"match" doc:"Facts that each of the role's disks must have."`
	Erase *value[Erase] `key:"erase" doc:"What the disks may hold and still be overwritten. Default: never."`
	LUKS  *luksSpec     `key:"luks" doc:"Encrypt the root filesystem. For the role os."`
}

type nicRoleSpec struct {
	roleSpec
	Match nicMatch `key:"match" doc:"Facts that each of the role's ports must have."`
}

type luksSpec struct {
	origin
	TPM2      *value[flag]  `key:"tpm2" doc:"Bind the key to the TPM."`
	Tang      []tangSpec    `key:"tang" doc:"Bind the key to these servers."`
	Threshold *value[whole] `key:"threshold" doc:"How many of them must answer. Default: 1."`
	Discard   *value[flag]  `key:"discard" doc:"Pass discards to the disk."`
}

type tangSpec struct {
	URL           *value[webURL] `key:"url" need:"" doc:"The server."`
	Thumbprint    *value[text]   `key:"thumbprint" need:"" doc:"Its signing key's thumbprint."`
	Advertisement *value[text]   `key:"advertisement" doc:"Its advertisement, to bind without asking it."`
}

type interfaceSpec struct {
	origin
	Type      *value[linkType]        `key:"type" doc:"Default: vlan with a parent, bond with a mode, else ethernet."`
	Ports     []value[text]           `key:"ports" doc:"NIC roles; for a bridge, other interfaces too."`
	Parent    *value[text]            `key:"parent" doc:"The interface or NIC role under a VLAN."`
	ID        *value[vlanID]          `key:"id" doc:"The VLAN's tag."`
	Mode      *value[bondMode]        `key:"mode" doc:"The bond's mode. Default: active-backup."`
	Options   map[string]*value[word] `key:"options" doc:"Bond options, by the kernel's names."`
	MTU       *value[mtu]             `key:"mtu" doc:"In bytes."`
	DHCP      *value[flag]            `key:"dhcp" doc:"Short for ipv4: dhcp."`
	IPv4      *value[Method]          `key:"ipv4" doc:"How IPv4 addresses are had."`
	IPv6      *value[Method]          `key:"ipv6" doc:"How IPv6 addresses are had."`
	Addresses []value[prefix]         `key:"addresses" doc:"Static addresses, each with its prefix length."`
	Gateway   []value[address]        `key:"gateway" doc:"The default route's next hop, one for each family."`
	DNS       []value[address]        `key:"dns" doc:"Name servers."`
	Search    []value[domain]         `key:"search" doc:"DNS search domains."`
	Routes    []routeSpec             `key:"routes" doc:"Static routes."`
}

type routeSpec struct {
	origin
	To     *value[prefix]  `key:"to" need:"" doc:"The destination network."`
	Via    *value[address] `key:"via" doc:"The next hop."`
	Metric *value[whole]   `key:"metric" doc:"Lower wins."`
	Table  *value[whole]   `key:"table" doc:"The routing table. Default: main."`
}

type installSpec struct {
	Kargs          []value[karg]          `key:"kargs" doc:"Kernel arguments to append."`
	Console        []value[console]       `key:"console" doc:"Consoles for the kernel and GRUB."`
	Image          *imageSpec             `key:"image" doc:"The OS image. Default: the live system's own."`
	SavePartitions []value[partitionGlob] `key:"save_partitions" doc:"GPT names of partitions that survive an install."`
	Generation     *value[generation]     `key:"generation" doc:"Raise it to reinstall once. Default: 1."`
	TakeOver       []value[name]          `key:"take_over" doc:"Fleets whose installs erase may treat as plain CoreOS."`
	After          *value[after]          `key:"after" doc:"What follows an install. Default: reboot."`
}

type imageSpec struct {
	origin
	URL      *value[webURL]   `key:"url" doc:"Where to fetch the image."`
	File     *value[hostPath] `key:"file" doc:"An absolute path on the live system."`
	SHA256   *value[digest]   `key:"sha256" doc:"The digest of the file as it is served."`
	Insecure *value[flag]     `key:"insecure" doc:"Accept an image with neither signature nor digest."`
}
