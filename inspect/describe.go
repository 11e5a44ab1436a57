package inspect

import (
	"cmp"
	"path"
	"strings"
)

// describe reads what a physical device says of itself. udev is asked first,
// since sysfs cuts text short.
func (m *machine) describe(b *block, siblings []string) {
	device := b.dir + "/device"
	fallback := func(value, attribute string) string {
		if value != "" {
			return value
		}
		return m.attr(device + "/" + attribute)
	}
	b.disk = Disk{
		Name:       b.name,
		Size:       b.size,
		Location:   b.props["ID_PATH"],
		Transport:  b.transport(),
		Rotational: m.flag(b.dir + "/queue/rotational"),
		Removable:  m.number(b.dir+"/removable") == 1,
		ReadOnly:   m.number(b.dir+"/ro") == 1,
		SectorSize: int(m.number(b.dir + "/queue/logical_block_size")),
		Vendor:     fallback(b.decoded("ID_VENDOR"), "vendor"),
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
		if bus := m.attr(place + "/transport"); bus != "" && bus != "pcie" || strings.Contains(place, "/nvme-fabrics/") {
			d.Transport = "nvme-of"
		}
	case "scsi":
		if host, _, ok := strings.Cut(d.HCTL, ":"); ok && m.exists("/sys/class/srp_host/host"+host) {
			d.Transport = "srp"
		}
	}
	if address := pciAddressIn(place); d.Location == "" && address != "" {
		d.Location = "pci-" + address
	}
}

// transports are told by a part of the device's place in sysfs or of udev's ID_PATH.
// The first that fits wins: a SATA disk in a USB enclosure is usb.
var transports = []struct{ name, inSysfs, inPath string }{
	{"usb", "/usb", "-usb"},
	{"fc", "/rport-", "fc-0x"},
	{"fc", "/rport-", "-zfcp-"},
	{"iscsi", "/session", "-iscsi-"},
	{"sas", "/end_device-", "-sas-"},
	{"sata", "/ata", "-ata-"},
}

// families are told by the kernel's name for the device.
var families = []struct{ prefix, transport string }{
	{"nvme", "nvme"}, {"vd", "virtio"}, {"xvd", "xen"}, {"mmcblk", "mmc"}, {"dasd", "dasd"}, {"pmem", "pmem"},
}

func (b *block) transport() string {
	for _, f := range families {
		if strings.HasPrefix(b.name, f.prefix) {
			return f.transport
		}
	}
	for _, t := range transports {
		if strings.Contains(b.dir, t.inSysfs) {
			return t.name
		}
	}
	for _, t := range transports {
		if strings.Contains(b.props["ID_PATH"], t.inPath) {
			return t.name
		}
	}
	switch {
	case b.props["ID_BUS"] == "usb", b.props["ID_USB_DRIVER"] != "":
		return "usb"
	case b.props["ID_BUS"] == "ata":
		return "sata"
	case strings.HasPrefix(b.name, "sd"):
		return "scsi"
	}
	return ""
}

// nvmeController finds the folder of a namespace's controller. Under the kernel's
// own multipath, nvme0n1 belongs to a subsystem and is reached through nvme0c0n1.
func (m *machine) nvmeController(b *block, siblings []string) string {
	parent := path.Dir(b.dir)
	if !strings.Contains(parent, "/nvme-subsystem/") {
		if target := m.follow(b.dir + "/device"); target != b.dir+"/device" {
			return target
		}
		return parent
	}
	subsystem := b.name[:strings.LastIndex(b.name, "n")]
	var controllers []string
	for _, name := range siblings {
		if strings.HasPrefix(name, subsystem+"c") {
			controllers = append(controllers, path.Dir(m.follow("/sys/block/"+name)))
		}
	}
	for _, name := range m.names(parent) {
		if number, ok := strings.CutPrefix(name, "nvme"); ok && isNumber(number) {
			controllers = append(controllers, m.follow(parent+"/"+name))
		}
	}
	return cmp.Or(append(sortedSet(controllers), parent)...)
}

func (b *block) model() string {
	model := strings.TrimSpace(cmp.Or(b.decoded("ID_MODEL"), b.props["ID_NAME"]))
	// The rules of sg3_utils cut a SATA model to SCSI's 16 characters; ID_SERIAL keeps it whole.
	whole, ok := strings.CutSuffix(b.props["ID_SERIAL"], "_"+b.props["ID_SERIAL_SHORT"])
	if rest, cut := strings.CutPrefix(whole, strings.ReplaceAll(model, " ", "_")); ok && cut && len(model) >= 15 && b.props["ID_BUS"] == "ata" {
		return model + strings.ReplaceAll(rest, "_", " ")
	}
	return model
}

// serial is the one printed on the label. For a SCSI disk ID_SERIAL_SHORT is often its WWN.
func (m *machine) serial(b *block, wwn string) string {
	if serial := cmp.Or(b.props["SCSI_IDENT_SERIAL"], b.props["ID_SCSI_SERIAL"]); serial != "" {
		return serial
	}
	short := b.props["ID_SERIAL_SHORT"]
	if !strings.HasPrefix(b.name, "sd") {
		if serial := cmp.Or(short, b.props["ID_SERIAL"]); serial != "" && (short != "" || b.props["ID_MODEL"] == "") {
			return serial
		}
		return cmp.Or(m.attr(b.dir+"/device/serial"), m.attr(b.dir+"/serial"))
	}
	if bus := b.props["ID_BUS"]; short != "" && (bus == "ata" || bus == "usb") {
		return short
	}
	const header = 4
	if page, _ := m.read(b.dir + "/device/vpd_pg80"); len(page) > header {
		return page[header:]
	}
	if strings.HasSuffix(wwn, strings.ToLower(short)) {
		return ""
	}
	return short
}

func (m *machine) wwn(b *block) string {
	wwn := cmp.Or(b.props["ID_WWN_WITH_EXTENSION"], b.props["ID_WWN"])
	switch {
	case wwn != "":
	case strings.HasPrefix(b.name, "nvme"):
		wwn = m.attr(b.dir + "/wwid")
	case !b.found:
		if digits, ok := strings.CutPrefix(m.attr(b.dir+"/device/wwid"), "naa."); ok {
			wwn = "0x" + digits
		}
	}
	return lower(wwn)
}
