package inspect

import (
	"net"
	"slices"
	"strings"

	"example.com/piezo/internal/text/ident"
)

// normalize gives facts the same spelling and order, whether they come from a
// machine or from a file.
func (f *Facts) normalize() {
	f.Version = Version
	s := &f.System
	apply(normalName, &s.Vendor, &s.Product, &s.SKU, &f.Firmware.Vendor, &f.Firmware.Version, &f.CPU.Vendor, &f.CPU.Model)
	apply(normalID, &s.Serial, &s.UUID, &s.BoardSerial, &s.ChassisSerial, &s.AssetTag)
	apply(lowerName, &f.Source, &s.UUID, &f.Firmware.Mode, &f.CPU.Arch)
	applyEach(ident.Printable, f.CPU.Flags)
	for i := range f.Disks {
		f.Disks[i].normalize()
	}
	choosePaths(f.Disks, nil)
	slices.SortFunc(f.Disks, CompareDisks)
	for i := range f.NICs {
		f.NICs[i].normalize()
	}
	slices.SortFunc(f.NICs, CompareNICs)
	for i := range f.PCI {
		p := &f.PCI[i]
		apply(hexID, &p.Address, &p.Class, &p.Vendor, &p.Device)
		p.Driver = normalName(p.Driver)
	}
	slices.SortFunc(f.PCI, func(a, b PCIDevice) int { return compareNatural(a.Address, b.Address) })
}

func (d *Disk) normalize() {
	apply(ident.Printable, &d.Name, &d.Path, &d.Location, &d.HCTL, &d.WWID)
	apply(normalName, &d.Vendor, &d.Model)
	apply(lowerName, &d.Transport, &d.Zoned, &d.WWN, &d.Table, &d.TableUUID)
	applyEach(ident.Printable, d.Links)
	applyEach(ident.Printable, d.Paths)
	d.Serial = normalID(d.Serial)
	if ident.PlaceholderWWN(d.WWN) {
		d.WWN = ""
	}
	if d.WWID == "" && len(d.Paths) > 1 && !strings.HasPrefix(d.Transport, "nvme") {
		d.WWID = d.likelyWWID()
	}
	d.Volume.normalize()
	for i := range d.Partitions {
		p := &d.Partitions[i]
		apply(ident.Printable, &p.Name, &p.Label)
		apply(lowerName, &p.UUID, &p.Type)
		p.normalize()
	}
	if d.Stamp != nil {
		d.Stamp.normalize()
	}
	d.Content = Content(strings.ToLower(ident.Printable(string(d.Content))))
	switch {
	case d.Unprobed:
		d.Content = Data
	case d.Content == "" && d.classify() == Empty:
		// A file that gives no content does not prove that the disk is empty.
	case d.Content == "", d.Content == Empty && (d.Stamp != nil || d.FSType != "" || !d.Unbooted):
		d.Content = d.classify()
	case d.Content == CoreOS && (d.FSType != "" || slices.ContainsFunc(d.Partitions, Partition.holdsOtherData)):
		d.Content = Data
	case d.Content != Empty && d.Content != CoreOS:
		d.Content = Data
	}
}

// likelyWWID derives the wwid of a multipath disk whose facts file gives none.
func (d *Disk) likelyWWID() string {
	for _, link := range append([]string{d.Path}, d.Links...) {
		if wwid, ok := strings.CutPrefix(link, "/dev/disk/by-id/dm-uuid-mpath-"); ok {
			return wwid
		}
	}
	if naa, ok := strings.CutPrefix(d.WWN, "0x"); ok {
		return "3" + naa
	}
	return ""
}

func (v *Volume) normalize() {
	apply(ident.Printable, &v.FSType, &v.FSLabel, &v.FSUUID)
	applyEach(ident.Printable, v.Holders)
	applyEach(ident.Printable, v.HolderLabels)
	applyEach(ident.Printable, v.Mounts)
}

func (n *NIC) normalize() {
	apply(ident.Printable, &n.Name, &n.LLDP.Switch, &n.LLDP.Chassis, &n.LLDP.Port, &n.LLDP.Description)
	applyEach(ident.Printable, n.AltNames)
	applyEach(ident.Printable, n.Addresses)
	n.Driver, n.PCI, n.Speed = normalName(n.Driver), lowerName(n.PCI), max(n.Speed, 0)
	n.MAC, _ = canonicalMAC(n.MAC)
	n.BMC = n.BMC || slices.Contains(sharedBMCMACs, n.MAC)
	// Older and hand-written facts have no type.
	switch n.Type = lowerName(n.Type); {
	case n.Type == "ethernet":
		n.Type = ""
	case n.Type != "":
	case len(n.MAC) > len("02:00:5e:10:00:01"), strings.HasPrefix(n.Name, "ib") && n.MAC == "":
		n.Type = "infiniband"
	case strings.HasPrefix(n.Name, "wl"):
		n.Type = "wlan"
	case strings.HasPrefix(n.Name, "ww"):
		n.Type = "wwan"
	}
}

// sharedBMCMACs are the same on the BMC's port of every Supermicro server.
var sharedBMCMACs = []string{"be:3a:f2:b6:05:9f", "b0:3a:f2:b6:05:9f"}

// canonicalMAC accepts any usual spelling. A placeholder gives "" and is not an error.
func canonicalMAC(s string) (mac string, ok bool) {
	s = normalName(s)
	addr, err := net.ParseMAC(s)
	if err != nil {
		return "", s == ""
	}
	if mac = addr.String(); strings.Trim(mac, "0:") == "" || strings.Trim(mac, "f:") == "" {
		return "", true
	}
	return mac, true
}

func apply(normalize func(string) string, fields ...*string) {
	for _, f := range fields {
		*f = normalize(*f)
	}
}

func applyEach(normalize func(string) string, list []string) {
	for i, s := range list {
		list[i] = normalize(s)
	}
}

func normalName(s string) string {
	if s = ident.Printable(s); ident.PlaceholderName(s) {
		return ""
	}
	return s
}

func normalID(s string) string {
	if s = ident.Printable(s); Placeholder(s) {
		return ""
	}
	return s
}

func lowerName(s string) string { return strings.ToLower(normalName(s)) }

func hexID(s string) string { return strings.TrimPrefix(lowerName(s), "0x") }

func sortedSet(list []string) []string {
	slices.SortFunc(list, compareNatural)
	return slices.Compact(list)
}
