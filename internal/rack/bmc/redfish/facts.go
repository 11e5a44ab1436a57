package redfish

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/ident"
)

// Power returns the power state when the session was opened: On, Off, PoweringOn and so on.
func (s *Session) Power() string { return cmp.Or(ident.Printable(s.system.PowerState), "unknown") }

// IDs returns facts with only what identifies the machine: its model, serial, UUID and ports.
func (s *Session) IDs() (*inspect.Facts, error) {
	facts, _, err := s.read(factsPart{"network ports", s.readPorts})
	return facts, err
}

// Facts returns what the BMC knows about the machine. A part that the BMC refuses
// to show is left out, and there is a warning for it.
func (s *Session) Facts() (facts *inspect.Facts, warnings []string, err error) {
	facts, warnings, err = s.read(
		factsPart{"network ports", s.readPorts}, factsPart{"types of the network ports", s.readPortTypes},
		factsPart{"disks", s.readDisks}, factsPart{"processors", s.readProcessors}, factsPart{"Secure Boot setting", s.readSecureBoot},
	)
	if err == nil && len(facts.Disks) == 0 {
		warnings = append(warnings, "the facts have no disks; many BMCs list them only after the machine has been powered on")
	}
	return facts, warnings, err
}

// A factsPart reads some facts. It changes nothing if it fails.
type factsPart struct {
	name string
	read func(*inspect.Facts) error
}

func (s *Session) read(parts ...factsPart) (*inspect.Facts, []string, error) {
	facts := s.system.summary()
	var warnings []string
	for _, part := range parts {
		if err := part.read(facts); statusOf(err) != 0 {
			warnings = append(warnings, fmt.Sprintf("cannot read the %s: %v", part.name, err))
		} else if err != nil {
			return nil, nil, s.explain(err)
		}
	}
	// Reading them back drops placeholders, sorts the devices and names them.
	data, err := json.Marshal(facts)
	if err == nil {
		facts, err = inspect.Parse(s.address.Host, data)
	}
	return facts, warnings, err
}

func (s system) summary() *inspect.Facts {
	f := &inspect.Facts{Version: inspect.Version, Source: inspect.SourceBMC, Memory: uint64(min(max(s.MemorySummary.TotalSystemMemoryGiB, 0), 1<<30) * (1 << 30))}
	f.System = inspect.System{Vendor: s.Manufacturer, Product: s.Model, UUID: s.UUID, AssetTag: s.AssetTag, Virtual: s.SystemType == "Virtual"}
	f.System.Serial, f.System.SKU = s.serialAndSKU()
	f.Firmware.Mode = map[string]string{"UEFI": "uefi", "Legacy": "bios"}[s.Boot.Mode]
	for _, module := range s.TrustedModules {
		if state := module.Status.State; state == "Enabled" || f.Firmware.TPM == nil && (state == "Absent" || state == "Disabled") {
			f.Firmware.TPM = new(state == "Enabled")
		}
	}
	return f
}

func (s *Session) readSecureBoot(f *inspect.Facts) error {
	setting, err := get[struct{ SecureBootEnable bool }](s, s.system.SecureBoot)
	f.Firmware.SecureBoot = setting.SecureBootEnable
	return err
}

func (s *Session) readProcessors(f *inspect.Facts) error {
	all, err := members[processor](s, s.system.Processors)
	if err != nil {
		return err
	}
	for _, p := range all {
		if p.absent() || cmp.Or(p.ProcessorType, "CPU") != "CPU" {
			continue
		}
		cpu := &f.CPU
		cpu.Sockets, cpu.Cores, cpu.Threads = cpu.Sockets+1, cpu.Cores+p.TotalCores, cpu.Threads+p.TotalThreads
		cpu.Model, cpu.Arch = p.Model, map[string]string{"x86-64": "x86_64", "ARM-A64": "aarch64"}[p.InstructionSet]
		switch maker := strings.ToLower(p.Manufacturer); {
		case strings.Contains(maker, "intel"):
			cpu.Vendor = "GenuineIntel"
		case strings.Contains(maker, "amd"), strings.Contains(maker, "advanced micro"):
			cpu.Vendor = "AuthenticAMD"
		}
	}
	return nil
}

func (s *Session) readPorts(f *inspect.Facts) error {
	ports, err := members[ethernetInterface](s, s.system.EthernetInterfaces)
	if err != nil {
		return err
	}
	for _, port := range ports {
		nic := inspect.NIC{MAC: firstMAC(port.PermanentMACAddress, port.MACAddress), BMC: port.leadsToBMC()}
		// BMCs also say LinkDown of a connected port that the host has not switched on.
		if port.LinkStatus == "LinkUp" {
			nic.Carrier, nic.Speed = new(true), port.SpeedMbps
		}
		if !port.absent() && port.EthernetInterfaceType != "Virtual" {
			addPort(f, nic)
		}
	}
	if len(f.MACs()) > 0 {
		return nil
	}
	// Some BMCs list the ports only under the chassis.
	functions, err := s.networkFunctions()
	for _, function := range functions {
		if function.NetDevFuncType == "Ethernet" {
			addPort(f, inspect.NIC{MAC: function.mac()})
		}
	}
	return err
}

// readPortTypes finds the InfiniBand ports that a BMC lists among the Ethernet ones.
func (s *Session) readPortTypes(f *inspect.Facts) error {
	functions, err := s.networkFunctions()
	for i, nic := range f.NICs {
		if slices.ContainsFunc(functions, func(n networkFunction) bool { return n.NetDevFuncType == "InfiniBand" && n.mac() == nic.MAC }) {
			f.NICs[i].Type = "infiniband"
		}
	}
	if statusOf(err) != 0 {
		return nil // many BMCs have a link to the adapters, and nothing behind it
	}
	return err
}

func (s *Session) networkFunctions() ([]networkFunction, error) {
	if len(s.system.Links.Chassis) == 0 {
		return nil, nil
	}
	chassis, err := get[struct {
		NetworkAdapters link
		Links           struct{ ComputerSystems []link }
	}](s, s.system.Links.Chassis[0])
	if err != nil || len(chassis.Links.ComputerSystems) > 1 { // the adapters could be another machine's
		return nil, err
	}
	type adapter struct{ NetworkDeviceFunctions link }
	adapters, err := members[adapter](s, chassis.NetworkAdapters)
	if err != nil {
		return nil, err
	}
	functions, err := each(adapters, func(a adapter) ([]networkFunction, error) {
		return members[networkFunction](s, a.NetworkDeviceFunctions)
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(functions...), nil
}

func (n networkFunction) mac() string {
	return firstMAC(n.Ethernet.PermanentMACAddress, n.Ethernet.MACAddress)
}

// firstMAC returns the first real Ethernet address, or "".
func firstMAC(candidates ...string) string {
	for _, text := range candidates {
		if mac, _ := hex.DecodeString(ident.MACKey(text)); len(mac) == 6 {
			return net.HardwareAddr(mac).String()
		}
	}
	return ""
}

func addPort(f *inspect.Facts, nic inspect.NIC) {
	if nic.MAC != "" && !slices.ContainsFunc(f.NICs, func(other inspect.NIC) bool { return other.MAC == nic.MAC }) {
		f.NICs = append(f.NICs, nic)
	}
}
