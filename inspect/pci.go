package inspect

import "strings"

// pciDevices reads sysfs itself, since ghw wants a database of names that a live system lacks.
func (m *machine) pciDevices() []PCIDevice {
	const bus = "/sys/bus/pci/devices"
	var devices []PCIDevice
	for _, address := range m.names(bus) {
		dir := bus + "/" + address
		class := hexID(m.attr(dir + "/class"))
		devices = append(devices, PCIDevice{
			Address: address,
			Class:   class[:min(len(class), 4)], // as lspci -n, without the programming interface
			Vendor:  m.attr(dir + "/vendor"),
			Device:  m.attr(dir + "/device"),
			Driver:  m.driver(dir),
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
