package inspect

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/jaypipes/ghw"
	"golang.org/x/sys/unix"

	"example.com/piezo/inspect/internal/udev"
	"example.com/piezo/internal/text/problem"
)

// platform reads identity, firmware, processors and memory.
func (m *inspector) platform(ctx context.Context, f *Facts) error {
	if err := m.checkLinksStayInCopy(); err != nil {
		return err
	}
	// The context goes first, or ghw drops the options before it and heeds GHW_CHROOT.
	args := []any{ctx, ghw.WithChroot(cmp.Or(m.Root, "/")), ghw.WithDisableTools(), ghw.WithLogger(slog.New(slog.DiscardHandler))}
	product, productErr := ghw.Product(args...)
	board, boardErr := ghw.Baseboard(args...)
	chassis, chassisErr := ghw.Chassis(args...)
	bios, biosErr := ghw.BIOS(args...)
	cpu, cpuErr := ghw.CPU(args...)
	if err := errors.Join(productErr, boardErr, chassisErr, biosErr, cpuErr); err != nil {
		return err
	}

	f.CPU = CPU{Arch: m.arch(), Sockets: len(cpu.Processors), Cores: int(cpu.TotalCores), Threads: int(cpu.TotalHardwareThreads)}
	if len(cpu.Processors) > 0 {
		first := cpu.Processors[0]
		f.CPU.Vendor, f.CPU.Model, f.CPU.Flags = first.Vendor, first.Model, first.Capabilities
	}
	f.System = System{
		Vendor:        product.Vendor,
		Product:       cmp.Or(normalName(product.Name), m.Attr("/proc/device-tree/model")),
		Serial:        cmp.Or(normalID(product.SerialNumber), m.Attr("/proc/device-tree/serial-number")),
		UUID:          product.UUID,
		SKU:           product.SKU,
		BoardSerial:   board.SerialNumber,
		ChassisSerial: chassis.SerialNumber,
		AssetTag:      cmp.Or(normalID(chassis.AssetTag), board.AssetTag),
	}
	f.System.Virtual = m.virtual(f)
	f.Firmware = m.firmware(f.CPU.Arch)
	f.Firmware.Vendor, f.Firmware.Version = bios.Vendor, bios.Version
	if f.Memory = m.memoryModules(); f.Memory == 0 {
		if memory, err := ghw.Memory(args...); err == nil {
			f.Memory = uint64(memory.TotalPhysicalBytes)
		}
	}
	return nil
}

// checkLinksStayInCopy refuses a copy with links that lead out of it, because ghw would follow them.
func (m *inspector) checkLinksStayInCopy() error {
	if m.isThisMachine() {
		return nil
	}
	read := []string{"/sys/class/dmi/id", "/sys/firmware/devicetree/base", "/sys/devices/system/cpu", "/sys/devices/system/memory", "/proc/cpuinfo", "/proc/meminfo", "/var/log"}
	for _, name := range m.Names(read[0]) {
		read = append(read, read[0]+"/"+name)
	}
	for _, name := range read {
		if err := m.Stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return problem.New(problem.Invalid, problem.Pos{File: m.Root}, "cannot read %s: %v; links in the copy must be relative and stay inside it", name, problem.Cause(err))
		}
	}
	return nil
}

func (m *inspector) arch() string {
	var name unix.Utsname
	if m.isThisMachine() && unix.Uname(&name) == nil {
		return unix.ByteSliceToString(name.Machine[:])
	}
	return m.Attr("/proc/sys/kernel/arch")
}

// hypervisors are prefixes of the DMI vendor or product, for guests without the hypervisor CPU flag.
var hypervisors = []string{"QEMU", "KVM", "VMware", "VirtualBox", "Xen", "Parallels", "Virtual Machine", "OpenStack", "Google Compute Engine", "linux,dummy-virt"}

func (m *inspector) virtual(f *Facts) bool {
	named := slices.ContainsFunc(hypervisors, func(name string) bool {
		return strings.HasPrefix(f.System.Vendor, name) || strings.HasPrefix(f.System.Product, name)
	})
	return named || slices.Contains(f.CPU.Flags, "hypervisor") || m.Attr("/sys/hypervisor/type") != ""
}

func (m *inspector) firmware(arch string) Firmware {
	const secureBoot = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
	f := Firmware{TPM: new(len(m.Names("/sys/class/tpm")) > 0)}
	switch {
	case m.Exists("/sys/firmware/efi") || m.Exists(m.hostPath("/sys/firmware/efi")):
		f.Mode = "uefi"
		variable, err := m.Read(secureBoot)
		if err != nil {
			variable, _ = m.Read(m.hostPath(secureBoot))
		}
		f.SecureBoot = len(variable) == 5 && variable[4] == 1 // after four bytes of attributes
	case arch == "x86_64" || arch == "":
		f.Mode = "bios"
	}
	return f
}

// memoryModules sums the modules that firmware lists, as udev recorded them. The
// kernel's own count is rounded to blocks and includes holes.
func (m *inspector) memoryModules() (total uint64) {
	props := udev.Read(m.Tree, "+dmi:id").Props
	for i := range len(props) {
		module := "MEMORY_DEVICE_" + strconv.Itoa(i)
		size, _ := strconv.ParseUint(props[module+"_SIZE"], 10, 63)
		if props[module+"_TYPE"] != "Flash" && props[module+"_TYPE"] != "Logical non-volatile device" {
			total += size
		}
	}
	return total
}
