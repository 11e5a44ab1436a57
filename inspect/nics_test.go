package inspect

import (
	"os"
	"testing"

	"example.com/piezo/inspect/internal/sysfs"
)

func TestPorts(t *testing.T) {
	r := newFixture(t)
	const card = "pci0000:17/0000:17:02.0/0000:18:00."
	r.port(card+"1", "eno2", "ice", "02:00:5e:10:00:01", "addr_assign_type=3", "bonding_slave/perm_hwaddr=02:00:5E:10:00:02", "carrier=1", "speed=25000")
	r.port(card+"0", "eno9", "ice", "02:00:5e:10:00:01", "bonding_slave/perm_hwaddr=02:00:5e:10:00:01", "carrier=0", "speed=-1")
	r.port(card+"2", "random", "ice", "7a:11:5e:10:00:03", "addr_assign_type=1", "carrier=0", "speed=4294967295")
	r.port(card+"3", "set", "ice", "7a:11:5e:10:00:04", "addr_assign_type=3")
	r.link(r.port(card+"4", "vf", "iavf", "02:00:5e:10:00:05")+"/../../physfn", "/sys/devices/"+card+"0")
	r.port(card+"5", "representor", "mlx5_core", "02:00:5e:10:00:06", "phys_port_name=pf0vf3")
	r.port(card+"6", "can0", "peak_pci", "", "type=280")
	for _, name := range []string{"lo", "bond0", "bond0.120", "podman0"} {
		r.port("virtual", name, "", "02:00:5e:10:00:01")
	}
	r.write(sysNet, "bonding_masters=bond0")
	equal(t, r.facts().NICs, []NIC{
		{Name: "eno9", MAC: "02:00:5e:10:00:01", Driver: "ice", PCI: "0000:18:00.0", Carrier: new(false)},
		{Name: "eno2", MAC: "02:00:5e:10:00:02", Driver: "ice", PCI: "0000:18:00.1", Carrier: new(true), Speed: 25000},
		{Name: "random", Driver: "ice", PCI: "0000:18:00.2", Carrier: new(false)},
		{Name: "set", Driver: "ice", PCI: "0000:18:00.3"},
	})
}

func TestBMCPortIsKnownByUSBID(t *testing.T) {
	for _, tc := range []struct {
		name, vendor, product, title, driver string
		want                                 bool
	}{
		{"usb0", "0b1f", "03ee", "RNDIS/Ethernet Gadget", "rndis_host", true},
		{"eth0", "046b", "ffb0", "", "cdc_ether", true},
		{"idrac", "413c", "a102", "", "cdc_ether", true},
		{"enp0s20u1", "04b3", "4010", "", "cdc_ether", true},
		{"ibmimm", "04b3", "0325", "", "cdc_ether", true},
		{"enp1s0f4u4", "03f0", "7777", "iLO Virtual NIC", "cdc_ncm", true},
		{"usb0", "0bda", "8156", "USB 10/100/1G/2.5G LAN", "cdc_ncm", false},
		{"idrac", "413c", "b097", "Dock LAN", "cdc_ether", false},
	} {
		r := newFixture(t)
		const hub = "pci0000:00/0000:00:14.0/usb1/1-9"
		r.write("/sys/devices/"+hub, "idVendor=046b", "idProduct=ff01")
		r.write("/sys/devices/"+hub+"/1-9.2", "idVendor="+tc.vendor, "idProduct="+tc.product, "product="+tc.title)
		r.port(hub+"/1-9.2/1-9.2:1.0", tc.name, tc.driver, "02:00:5e:10:00:09")
		equal(t, r.facts().NICs, []NIC{{Name: tc.name, MAC: "02:00:5e:10:00:09", Driver: tc.driver, BMC: tc.want}})
	}
}

// live gives the fixture as the machine under inspection, for tests of its waits.
func (r *fixture) live() *inspector {
	root, err := os.OpenRoot(r.dir)
	r.must(err)
	r.Cleanup(func() { r.must(root.Close()) })
	return &inspector{Options: Options{Waiting: func(string) {}}, Tree: sysfs.Tree{Copy: root}}
}

func TestPortTypes(t *testing.T) {
	r := newFixture(t)
	r.port("pci0000:00/0000:00:03.0", "a", "ixgbe", "02:00:5e:10:00:01")
	r.port("pci0000:00/0000:00:04.0", "b", "mlx5_core", "", "type=32")
	r.port("pci0000:00/0000:00:05.0", "c", "iwlwifi", "02:00:5e:10:00:03", "uevent=DEVTYPE=wlan")
	older := must(Parse("f", []byte("nics: [{name: wlp2s0}, {name: x, mac: '00:00:10:49:fe:80:00:00:00:00:00:00:02:00:5e:00:00:00:00:01'}, {name: y, type: Ethernet}]")))
	var types []string
	for _, nic := range append(r.facts().NICs, older.NICs...) {
		types = append(types, nic.Type)
	}
	equal(t, types, []string{"", "infiniband", "wlan", "infiniband", "wlan", ""})
}
