package inspect

import "strings"

// pciDevices reads sysfs itself, since ghw wants a database of names that a live system lacks.
func (m *inspector) pciDevices() []PCIDevice {
	const bus = "/sys/bus/pci/devices"
	var devices []PCIDevice
	for _, address := range m.Names(bus) {
		dir := bus + "/" + address
		class := hexID(m.Attr(dir + "/class"))
		devices = append(devices, PCIDevice{
			Address: address,
			Class:   class[:min(len(class), 4)], // as lspci -n, without the programming interface
			Vendor:  m.Attr(dir + "/vendor"),
			Device:  m.Attr(dir + "/device"),
			Driver:  m.Driver(dir),
		})
	}
	return devices
}

// pciAddressIn finds the PCI function nearest to a device in its sysfs path.
func pciAddressIn(dir string) (address string) {
	for step := range strings.SplitSeq(dir, "/") {
		if isPCIAddress(step) {
			address = step
		}
	}
	return address
}
