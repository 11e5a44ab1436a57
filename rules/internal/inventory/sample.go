package inventory

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/ident"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules/internal/scalar"
)

// At returns the row at a position, or nil. The inventory may be nil.
func (inv *Inventory) At(pos problem.Pos) *Row {
	if inv == nil || pos.File != inv.File {
		return nil
	}
	i, found := slices.BinarySearchFunc(inv.Rows, pos.Line, func(row *Row, line int) int { return row.line - line })
	if !found {
		return nil
	}
	return inv.Rows[i]
}

// Cells returns the row's vars as plain text.
func (r *Row) Cells() map[string]string {
	cells := map[string]string{}
	for name, value := range r.Vars() {
		cells[name] = fmt.Sprint(value)
	}
	return cells
}

func (r *Row) cell(column string) string {
	if i := slices.Index(r.inventory.Columns, column); i >= 0 && i < len(r.cells) {
		return scalar.Clean(r.cells[i])
	}
	return ""
}

// IDs returns the row's ids as a machine would report them. It leaves out placeholders.
func (r *Row) IDs() (serial, uuid string, macs []string) {
	if r.ids[serialID] != nil {
		serial = r.cell("serial")
	}
	if r.ids[uuidID] != nil {
		uuid = formatUUID(ident.Bare(strings.ToLower(r.cell("uuid"))))
	}
	for _, key := range r.ids[macID] {
		mac, _ := hex.DecodeString(key) // a key has only hex digits
		macs = append(macs, net.HardwareAddr(mac).String())
	}
	return serial, uuid, macs
}

func formatUUID(digits string) string {
	if len(digits) != 32 {
		return digits
	}
	return strings.Join([]string{digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]}, "-")
}

// addUnidentified indexes a row that has no id yet, as is usual before the hardware is
// delivered. Only the row's sample, with its made-up UUID, can find it.
func (inv *Inventory) addUnidentified(row *Row) {
	row.sampleKey = cmp.Or(strings.ToLower(row.Hostname), row.cell("bmc"))
	if row.sampleKey == "" || inv.bySampleUUID[row.madeUpUUID()] != nil {
		row.sampleKey = fmt.Sprint("line ", row.line)
	}
	inv.bySampleUUID[row.madeUpUUID()] = row
}

// madeUp returns the same bytes for a row in every revision of the fleet, wherever its line is.
func (r *Row) madeUp(what string, index int) []byte {
	sum := sha256.Sum256(fmt.Append(nil, r.ids, r.sampleKey, what, index))
	return sum[:]
}

func (r *Row) madeUpUUID() string { return formatUUID(fmt.Sprintf("%.16x", r.madeUp("uuid", 0))) }

func (r *Row) madeUpSerial(what string) string { return fmt.Sprintf("SAMPLE%.5X", r.madeUp(what, 0)) }

// FromSample returns a copy of the sample with the row's ids, and with made-up values for
// the other ids, so that the machines of two rows have no id in common.
func (r *Row) FromSample(sample *inspect.Facts) *inspect.Facts {
	facts := *sample
	facts.Source = inspect.SourceSample
	serial, uuid, macs := r.IDs()
	system := &facts.System
	system.Serial, system.UUID = cmp.Or(serial, r.madeUpSerial("serial")), cmp.Or(uuid, r.madeUpUUID())
	replace(&system.BoardSerial, r.madeUpSerial("board"))
	replace(&system.ChassisSerial, r.madeUpSerial("chassis"))
	replace(&system.AssetTag, r.madeUpSerial("asset"))

	facts.Disks = slices.Clone(sample.Disks)
	prefix := r.madeUpSerial("disk")
	for i := range facts.Disks {
		renameDisk(&facts.Disks[i], fmt.Sprintf("%s%03d", prefix, i), fmt.Sprintf("5%.5x%05x", r.madeUp("wwn", 0), i))
	}

	facts.NICs = slices.Clone(sample.NICs)
	if len(macs) > 0 && !slices.ContainsFunc(facts.NICs, func(nic inspect.NIC) bool { return !nic.BMC }) {
		facts.NICs = append(facts.NICs, inspect.NIC{Name: "sample0"}) // the row may have no other id
	}
	for i := range facts.NICs {
		switch nic := &facts.NICs[i]; {
		case nic.BMC:
		case len(macs) > 0:
			nic.MAC, macs = macs[0], macs[1:]
		default:
			// The first byte marks a locally administered address.
			replace(&nic.MAC, net.HardwareAddr(slices.Concat([]byte{0x02}, r.madeUp("mac", i)[:5])).String())
		}
	}
	return &facts
}

// renameDisk replaces a disk's ids, and the links that udev makes from them. Links
// that name its slot are the same on every machine of a model, so they stay.
func renameDisk(disk *inspect.Disk, serial, wwn string) {
	replace(&disk.Serial, serial)
	replace(&disk.WWN, "0x"+wwn)
	replace(&disk.WWID, "3"+wwn)
	isByID := func(link string) bool { return strings.HasPrefix(link, "/dev/disk/by-id/") }
	disk.Links = slices.DeleteFunc(slices.Clone(disk.Links), isByID)
	if isByID(disk.Path) {
		disk.Path = "/dev/disk/by-id/" + serial
	}
}

// replace sets an id only if the sample has one, since the real machine will report the same kinds of id.
func replace(id *string, with string) {
	if *id != "" {
		*id = with
	}
}
