package explain

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/rules"
)

// A device is a disk or port with its verdict.
type device struct {
	name    string
	id      string // tells it apart from identical devices
	what    string
	role    string
	why     []string
	effects string
}

func (p *Page) disks(verdicts []rules.DiskVerdict, effects []install.Effect) {
	devices := make([]device, len(verdicts))
	for i, v := range verdicts {
		what := join(", ", DiskKind(v.Disk), describeContent(v.Disk))
		devices[i] = device{name: v.Disk.Name, what: what, role: v.Role, why: v.Reasons}
		for _, effect := range effects {
			if effect.Disk == v.Disk.Name {
				devices[i].effects = join("; ", devices[i].effects, effect.Text)
				if v.Role == "" {
					devices[i].why = nil // it is written, so "not used" would mislead
				}
			}
		}
	}
	p.devices("Disks", devices)
}

func (p *Page) ports(verdicts []rules.NICVerdict) {
	devices := make([]device, len(verdicts))
	for i, v := range verdicts {
		devices[i] = device{name: v.NIC.Name, id: v.NIC.MAC, what: describeNIC(v.NIC), role: v.Role, why: v.Reasons}
	}
	p.devices("Ports", devices)
}

// devices lists identical devices with the same verdict as one entry, so that a
// shelf of disks takes a few lines and a different disk stands out.
func (p *Page) devices(heading string, devices []device) {
	if len(devices) == 0 {
		return
	}
	var rows []entry
	for _, group := range groupBy(devices, func(d device) string { return fmt.Sprintf("%q %q %q %q", d.what, d.role, d.why, d.effects) }) {
		first := group[0]
		row := entry{first.name, []string{join(", ", first.id, first.what)}}
		if len(group) > 1 {
			names := make([]string, len(group))
			for i, d := range group {
				names[i] = join("=", d.name, d.id)
			}
			row = entry{fmt.Sprintf("%d alike", len(group)), []string{strings.Join(names, " "), first.what}}
		}
		switch why := join("; ", first.why...); {
		case first.role != "":
			row.Lines = append(row.Lines, join(": ", "=> "+first.role, why))
		case why != "":
			row.Lines = append(row.Lines, "not used: "+why)
		}
		row.Lines = nonEmpty(append(row.Lines, first.effects)...)
		rows = append(rows, row)
	}
	p.Heading("%s", heading)
	p.entries(rows)
}

// DiskKind describes a disk without identifying it, such as "480 GB sata MZ7L3480".
func DiskKind(disk inspect.Disk) string {
	return join(" ", size(disk.Size), disk.Transport, disk.Model)
}

// IdentifyDisk says enough to find the disk in its chassis.
func IdentifyDisk(disk inspect.Disk) string {
	return fmt.Sprintf("%s (%s)", disk.Name, join(", ", join(" ", size(disk.Size), disk.Transport), prefixed("serial ", disk.Serial)))
}

func describeContent(disk inspect.Disk) string {
	switch disk.Content {
	case inspect.Empty:
		return "empty"
	case inspect.CoreOS:
		if disk.Stamp != nil {
			return "holds CoreOS of fleet " + disk.Stamp.Fleet
		}
		return "holds CoreOS"
	}
	kinds := []string{disk.FSType}
	for _, part := range disk.Partitions {
		kinds = append(kinds, part.FSType)
	}
	slices.Sort(kinds)
	return "holds " + cmp.Or(join(" and ", slices.Compact(kinds)...), "data")
}

// size keeps the decimals of 1.92 TB and drops those of 480.1 GB.
func size(bytes uint64) string {
	if value, _ := humanize.ComputeSI(float64(bytes)); value < 10 {
		return humanize.SIWithDigits(float64(bytes), 2, "B")
	}
	return humanize.SIWithDigits(float64(bytes), 0, "B")
}

func describeNIC(nic inspect.NIC) string {
	speed := textIf(nic.Speed > 0, humanize.SI(float64(nic.Speed)*1e6, "bit/s"))
	link := textIf(nic.Carrier != nil && !*nic.Carrier, "no link")
	return join(", ", speed, link, prefixed("cabled to ", join(" ", nic.LLDP.Switch, nic.LLDP.Port)))
}

func describeInterface(link rules.Interface) string {
	kind := join(" ", link.Mode, link.Type)
	if link.Type == "vlan" {
		kind = fmt.Sprintf("vlan %d", link.ID)
	}
	below := []string{link.Parent}
	for _, port := range link.Ports {
		below = append(below, port.Name)
	}
	parts := []string{join(" on ", kind, join(" ", below...)), textIf(link.IPv4 == rules.DHCP || link.IPv6 == rules.DHCP, "dhcp")}
	for _, address := range link.Addresses {
		parts = append(parts, address.String())
	}
	return link.Name + ": " + join(", ", parts...)
}

// PublicURL drops the parts of a URL that carry passwords and tokens.
func PublicURL(source string) string {
	u, err := url.Parse(source)
	if err != nil {
		return "a URL"
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}
