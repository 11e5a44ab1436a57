package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/piezo/inspect/internal/lldp"
)

const sysNet = "/sys/class/net"

func (m *inspector) nics(ctx context.Context) ([]NIC, error) {
	var nics []NIC
	for _, name := range m.Names(sysNet) {
		if dir := m.Follow(sysNet + "/" + name); m.isPhysicalPort(dir) {
			nics = append(nics, m.port(name, dir))
		}
	}
	if m.isThisMachine() && (m.Links || m.LLDP) && m.Exists(m.hostPath("/run/ostree-live")) {
		if err := m.bringPortsUp(ctx, nics); err != nil {
			return nil, err
		}
	}
	for i := range nics {
		nics[i].Carrier, nics[i].Speed = m.link(nics[i].Name)
	}
	if !m.isThisMachine() {
		return nics, nil
	}
	if m.LLDP {
		m.Waiting("the switches to announce themselves (LLDP)")
		if err := listenForNeighbours(ctx, nics); err != nil {
			return nil, err
		}
	}
	return nics, addNetlinkFacts(ctx, nics)
}

// listenForNeighbours listens on all connected ports at once.
func listenForNeighbours(ctx context.Context, nics []NIC) error {
	group, listening := errgroup.WithContext(ctx)
	for i, n := range nics {
		if n.BMC || n.Carrier == nil || !*n.Carrier {
			continue
		}
		group.Go(func() error {
			neighbour, err := lldp.Listen(listening, n.Name)
			if errors.Is(err, fs.ErrPermission) {
				return fmt.Errorf("listening for LLDP on %s: %w; run piezo as root", n.Name, err)
			} else if err != nil {
				return fmt.Errorf("listening for LLDP on %s: %w", n.Name, err)
			}
			nics[i].LLDP = Neighbour(neighbour)
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// The kernel's numbers for link types.
const ethernet, infiniBand = "1", "32"

// isPhysicalPort is false for bonds, VLANs and other software devices, and for
// the virtual functions of an SR-IOV card and their representors.
func (m *inspector) isPhysicalPort(dir string) bool {
	if strings.Contains(dir, "/devices/virtual/") || !m.Exists(dir+"/device") && !strings.Contains(dir, "/devices/") {
		return false
	}
	name := m.Attr(dir + "/phys_port_name")
	representor := strings.Contains(name, "pf") && (strings.Contains(name, "vf") || strings.Contains(name, "sf"))
	return slices.Contains([]string{ethernet, infiniBand, ""}, m.Attr(dir+"/type")) && !representor && m.Readlink(dir+"/device/physfn") == ""
}

func (m *inspector) port(name, dir string) NIC {
	n := NIC{Name: name, Driver: m.Driver(dir + "/device"), MAC: m.permanentMAC(dir), Type: m.portType(dir)}
	if !strings.Contains(path.Dir(dir), "/usb") {
		n.PCI = pciAddressIn(dir)
	}
	for up := path.Dir(dir); strings.Contains(up, "/usb"); up = path.Dir(up) {
		if vendor := m.Attr(up + "/idVendor"); vendor != "" {
			n.BMC = isBMC(vendor+":"+m.Attr(up+"/idProduct"), m.Attr(up+"/product"))
			break
		}
	}
	return n
}

// portType is empty for Ethernet. Radios have Ethernet's link type, but need other profiles.
func (m *inspector) portType(dir string) string {
	switch uevent := m.Attr(dir + "/uevent"); {
	case m.Attr(dir+"/type") == infiniBand:
		return "infiniband"
	case strings.Contains(uevent, "DEVTYPE=wlan"), m.Exists(dir + "/wireless"), m.Readlink(dir+"/phy80211") != "":
		return "wlan"
	case strings.Contains(uevent, "DEVTYPE=wwan"):
		return "wwan"
	}
	return ""
}

// permanentMAC returns the permanent address if sysfs has it. addNetlinkFacts fills in the rest.
func (m *inspector) permanentMAC(dir string) string {
	const permanent, random = "0", "1"
	switch how, own := m.Attr(dir+"/addr_assign_type"), m.Attr(dir+"/bonding_slave/perm_hwaddr"); {
	case how == random:
		return ""
	case own != "":
		return own
	case how == permanent, how == "":
		return m.Attr(dir + "/address")
	}
	return ""
}

// link returns a port's state. A port that is down has neither value; one without a cable has no speed.
func (m *inspector) link(name string) (carrier *bool, speed int) {
	dir := sysNet + "/" + name
	// Drivers spell "unknown" as -1 in 16 or 32 bits.
	if n := m.Number(dir + "/speed"); n != 1<<16-1 && n < 1<<31 {
		speed = int(n)
	}
	return m.Flag(dir + "/carrier"), speed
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
