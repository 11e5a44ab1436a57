// Package vm turns a machine's facts into a QEMU command line for a virtual machine
// with the same SMBIOS strings, firmware, ports and disks. Start with [FromFacts],
// then [Machine.Prepare].
package vm

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/inspect"
)

// QEMU is the program that a [Command]'s arguments are for.
const QEMU = "qemu-system-x86_64"

// ISO stands for [Boot.ISO] in [Boot.Order].
const ISO = "iso"

// A Machine is a virtual machine. Its disks and UEFI variables are kept in Dir between boots.
type Machine struct {
	Facts inspect.Facts
	Dir   string
}

// A Boot is what may differ each time a machine is switched on.
type Boot struct {
	// ISO is an image for the optical drive.
	ISO string
	// Order is the firmware's boot order: names of disks and NICs, and [ISO].
	// The BIOS tries only the first of the disks.
	Order []string
	// Netdevs has a QEMU -netdev, without its id, by NIC name. Other NICs get
	// DHCP and NAT, each on a subnet of its own.
	Netdevs map[string]string
	// BootFile is the URL that their DHCP offers for booting.
	BootFile string
	// Isolated lets those other NICs reach only DHCP.
	Isolated bool
	// NoReboot makes a reboot end QEMU.
	NoReboot bool
	// CPUs defaults to 2.
	CPUs int
	// Extra is appended to QEMU's arguments.
	Extra []string
}

// A Command boots a machine, with its serial console on standard input and output.
type Command struct {
	Args []string
	// Differences lists how the virtual machine differs from its facts.
	Differences []string
}

// Prepare creates the disks and firmware variables that Dir lacks, and returns the command for one boot.
func (m *Machine) Prepare(boot Boot) (*Command, error) {
	if err := os.MkdirAll(m.Dir, 0o700); err != nil {
		return nil, err
	}
	b := &builder{Machine: m, boot: boot, ports: map[string]int{}}
	b.board()
	for _, part := range []func() error{b.firmware, b.nics, b.disks, b.assignSlots} {
		if err := part(); err != nil {
			return nil, err
		}
	}
	if boot.NoReboot {
		b.Args = append(b.Args, "-no-reboot")
	}
	b.Args = append(b.Args, boot.Extra...)
	return &b.Command, nil
}

// A builder collects a command's arguments.
type builder struct {
	*Machine
	Command
	boot Boot
	// cards sit on the PCI bus, and devices on the cards.
	cards, devices []options
	// ports counts the disks on each kind of controller.
	ports map[string]int
}

// options is a QEMU option list, such as "nvme,serial=A".
type options string

// with adds key=value, unless the value is empty. A comma in it stays text.
func (o options) with(key, value string) options {
	if value == "" {
		return o
	}
	return o + options(","+key+"="+strings.ReplaceAll(value, ",", ",,"))
}

func (b *builder) add(flag string, value options) { b.Args = append(b.Args, flag, string(value)) }

func (b *builder) addDifference(format string, args ...any) {
	b.Differences = append(b.Differences, fmt.Sprintf(format, args...))
}

// bootIndex is name's place in the boot order, or empty.
func (b *builder) bootIndex(name string) string {
	if i := slices.Index(b.boot.Order, name); i >= 0 {
		return strconv.Itoa(i + 1)
	}
	return ""
}

// assignSlots gives each card its own PCI slot. When the slots run out, cards share them as functions.
func (b *builder) assignSlots() error {
	const first, slots, functions = 2, 25, 8 // the rest are the chipset's, or left for Extra
	if len(b.cards) > slots*functions {
		return fmt.Errorf("the machine needs %d PCI devices, but the limit for a virtual machine is %d", len(b.cards), slots*functions)
	}
	for i, card := range b.cards {
		card = card.with("addr", fmt.Sprintf("%x.%d", first+i%slots, i/slots))
		if i < slots && i+slots < len(b.cards) {
			card += ",multifunction=on"
		}
		b.add("-device", card)
	}
	for _, device := range b.devices {
		b.add("-device", device)
	}
	return nil
}

func (b *builder) board() {
	b.Args = append(b.Args, "-nodefaults", "-no-user-config", "-display", "none", "-serial", "stdio", "-machine", "q35")
	if KVM() {
		b.Args = append(b.Args, "-accel", "kvm", "-cpu", "host")
	} else {
		// CoreOS needs x86-64-v2; anything newer is slower to emulate.
		b.Args = append(b.Args, "-accel", "tcg", "-cpu", "Nehalem")
	}
	b.add("-smp", options(strconv.Itoa(cmp.Or(b.boot.CPUs, 2))))
	// With reserve=off, the host allocates only the memory that the guest uses.
	b.add("-object", options(fmt.Sprintf("memory-backend-ram,id=ram,reserve=off,size=%dM", cmp.Or(b.Facts.Memory>>20, 3072))))
	b.add("-machine", "memory-backend=ram")

	system, firmware := b.Facts.System, b.Facts.Firmware
	b.smbios("type=0", options("").with("vendor", firmware.Vendor).with("version", firmware.Version))
	b.smbios("type=1", options("").with("manufacturer", system.Vendor).with("product", system.Product).
		with("serial", system.Serial).with("uuid", system.UUID).with("sku", system.SKU))
	b.smbios("type=2", options("").with("serial", system.BoardSerial))
	b.smbios("type=3", options("").with("serial", system.ChassisSerial).with("asset", system.AssetTag))
}

func (b *builder) smbios(table, fields options) {
	if fields != "" {
		b.add("-smbios", table+fields)
	}
}
