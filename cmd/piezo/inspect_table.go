package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/piezo/inspect"
)

// A factSheet is labelled lines of facts that fit a serial console.
type factSheet struct{ strings.Builder }

// line drops empty items and wraps between the others. An id too long for a
// line is broken, never cut short.
func (s *factSheet) line(label string, items ...string) {
	const width, indent = 80, 11
	row, filled := []rune(fmt.Sprintf("%-*s ", indent-1, label)), false
	flush := func(upTo int) {
		s.WriteString(string(row[:upTo]) + "\n")
		row, filled = append([]rune(strings.Repeat(" ", indent)), row[upTo:]...), upTo < len(row)
	}
	for _, item := range items {
		if item == "" {
			continue
		}
		if filled && len(row)+2+len([]rune(item)) > width {
			flush(len(row))
		}
		if filled {
			item = "  " + item
		}
		for row, filled = append(row, []rune(item)...), true; len(row) > width; {
			flush(width)
		}
	}
	if filled {
		flush(len(row))
	}
}

// factIf is text where the fact holds, and factNamed a value after its name where there is one.
func factIf(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func factNamed(name, value string) string { return factIf(value != "", name+" "+value) }

func factsTable(f *inspect.Facts) string {
	var s factSheet
	system, cpu := f.System, f.CPU
	s.line("System", system.Vendor, system.Product, factIf(system.Virtual, "virtual"))
	s.line(factIf(s.Len() == 0, "System"), factNamed("serial", system.Serial), factNamed("uuid", system.UUID), factNamed("board_serial", system.BoardSerial),
		factNamed("chassis_serial", system.ChassisSerial), factNamed("sku", system.SKU), factNamed("asset_tag", system.AssetTag))
	s.line("Firmware", f.Firmware.Mode, factIf(f.Firmware.SecureBoot, "secure_boot"), factIf(f.Firmware.TPM != nil && *f.Firmware.TPM, "tpm"), f.Firmware.Vendor, f.Firmware.Version)
	s.line("CPU", cpu.Arch, cpu.Model, factIf(cpu.Threads > 0, fmt.Sprintf("sockets %d  cores %d  threads %d", cpu.Sockets, cpu.Cores, cpu.Threads)))
	s.line("Memory", factIf(f.Memory > 0, humanize.IBytes(f.Memory)))
	s.line("PCI", factIf(len(f.PCI) > 0, fmt.Sprintf("%d listed by -o yaml", len(f.PCI))))

	s.WriteString("\nDisks" + factIf(len(f.Disks) == 0, "      none") + "\n")
	for _, d := range f.Disks {
		s.disk(d)
	}
	s.WriteString("\nPorts" + factIf(len(f.NICs) == 0, "      none") + "\n")
	for _, n := range f.NICs {
		s.port(n)
	}
	return s.String()
}

// diskSize has the digits to match a rule's bare size, which allows 1%.
func diskSize(bytes uint64) string { return strings.ReplaceAll(humanize.BytesN(bytes, 3), " ", "") }

func (s *factSheet) disk(d inspect.Disk) {
	s.line("  "+d.Name, fmt.Sprintf("%-6s  %-7s  %s", diskSize(d.Size), d.Transport, d.Content),
		factIf(d.Live, "live"), factIf(d.Busy, "busy"), factIf(d.Unprobed, "unprobed"), factIf(d.Unbooted, "interrupted install"),
		factIf(d.ReadOnly, "read_only"), factIf(d.Removable, "removable"), factIf(d.Rotational != nil && *d.Rotational, "rotational"),
		factIf(d.SectorSize > 512, "sector_size "+strconv.Itoa(d.SectorSize)), factNamed("paths", strings.Join(d.Paths, ",")))
	s.line("", factNamed("vendor", d.Vendor), factNamed("model", d.Model), factNamed("serial", d.Serial), factNamed("wwn", d.WWN))
	s.line("", d.Path)
	holds := []string{strings.TrimSpace(d.FSType + " " + d.FSLabel)}
	for _, p := range d.Partitions {
		holds = append(holds, strings.Join(strings.Fields(p.Name+" "+p.FSType+" "+cmp.Or(p.FSLabel, p.Label)), " "))
	}
	s.line("", holds...)
	if stamp := d.Stamp; stamp != nil && stamp.Unreadable != "" {
		s.line("", "stamp unreadable:", stamp.Unreadable)
	} else if stamp != nil {
		s.line("", "stamped by fleet "+stamp.Fleet, factNamed("hostname", stamp.Hostname), "generation "+strconv.Itoa(stamp.Generation))
	}
}

func (s *factSheet) port(n inspect.NIC) {
	link := "down"
	if n.Carrier != nil {
		link = cmp.Or(factIf(*n.Carrier, "carrier"), "no carrier")
	}
	speed := strconv.FormatFloat(float64(n.Speed)/1000, 'f', -1, 64) + "G"
	s.line("  "+n.Name, cmp.Or(n.MAC, "no permanent MAC"), link, factIf(n.Speed > 0, speed), n.Driver, n.PCI, factIf(n.BMC, "bmc"))
	s.line("", slices.Concat(n.Addresses, n.AltNames)...)
	var vlans []string
	for _, id := range n.LLDP.VLANs {
		vlans = append(vlans, strconv.Itoa(id))
	}
	s.line("", factNamed("switch", cmp.Or(n.LLDP.Switch, n.LLDP.Chassis)), factNamed("port", n.LLDP.Port), factNamed("vlans", strings.Join(vlans, ",")))
}
