package inspect

import (
	"context"
	"path"
	"slices"
	"strings"
)

const sysNet = "/sys/class/net"

func (m *machine) nics(ctx context.Context) ([]NIC, error) {
	var nics []NIC
	for _, name := range m.names(sysNet) {
		if dir := m.follow(sysNet + "/" + name); m.physical(dir) {
			nics = append(nics, m.port(name, dir))
		}
	}
	if m.real() && (m.Links || m.LLDP) && m.exists(m.onHost("/run/ostree-live")) {
		if err := m.raisePorts(ctx, nics); err != nil {
			return nil, err
		}
	}
	for i := range nics {
		nics[i].Carrier, nics[i].Speed = m.link(nics[i].Name)
	}
	if !m.real() {
		return nics, nil
	}
	if m.LLDP {
		m.Waiting("the switches to announce themselves (LLDP)")
		if err := listenForNeighbours(ctx, nics); err != nil {
			return nil, err
		}
	}
	return nics, askKernel(ctx, nics)
}

// physical leaves out bonds, VLANs and other software, and the virtual functions
// of an SR-IOV card with their representors.
func (m *machine) physical(dir string) bool {
	const ethernet, infiniBand = "1", "32"
	if strings.Contains(dir, "/devices/virtual/") || !m.exists(dir+"/device") && !strings.Contains(dir, "/devices/") {
		return false
	}
	name := m.attr(dir + "/phys_port_name")
	representor := strings.Contains(name, "pf") && (strings.Contains(name, "vf") || strings.Contains(name, "sf"))
	return slices.Contains([]string{ethernet, infiniBand, ""}, m.attr(dir+"/type")) && !representor && m.readlink(dir+"/device/physfn") == ""
}

func (m *machine) port(name, dir string) NIC {
	n := NIC{Name: name, Driver: m.driver(dir + "/device"), MAC: m.permanentMAC(dir)}
	if !strings.Contains(path.Dir(dir), "/usb") {
		n.PCI = pciAddressIn(dir)
	}
	for up := path.Dir(dir); strings.Contains(up, "/usb"); up = path.Dir(up) {
		if vendor := m.attr(up + "/idVendor"); vendor != "" {
			n.BMC = isBMC(vendor+":"+m.attr(up+"/idProduct"), m.attr(up+"/product"))
			break
		}
	}
	return n
}

// permanentMAC is what sysfs knows of it. netlink knows more.
func (m *machine) permanentMAC(dir string) string {
	const permanent, random = "0", "1"
	switch how, own := m.attr(dir+"/addr_assign_type"), m.attr(dir+"/bonding_slave/perm_hwaddr"); {
	case how == random:
		return ""
	case own != "":
		return own
	case how == permanent, how == "":
		return m.attr(dir + "/address")
	}
	return ""
}

// link is a port's state. A port that is down has neither; one without a cable has no speed.
func (t tree) link(name string) (carrier *bool, speed int) {
	dir := sysNet + "/" + name
	// Drivers spell "unknown" as -1 in 16 or 32 bits.
	if n := t.number(dir + "/speed"); n != 1<<16-1 && n < 1<<31 {
		speed = int(n)
	}
	return t.flag(dir + "/carrier"), speed
}

// bmcUSBIDs are the network adapters that BMCs show to their hosts. Names and
// drivers prove nothing: real adapters have the same.
var bmcUSBIDs = []string{
	"0b1f:03ee",              // Supermicro (Insyde)
	"046b:ffb0",              // AMI
	"413c:a102",              // Dell iDRAC
	"04b3:4010", "04b3:0325", // IBM, Lenovo
	"03f0:2927", // HPE iLO
}

func isBMC(usbID, product string) bool {
	product = strings.ToLower(product)
	return slices.Contains(bmcUSBIDs, strings.ToLower(usbID)) || strings.Contains(product, "virtual nic") || strings.Contains(product, "virtual ethernet")
}
