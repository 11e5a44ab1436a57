package rules

// These types are the format of fleet.yaml and of rule files. The decoder and
// the JSON Schema both read their tags.

type fleetSpec struct {
	origin
	Version  *literal[formatVersion]   `key:"version" doc:"The format version: 1."`
	Name     *literal[name]            `key:"name" doc:"The fleet's name, which is written into the stamp of each install."`
	Unlisted *literal[unlisted]        `key:"unlisted" doc:"What happens to a machine that has no row in machines.csv. Default: refuse."`
	Columns  map[string]*literal[text] `key:"columns" doc:"The headings of machines.csv, by the name that piezo uses, as in serial: Serial number."`
	Samples  *value[fleetPath]         `key:"samples" doc:"The facts file that check, diff and plan use for a row that has none. It may use the row's vars."`
	Defaults settings                  `key:"defaults" doc:"Settings for every machine that some rule matches."`
	Include  []includeSpec             `key:"include" doc:"Other folders or repositories whose rules are added to this fleet."`
}

type includeSpec struct {
	origin
	Source   *literal[text]        `key:"source" required:"" doc:"A folder, a git URL with optional #ref, or an HTTPS .tar.gz."`
	Name     *literal[name]        `key:"name" doc:"A name for the included repository, used where rule names collide."`
	Optional *literal[boolean]     `key:"optional" doc:"Skip the source if it does not exist. An invalid or unreachable source is still an error."`
	Allow    []literal[permission] `key:"allow" doc:"The guards that the included rules may loosen."`
}

type ruleSpec struct {
	origin
	Name      *literal[name]  `key:"name" required:"" doc:"The rule's name, unique in its repository."`
	Group     *literal[name]  `key:"group" doc:"A machine must match exactly one rule of each group."`
	Overrides []literal[text] `key:"overrides" doc:"Rules whose values this rule replaces."`
	Match     machineMatch    `key:"match" doc:"Facts that must all hold. If it is left out, every machine matches."`
	Retire    *retireSpec     `key:"retire" doc:"Erase the machines that this rule names and power them off. They are never installed."`
	settings
}

type retireSpec struct {
	origin
	Disks  *literal[RetireScope] `key:"disks" doc:"Which disks are erased. Default: stamped."`
	Method *literal[EraseMethod] `key:"method" doc:"How much of each disk is overwritten. Default: signatures."`
}

type settings struct {
	Require        machineMatch                 `key:"require" doc:"Like match, but a machine that fails it is refused."`
	Hostname       *value[hostname]             `key:"hostname" doc:"Written to /etc/hostname."`
	Vars           map[string]*variable         `key:"vars" doc:"Values for templates."`
	Labels         map[string]*value[labelText] `key:"labels" doc:"Kubernetes node labels."`
	Disks          map[string]*diskRoleSpec     `key:"disks" doc:"Disk roles. CoreOS goes to the role os."`
	Protect        []diskMatch                  `key:"protect" doc:"Disks that no role may take."`
	NICs           map[string]*nicRoleSpec      `key:"nics" doc:"Port roles."`
	Network        map[string]*interfaceSpec    `key:"network" doc:"Interfaces, by name."`
	Templates      []templateSpec               `key:"templates" doc:"Butane files with Go template actions."`
	Base           *value[fleetPath]            `key:"base" doc:"An Ignition config to build on."`
	MachineConfigs []value[fleetPath]           `key:"machine_configs" doc:"MachineConfig manifests for these machines alone."`
	Pool           *value[fleetPath]            `key:"pool" doc:"The pool's rendered MachineConfig, to check against."`
	Preflight      preflightSpec                `key:"preflight" doc:"What to try on the network before the first write."`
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
	TPM2      *value[boolean]     `key:"tpm2" doc:"Bind the key to the TPM."`
	Tang      []tangSpec          `key:"tang" doc:"Bind the key to these servers."`
	Threshold *value[wholeNumber] `key:"threshold" doc:"How many of them must answer. Default: 1."`
	Discard   *value[boolean]     `key:"discard" doc:"Pass discards to the disk."`
}

type tangSpec struct {
	URL           *value[webURL] `key:"url" required:"" doc:"The server."`
	Thumbprint    *value[text]   `key:"thumbprint" required:"" doc:"Its signing key's thumbprint."`
	Advertisement *value[text]   `key:"advertisement" doc:"Its advertisement, to bind without asking it."`
}

type interfaceSpec struct {
	origin
	name      value[interfaceName]
	Type      *value[linkType]                   `key:"type" doc:"Default: vlan with a parent, bond with a mode, else ethernet."`
	Ports     []value[text]                      `key:"ports" doc:"NIC roles; for a bridge, other interfaces too."`
	Parent    *value[text]                       `key:"parent" doc:"The interface or NIC role under a VLAN."`
	ID        *value[vlanID]                     `key:"id" doc:"The VLAN's tag."`
	Mode      *value[bondMode]                   `key:"mode" doc:"The bond's mode. Default: active-backup."`
	Options   map[string]*value[bondOptionValue] `key:"options" doc:"Bond options, by the kernel's names."`
	MTU       *value[mtu]                        `key:"mtu" doc:"In bytes."`
	DHCP      *value[boolean]                    `key:"dhcp" doc:"Short for ipv4: dhcp."`
	IPv4      *value[Method]                     `key:"ipv4" doc:"How IPv4 addresses are assigned."`
	IPv6      *value[Method]                     `key:"ipv6" doc:"How IPv6 addresses are assigned."`
	Addresses []value[prefix]                    `key:"addresses" doc:"Static addresses, each with its prefix length."`
	Gateway   []value[address]                   `key:"gateway" doc:"The default route's next hop, one for each family."`
	DNS       []value[address]                   `key:"dns" doc:"Name servers."`
	Search    []value[domain]                    `key:"search" doc:"DNS search domains."`
	Routes    []routeSpec                        `key:"routes" doc:"Static routes."`
}

type routeSpec struct {
	origin
	To     *value[prefix]      `key:"to" required:"" doc:"The destination network."`
	Via    *value[address]     `key:"via" doc:"The next hop."`
	Metric *value[wholeNumber] `key:"metric" doc:"The route with the lowest metric is preferred."`
	Table  *value[wholeNumber] `key:"table" doc:"The routing table. Default: main."`
}

type installSpec struct {
	Kargs          []value[karg]          `key:"kargs" doc:"Kernel arguments to append."`
	Console        []value[console]       `key:"console" doc:"Consoles for the kernel and GRUB."`
	Image          *imageSpec             `key:"image" doc:"The OS image. Default: the live system's own."`
	IgnitionSpec   *value[ignitionSpec]   `key:"ignition_spec" doc:"The newest Ignition spec that the OS image reads, such as 3.4.0."`
	SavePartitions []value[partitionGlob] `key:"save_partitions" doc:"GPT names of partitions that survive an install."`
	Generation     *value[generation]     `key:"generation" doc:"Raise it to reinstall once. Default: 1."`
	TakeOver       []value[name]          `key:"take_over" doc:"Fleets whose installs erase may treat as plain CoreOS."`
	After          *value[afterInstall]   `key:"after" doc:"What happens after an install. Default: reboot."`
	Confirm        *value[boolean]        `key:"confirm" doc:"The installed system reports its first boot to piezo watch. Default: false."`
}

type imageSpec struct {
	origin
	URL      *value[webURL]   `key:"url" doc:"Where to fetch the image."`
	File     *value[hostPath] `key:"file" doc:"An absolute path on the live system."`
	SHA256   *value[digest]   `key:"sha256" doc:"The digest of the file as it is served."`
	Insecure *value[boolean]  `key:"insecure" doc:"Accept an image with neither signature nor digest."`
}
