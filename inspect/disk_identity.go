package inspect

import (
	"cmp"
	"path"
	"strings"
)

// readDiskIdentity reads a physical device's model, ids and transport. It prefers
// udev's values, because sysfs truncates text.
func (m *inspector) readDiskIdentity(b *blockDevice, siblings []string) {
	device := b.dir + "/device"
	fallback := func(value, attribute string) string {
		if value != "" {
			return value
		}
		return m.Attr(device + "/" + attribute)
	}
	b.disk = Disk{
		Name:       b.name,
		Size:       b.size,
		Location:   b.Props["ID_PATH"],
		Transport:  b.transport(),
		Rotational: m.Flag(b.dir + "/queue/rotational"),
		Removable:  m.Number(b.dir+"/removable") == 1,
		ReadOnly:   m.Number(b.dir+"/ro") == 1,
		SectorSize: int(m.Number(b.dir + "/queue/logical_block_size")),
		Zoned:      m.Attr(b.dir + "/queue/zoned"),
		Vendor:     fallback(b.Decoded("ID_VENDOR"), "vendor"),
		Model:      fallback(b.model(), "model"),
		WWN:        m.wwn(b),
	}
	d := &b.disk
	d.Serial = m.serial(b, d.WWN)
	if address := path.Base(path.Dir(path.Dir(b.dir))); strings.Count(address, ":") == 3 {
		d.HCTL = address
	}
	place := b.dir
	switch d.Transport {
	case "nvme":
		place = m.nvmeController(b, siblings)
		if bus := m.Attr(place + "/transport"); bus != "" && bus != "pcie" || strings.Contains(place, "/nvme-fabrics/") {
			d.Transport = "nvme-of"
		}
	case "scsi":
		if host, _, ok := strings.Cut(d.HCTL, ":"); ok && m.Exists("/sys/class/srp_host/host"+host) {
			d.Transport = "srp"
		}
	}
	if address := pciAddressIn(place); d.Location == "" && address != "" {
		d.Location = "pci-" + address
	}
}

// transportsByPath are recognized by a part of the sysfs path or of udev's ID_PATH.
// The first match wins: a SATA disk in a USB enclosure is usb.
var transportsByPath = []struct{ name, inSysfs, inPath string }{
	{"usb", "/usb", "-usb"},
	{"fc", "/rport-", "fc-0x"},
	{"fc", "/rport-", "-zfcp-"},
	{"iscsi", "/session", "-iscsi-"},
	{"sas", "/end_device-", "-sas-"},
	{"sata", "/ata", "-ata-"},
}

// transportsByName are recognized by the kernel's name for the device.
var transportsByName = []struct{ prefix, transport string }{
	{"nvme", "nvme"}, {"vd", "virtio"}, {"xvd", "xen"}, {"mmcblk", "mmc"}, {"dasd", "dasd"}, {"pmem", "pmem"},
}

func (b *blockDevice) transport() string {
	for _, f := range transportsByName {
		if strings.HasPrefix(b.name, f.prefix) {
			return f.transport
		}
	}
	for _, t := range transportsByPath {
		if strings.Contains(b.dir, t.inSysfs) {
			return t.name
		}
	}
	for _, t := range transportsByPath {
		if strings.Contains(b.Props["ID_PATH"], t.inPath) {
			return t.name
		}
	}
	switch {
	case b.Props["ID_BUS"] == "usb", b.Props["ID_USB_DRIVER"] != "":
		return "usb"
	case b.Props["ID_BUS"] == "ata":
		return "sata"
	case strings.HasPrefix(b.name, "sd"):
		return "scsi"
	}
	return ""
}

// nvmeController finds the folder of a namespace's controller. Under the kernel's
// own multipath, nvme0n1 belongs to a subsystem and is reached through nvme0c0n1.
func (m *inspector) nvmeController(b *blockDevice, siblings []string) string {
	parent := path.Dir(b.dir)
	if !strings.Contains(parent, "/nvme-subsystem/") {
		if target := m.Follow(b.dir + "/device"); target != b.dir+"/device" {
			return target
		}
		return parent
	}
	subsystem := b.name[:strings.LastIndex(b.name, "n")]
	var controllers []string
	for _, name := range siblings {
		if strings.HasPrefix(name, subsystem+"c") {
			controllers = append(controllers, path.Dir(m.Follow("/sys/block/"+name)))
		}
	}
	for _, name := range m.Names(parent) {
		if number, ok := strings.CutPrefix(name, "nvme"); ok && isNumber(number) {
			controllers = append(controllers, m.Follow(parent+"/"+name))
		}
	}
	return cmp.Or(append(sortedSet(controllers), parent)...)
}

func (b *blockDevice) model() string {
	model := strings.TrimSpace(cmp.Or(b.Decoded("ID_MODEL"), b.Props["ID_NAME"]))
	// The rules of sg3_utils cut a SATA model to SCSI's 16 characters; ID_SERIAL keeps it whole.
	whole, ok := strings.CutSuffix(b.Props["ID_SERIAL"], "_"+b.Props["ID_SERIAL_SHORT"])
	if rest, cut := strings.CutPrefix(whole, strings.ReplaceAll(model, " ", "_")); ok && cut && len(model) >= 15 && b.Props["ID_BUS"] == "ata" {
		return model + strings.ReplaceAll(rest, "_", " ")
	}
	return model
}

// serial returns the serial on the disk's label. For a SCSI disk, ID_SERIAL_SHORT is often the WWN instead.
func (m *inspector) serial(b *blockDevice, wwn string) string {
	if serial := cmp.Or(b.Props["SCSI_IDENT_SERIAL"], b.Props["ID_SCSI_SERIAL"]); serial != "" {
		return serial
	}
	short := b.Props["ID_SERIAL_SHORT"]
	if !strings.HasPrefix(b.name, "sd") {
		if serial := cmp.Or(short, b.Props["ID_SERIAL"]); serial != "" && (short != "" || b.Props["ID_MODEL"] == "") {
			return serial
		}
		return cmp.Or(m.Attr(b.dir+"/device/serial"), m.Attr(b.dir+"/serial"))
	}
	if bus := b.Props["ID_BUS"]; short != "" && (bus == "ata" || bus == "usb") {
		return short
	}
	const header = 4
	if page, _ := m.Read(b.dir + "/device/vpd_pg80"); len(page) > header {
		return page[header:]
	}
	if strings.HasSuffix(wwn, strings.ToLower(short)) {
		return ""
	}
	return short
}

func (m *inspector) wwn(b *blockDevice) string {
	wwn := cmp.Or(b.Props["ID_WWN_WITH_EXTENSION"], b.Props["ID_WWN"])
	switch {
	case wwn != "":
	case strings.HasPrefix(b.name, "nvme"):
		wwn = m.Attr(b.dir + "/wwid")
	case !b.Complete:
		if digits, ok := strings.CutPrefix(m.Attr(b.dir+"/device/wwid"), "naa."); ok {
			wwn = "0x" + digits
		}
	}
	return lowerName(wwn)
}
