package inspect

import (
	"net"
	"slices"
	"strings"
	"unicode"

	"example.com/piezo/internal/text/ident"
)

// clean gives facts their one spelling and order, whether they come from a
// machine or from a file.
func (f *Facts) clean() {
	f.Version = Version
	s := &f.System
	apply(words, &s.Vendor, &s.Product, &s.SKU, &f.Firmware.Vendor, &f.Firmware.Version, &f.CPU.Vendor, &f.CPU.Model)
	apply(id, &s.Serial, &s.UUID, &s.BoardSerial, &s.ChassisSerial, &s.AssetTag)
	apply(lower, &s.UUID, &f.Firmware.Mode, &f.CPU.Arch)
	applyEach(text, f.CPU.Flags)
	for i := range f.Disks {
		f.Disks[i].clean()
	}
	choosePaths(f.Disks, nil)
	slices.SortFunc(f.Disks, CompareDisks)
	for i := range f.NICs {
		f.NICs[i].clean()
	}
	slices.SortFunc(f.NICs, CompareNICs)
	for i := range f.PCI {
		p := &f.PCI[i]
		apply(hexID, &p.Address, &p.Class, &p.Vendor, &p.Device)
		p.Driver = words(p.Driver)
	}
	slices.SortFunc(f.PCI, func(a, b PCIDevice) int { return natural(a.Address, b.Address) })
}

func (d *Disk) clean() {
	apply(text, &d.Name, &d.Path, &d.Location, &d.HCTL, &d.WWID)
	apply(words, &d.Vendor, &d.Model)
	apply(lower, &d.Transport, &d.WWN, &d.Table, &d.TableUUID)
	applyEach(text, d.Links)
	applyEach(text, d.Paths)
	d.Serial = id(d.Serial)
	if ident.PlaceholderWWN(d.WWN) {
		d.WWN = ""
	}
	if d.WWID == "" && len(d.Paths) > 1 && !strings.HasPrefix(d.Transport, "nvme") {
		d.WWID = d.likelyWWID()
	}
	d.Volume.clean()
	for i := range d.Partitions {
		p := &d.Partitions[i]
		apply(text, &p.Name, &p.Label)
		apply(lower, &p.UUID, &p.Type)
		p.clean()
	}
	if d.Stamp != nil {
		d.Stamp.clean()
	}
	d.Content = Content(strings.ToLower(text(string(d.Content))))
	switch {
	case d.Unprobed:
		d.Content = Data
	case d.Content == "" && d.classify() == Empty:
		// A file that says nothing of a disk does not vouch that it is empty.
	case d.Content == "", d.Content == Empty && (d.Stamp != nil || d.FSType != ""):
		d.Content = d.classify()
	case d.Content != Empty && d.Content != CoreOS:
		d.Content = Data
	}
}

// likelyWWID serves a file that gives a multipath disk no wwid.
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

func (v *Volume) clean() {
	apply(text, &v.FSType, &v.FSLabel, &v.FSUUID)
	applyEach(text, v.Holders)
	applyEach(text, v.HolderLabels)
	applyEach(text, v.Mounts)
}

func (n *NIC) clean() {
	apply(text, &n.Name, &n.LLDP.Switch, &n.LLDP.Chassis, &n.LLDP.Port, &n.LLDP.Description)
	applyEach(text, n.AltNames)
	applyEach(text, n.Addresses)
	n.Driver, n.PCI, n.Speed = words(n.Driver), lower(n.PCI), max(n.Speed, 0)
	n.MAC, _ = canonicalMAC(n.MAC)
	n.BMC = n.BMC || slices.Contains(sharedBMCMACs, n.MAC)
}

// sharedBMCMACs are the same on the BMC's port of every Supermicro server.
var sharedBMCMACs = []string{"be:3a:f2:b6:05:9f", "b0:3a:f2:b6:05:9f"}

// canonicalMAC takes any usual spelling. Filler is no address, and no error.
func canonicalMAC(s string) (mac string, ok bool) {
	s = words(s)
	addr, err := net.ParseMAC(s)
	if err != nil {
		return "", s == ""
	}
	if mac = addr.String(); strings.Trim(mac, "0:") == "" || strings.Trim(mac, "f:") == "" {
		return "", true
	}
	return mac, true
}

func apply(clean func(string) string, fields ...*string) {
	for _, f := range fields {
		*f = clean(*f)
	}
}

func applyEach(clean func(string) string, list []string) {
	for i, s := range list {
		list[i] = clean(s)
	}
}

// text drops control characters, invisible ones, broken UTF-8 and outer spaces.
func text(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		s = strings.Map(func(r rune) rune {
			if r == unicode.ReplacementChar || !unicode.IsGraphic(r) {
				return -1
			}
			return r
		}, s)
	}
	return strings.TrimSpace(s)
}

func words(s string) string {
	if s = text(s); ident.PlaceholderName(s) {
		return ""
	}
	return s
}

func id(s string) string {
	if s = text(s); Placeholder(s) {
		return ""
	}
	return s
}

func lower(s string) string { return strings.ToLower(words(s)) }

func hexID(s string) string { return strings.TrimPrefix(lower(s), "0x") }

func sortedSet(list []string) []string {
	slices.SortFunc(list, natural)
	return slices.Compact(list)
}
