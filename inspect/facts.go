// Package inspect turns a machine into [Facts]: its identity, disks and network
// ports. Start with [Machine], or with [ReadFile] for recorded facts.
// Inspecting never writes to a disk.
package inspect

import (
	"cmp"
	"slices"

	"example.com/piezo/internal/text/ident"
)

// Version is the format version of facts and stamps.
const Version = 1

// Facts is all that rules and templates know of a machine. What the machine
// does not report is left out. Sizes are bytes, speeds Mbit/s.
type Facts struct {
	Version  int         `json:"version"`
	Source   string      `json:"source,omitempty"` // empty unless the facts are [Facts.Assumed]
	System   System      `json:"system,omitzero"`
	Firmware Firmware    `json:"firmware,omitzero"`
	CPU      CPU         `json:"cpu,omitzero"`
	Memory   uint64      `json:"memory,omitempty"`
	Disks    []Disk      `json:"disks,omitempty"`
	NICs     []NIC       `json:"nics,omitempty"`
	PCI      []PCIDevice `json:"pci,omitempty"`
}

// The values of [Facts.Source].
const (
	SourceBMC    = "bmc"    // read from the machine's BMC
	SourceSample = "sample" // copied from a machine of the same model
)

// Assumed reports whether the facts come from somewhere other than an inspection of
// this machine. They say nothing about what its disks contain.
func (f *Facts) Assumed() bool { return f.Source != "" }

// System is the machine's DMI identity, without placeholders.
type System struct {
	Vendor        string `json:"vendor,omitempty"`
	Product       string `json:"product,omitempty"`
	Serial        string `json:"serial,omitempty"`
	UUID          string `json:"uuid,omitempty"`
	SKU           string `json:"sku,omitempty"`
	BoardSerial   string `json:"board_serial,omitempty"`
	ChassisSerial string `json:"chassis_serial,omitempty"`
	AssetTag      string `json:"asset_tag,omitempty"`
	Virtual       bool   `json:"virtual"`
}

// Firmware is how the machine booted.
type Firmware struct {
	Mode       string `json:"mode,omitempty"` // uefi or bios
	SecureBoot bool   `json:"secure_boot"`
	TPM        *bool  `json:"tpm,omitempty"`
	Vendor     string `json:"vendor,omitempty"`
	Version    string `json:"version,omitempty"`
}

// CPU describes the processors. Cores and threads are totals for all sockets.
type CPU struct {
	Arch    string   `json:"arch,omitempty"` // as uname -m spells it
	Vendor  string   `json:"vendor,omitempty"`
	Model   string   `json:"model,omitempty"`
	Sockets int      `json:"sockets,omitempty"`
	Cores   int      `json:"cores,omitempty"`
	Threads int      `json:"threads,omitempty"`
	Flags   []string `json:"flags,omitempty"`
}

// Content is what a disk holds.
type Content string

// The kinds of content. Any other value counts as Data.
const (
	Empty  Content = "empty"
	CoreOS Content = "coreos"
	Data   Content = "data"
)

// A Disk is one physical disk or LUN, however many paths lead to it.
type Disk struct {
	Name       string   `json:"name"`               // the kernel's, which changes between boots
	Path       string   `json:"path,omitempty"`     // the most stable link that names this disk alone
	Links      []string `json:"links,omitempty"`    // all of udev's links, shared ones too
	Location   string   `json:"location,omitempty"` // where it is plugged in, as udev's ID_PATH
	Size       uint64   `json:"size"`
	Transport  string   `json:"transport,omitempty"`
	Rotational *bool    `json:"rotational,omitempty"`
	Removable  bool     `json:"removable"`
	ReadOnly   bool     `json:"read_only"`
	Vendor     string   `json:"vendor,omitempty"`
	Model      string   `json:"model,omitempty"`
	Serial     string   `json:"serial,omitempty"`
	WWN        string   `json:"wwn,omitempty"`
	HCTL       string   `json:"hctl,omitempty"`
	SectorSize int      `json:"sector_size,omitempty"` // logical
	Zoned      string   `json:"zoned,omitempty"`       // host-managed or host-aware
	// Paths has the kernel names of a multipath disk's paths; other disks have none.
	Paths     []string `json:"paths,omitempty"`
	WWID      string   `json:"wwid,omitempty"`  // what multipath calls a disk with several paths
	Table     string   `json:"table,omitempty"` // gpt or dos
	TableUUID string   `json:"table_uuid,omitempty"`
	// Volume is what sits on the whole disk, outside any partition.
	Volume
	Partitions []Partition `json:"partitions,omitempty"`
	Content    Content     `json:"content,omitempty"`
	// Unbooted is set when the disk holds a CoreOS image that never booted and has no stamp.
	Unbooted bool `json:"unbooted,omitempty"`
	// Unprobed is set when udev has no record of the disk or could not read it, so it could hold anything.
	Unprobed bool   `json:"unprobed,omitempty"`
	Live     bool   `json:"live"`
	Busy     bool   `json:"busy"` // it or a partition is mounted, swap or held
	Stamp    *Stamp `json:"stamp,omitempty"`
}

// A Volume is the signature on a disk or partition, and what uses it.
type Volume struct {
	FSType  string `json:"fs_type,omitempty"` // as blkid names it: ext4, LVM2_member, isw_raid_member
	FSLabel string `json:"fs_label,omitempty"`
	FSUUID  string `json:"fs_uuid,omitempty"`
	// Holders has the kernel names of the md and device-mapper devices stacked on
	// it, directly or not. A multipath disk's own map and partition maps are not holders.
	Holders []string `json:"holders,omitempty"`
	// HolderLabels has the labels of the filesystems on the holders.
	HolderLabels []string `json:"holder_labels,omitempty"`
	// Mounts is where it or a holder is mounted; "[SWAP]" for swap.
	Mounts []string `json:"mounts,omitempty"`
}

// A Partition is one entry of a disk's table.
type Partition struct {
	Name   string `json:"name"`
	Number int    `json:"number,omitempty"`
	Start  uint64 `json:"start,omitempty"`
	Size   uint64 `json:"size,omitempty"`
	Label  string `json:"label,omitempty"` // the GPT name
	UUID   string `json:"uuid,omitempty"`
	Type   string `json:"type,omitempty"`
	Volume
}

// A NIC is one physical port.
type NIC struct {
	Name      string    `json:"name"`
	AltNames  []string  `json:"altnames,omitempty"`
	MAC       string    `json:"mac,omitempty"`  // the permanent address
	Type      string    `json:"type,omitempty"` // infiniband, wlan or wwan; empty for Ethernet
	Driver    string    `json:"driver,omitempty"`
	PCI       string    `json:"pci,omitempty"`
	Speed     int       `json:"speed,omitempty"`
	Carrier   *bool     `json:"carrier,omitempty"`
	Addresses []string  `json:"addresses,omitempty"` // with prefix length
	BMC       bool      `json:"bmc"`
	LLDP      Neighbour `json:"lldp,omitzero"`
}

// A Neighbour is what the switch at the other end of a port announces over LLDP.
type Neighbour struct {
	Switch      string `json:"switch,omitempty"`
	Chassis     string `json:"chassis,omitempty"`
	Port        string `json:"port,omitempty"`
	Description string `json:"description,omitempty"`
	VLANs       []int  `json:"vlans,omitempty"`
}

// A PCIDevice has its ids in lower-case hex without a prefix.
type PCIDevice struct {
	Address string `json:"address"`
	Class   string `json:"class,omitempty"`
	Vendor  string `json:"vendor,omitempty"`
	Device  string `json:"device,omitempty"`
	Driver  string `json:"driver,omitempty"`
}

// Placeholder reports whether a serial, UUID or other id is filler that
// identifies nothing, such as "To Be Filled By O.E.M." or a run of zeros.
func Placeholder(text string) bool { return ident.Placeholder(text) }

// Serial returns the system's serial, or else the board's, or else the chassis's.
func (f *Facts) Serial() string {
	return cmp.Or(f.System.Serial, f.System.BoardSerial, f.System.ChassisSerial)
}

// MACs returns the MAC of each port, in physical order. It leaves out the
// BMC's virtual port, which has the same MAC in every server.
func (f *Facts) MACs() []string {
	var macs []string
	for _, nic := range f.NICs {
		if !nic.BMC && nic.MAC != "" && !slices.Contains(macs, nic.MAC) {
			macs = append(macs, nic.MAC)
		}
	}
	return macs
}
