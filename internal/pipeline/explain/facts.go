package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/piezo/inspect"
)

// A factSheet collects labelled lines of facts that fit on a serial console.
type factSheet struct{ strings.Builder }

// line adds the items that are not empty, and wraps between them. An id that is
// too long for one line continues on the next.
func (s *factSheet) line(label string, items ...string) {
	const width, indent = consoleWidth, 11
	row, filled := []rune(fmt.Sprintf("%-*s ", indent-1, label)), false
	flush := func(upTo int) {
		s.WriteString(string(row[:upTo]) + "\n")
		row, filled = append([]rune(strings.Repeat(" ", indent)), row[upTo:]...), upTo < len(row)
	}
	for _, item := range nonEmpty(items...) {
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

// Facts returns a summary of a machine's facts, under the names that rules use.
func Facts(f *inspect.Facts) string {
	var s factSheet
	system, cpu := f.System, f.CPU
	s.line("System", system.Vendor, system.Product, textIf(system.Virtual, "virtual"))
	s.line(textIf(s.Len() == 0, "System"), prefixed("serial ", system.Serial), prefixed("uuid ", system.UUID), prefixed("board_serial ", system.BoardSerial),
		prefixed("chassis_serial ", system.ChassisSerial), prefixed("sku ", system.SKU), prefixed("asset_tag ", system.AssetTag))
	s.line("Firmware", f.Firmware.Mode, textIf(f.Firmware.SecureBoot, "secure_boot"), textIf(f.Firmware.TPM != nil && *f.Firmware.TPM, "tpm"), f.Firmware.Vendor, f.Firmware.Version)
	s.line("CPU", cpu.Arch, cpu.Model, textIf(cpu.Threads > 0, fmt.Sprintf("sockets %d  cores %d  threads %d", cpu.Sockets, cpu.Cores, cpu.Threads)))
	s.line("Memory", textIf(f.Memory > 0, humanize.IBytes(f.Memory)))
	s.line("PCI", textIf(len(f.PCI) > 0, fmt.Sprintf("%d devices; -o yaml lists them", len(f.PCI))))

	s.WriteString("\nDisks" + textIf(len(f.Disks) == 0, "      none") + "\n")
	for _, d := range f.Disks {
		s.disk(d)
	}
	s.WriteString("\nPorts" + textIf(len(f.NICs) == 0, "      none") + "\n")
	for _, n := range f.NICs {
		s.port(n)
	}
	return s.String()
}

// diskSize prints three digits, enough to copy into a rule, where a size matches within 1%.
func diskSize(bytes uint64) string { return strings.ReplaceAll(humanize.BytesN(bytes, 3), " ", "") }

func (s *factSheet) disk(d inspect.Disk) {
	s.line("  "+d.Name, fmt.Sprintf("%-6s  %-7s  %s", diskSize(d.Size), d.Transport, d.Content),
		textIf(d.Live, "live"), textIf(d.Busy, "busy"), textIf(d.Unprobed, "unprobed"), textIf(d.Unbooted, "interrupted install"),
		textIf(d.ReadOnly, "read_only"), textIf(d.Removable, "removable"), textIf(d.Rotational != nil && *d.Rotational, "rotational"),
		textIf(d.SectorSize > 512, "sector_size "+strconv.Itoa(d.SectorSize)), prefixed("paths ", strings.Join(d.Paths, ",")))
	s.line("", prefixed("vendor ", d.Vendor), prefixed("model ", d.Model), prefixed("serial ", d.Serial), prefixed("wwn ", d.WWN))
	s.line("", d.Path)
	holds := []string{strings.TrimSpace(d.FSType + " " + d.FSLabel)}
	for _, p := range d.Partitions {
		holds = append(holds, strings.Join(strings.Fields(p.Name+" "+p.FSType+" "+cmp.Or(p.FSLabel, p.Label)), " "))
	}
	s.line("", holds...)
	if stamp := d.Stamp; stamp != nil && stamp.Unreadable != "" {
		s.line("", "stamp unreadable:", stamp.Unreadable)
	} else if stamp != nil {
		s.line("", "stamped by fleet "+stamp.Fleet, prefixed("hostname ", stamp.Hostname), "generation "+strconv.Itoa(stamp.Generation))
	}
}

func (s *factSheet) port(n inspect.NIC) {
	link := "down"
	if n.Carrier != nil {
		link = cmp.Or(textIf(*n.Carrier, "carrier"), "no carrier")
	}
	speed := strconv.FormatFloat(float64(n.Speed)/1000, 'f', -1, 64) + "G"
	s.line("  "+n.Name, cmp.Or(n.MAC, "no permanent MAC"), link, textIf(n.Speed > 0, speed), n.Driver, n.PCI, textIf(n.BMC, "bmc"))
	s.line("", slices.Concat(n.Addresses, n.AltNames)...)
	var vlans []string
	for _, id := range n.LLDP.VLANs {
		vlans = append(vlans, strconv.Itoa(id))
	}
	s.line("", prefixed("switch ", cmp.Or(n.LLDP.Switch, n.LLDP.Chassis)), prefixed("port ", n.LLDP.Port), prefixed("vlans ", strings.Join(vlans, ",")))
}
