// Package rules decides what a fleet wants done with a machine. Start with
// [Load], then [Fleet.Decide]. Deciding does no I/O: the same fleet and facts
// give the same decision, whatever the order of files or kernel names.
package rules

import (
	"net/netip"

	"example.com/piezo/inspect"
)

// An Action is what is to happen to a machine.
type Action string

// The actions.
const (
	Install Action = "install"
	Keep    Action = "keep"
	Refuse  Action = "refuse"
	Retire  Action = "retire"
)

// OS is the disk role that CoreOS is installed to.
const OS = "os"

// A Decision is all that a fleet says about one machine, with the reasons.
type Decision struct {
	Action Action
	Fleet  *Fleet
	Facts  *inspect.Facts
	// Installed is the disk that carries this fleet's stamp for this machine.
	// If the action is Install, this is a reinstall.
	Installed *inspect.Disk
	// Retirement is set if a retire rule matches, even if the machine is kept or refused.
	// Such a decision is never Complete.
	Retirement *Retirement
	// Complete is set when every setting and role below is resolved, so that a
	// config can be rendered, even if the machine is kept or refused.
	Complete bool

	Row      Pos      // the machine's row in machines.csv, if any
	Rules    []string // the rules that apply, in layer order
	Hostname string
	Labels   map[string]string
	Disks    map[string]DiskRole
	Erase    map[string]Erase // by disk role, also for a role that found no disk
	NICs     map[string]NICRole
	Network  []Interface // by name
	// NetworkComplete is set when Network is resolved, even if other settings are not.
	NetworkComplete bool

	Templates      []Input // in layer order, each file once
	MachineConfigs []Input
	Base, Pool     *Input
	Settings       Settings
	Preflight      Preflight
	ProtectedIDs   []ProtectedID

	// Data is what templates see. Treat it as read-only.
	// Where the decision is not Complete, it is nil, or a draft with made-up
	// values that serves only to find the templates' own problems in the same run.
	Data     Data
	Problems Problems

	writeRefusals map[string]error // by disk name; nil for a disk that may be written
	doubts        doubts
}

// Erase says what a role's disks may hold and still be overwritten.
type Erase string

// The values of erase. Each allows an empty disk too.
const (
	EraseNever  Erase = "never"
	EraseOwn    Erase = "own"
	EraseCoreOS Erase = "coreos"
	EraseAny    Erase = "any"
)

// A DiskRole is the disks chosen for one purpose, in physical order.
type DiskRole struct {
	Disks []inspect.Disk
	Erase Erase
	LUKS  *LUKS // os only
	Pos   Pos
}

// LUKS is how the root filesystem is encrypted.
type LUKS struct {
	TPM2      bool
	Tang      []Tang
	Threshold int
	Discard   bool
}

// Tang is a key server.
type Tang struct {
	URL, Thumbprint, Advertisement string
}

// A NICRole is the ports chosen for one purpose, in physical order.
type NICRole struct {
	NICs []inspect.NIC
	Pos  Pos
}

// An Interface is one validated entry of network.
type Interface struct {
	Name string
	Type string // ethernet, bond, vlan or bridge
	// Ports are the physical ports: one for ethernet, any number for a bond or
	// bridge. Each has a MAC and belongs to no other interface.
	Ports []inspect.NIC
	// Bridge names the bridge that has this interface as a port.
	Bridge  string
	Parent  string // of a VLAN: another interface's name
	ID      int    // of a VLAN
	Mode    string // of a bond, by name
	Options map[string]string
	MTU     int

	IPv4, IPv6 Method
	Addresses  []netip.Prefix
	Gateways   []netip.Addr // at most one for each address family
	DNS        []netip.Addr
	Search     []string
	Routes     []Route
	Pos        Pos
}

// A Method is how an interface gets its addresses of one family.
type Method string

// The methods. Auto is IPv6's autoconfiguration.
const (
	DHCP   Method = "dhcp"
	Auto   Method = "auto"
	Static Method = "static"
	Off    Method = "off"
)

// A Route is a static route. Via, Metric and Table may be zero.
type Route struct {
	To            netip.Prefix
	Via           netip.Addr
	Metric, Table int
}

// An Input is a file of the fleet that goes into a machine's config.
type Input struct {
	Root  string // the folder of the repository that named it; no path may leave this folder
	Path  string // below Root, clean, with slashes
	Name  string // what messages call it, with the source if the repository is an included one
	Pos   Pos    // where it was named
	Layer string // the rule that named it, or "" for the defaults
	// Overrides has the layers whose inputs this one may replace entries of.
	// Every rule overrides the defaults.
	Overrides []string
	// Raw is set for a template whose actions are not run.
	Raw bool
	// FilesDir is where a template's local files are, below Root. If it is empty, they are beside the template.
	FilesDir string
}

// Settings are the values under install.
type Settings struct {
	Kargs          []string
	Console        []string
	Image          *Image // nil means the live system's own
	IgnitionSpec   string // the newest that the image reads, such as 3.4.0; empty if it is not set
	SavePartitions []string
	Generation     int
	TakeOver       []string
	After          string // reboot, poweroff or stay
	Confirm        bool   // the installed system reports its first boot
}

// An Image is a named OS image: a URL, or a file on the live system.
type Image struct {
	URL, File string
	SHA256    string
	Insecure  bool
	Pos       Pos
}

// Add records problems and updates the action. A fatal problem refuses the machine.
// An installed machine is kept instead, and its problems become warnings.
func (d *Decision) Add(problems ...Problem) {
	d.Problems = append(d.Problems, problems...)
	if d.Facts != nil && d.Facts.Assumed() {
		d.excuseDoubtful()
	}
	if !d.Problems.Fatal() {
		return
	}
	if d.Installed == nil {
		d.Action = Refuse
		return
	}
	d.Action = Keep
	for i := range d.Problems {
		d.Problems[i].Warning = true
	}
}
