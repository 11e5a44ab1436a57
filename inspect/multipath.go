package inspect

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/internal/text/ident"
)

// A lun is one disk. The kernel shows one device for each path to it.
type lun []*blockDevice

// luns groups the physical devices by the disk that they lead to.
func (all blockDevices) luns() []lun {
	var luns []lun
	for _, b := range all {
		if !b.isDisk() {
			continue
		}
		if i := slices.IndexFunc(luns, func(l lun) bool { return l.acceptsPath(b) }); i >= 0 {
			luns[i] = append(luns[i], b)
		} else {
			luns = append(luns, lun{b})
		}
	}
	for _, l := range luns {
		slices.SortFunc(l, func(a, b *blockDevice) int { return CompareDisks(a.disk, b.disk) })
	}
	return luns
}

func (l lun) acceptsPath(b *blockDevice) bool {
	return slices.ContainsFunc(l, b.sameDisk) && !slices.ContainsFunc(l, b.hasOtherSerial)
}

func (b *blockDevice) hasOtherSerial(c *blockDevice) bool {
	return b.disk.Serial != "" && c.disk.Serial != "" && ident.Printable(b.disk.Serial) != ident.Printable(c.disk.Serial)
}

// sameDisk trusts a multipath map. Without one, a shared id is not enough: the
// size and the signatures must agree too.
func (b *blockDevice) sameDisk(c *blockDevice) bool {
	if m := b.multipathMap(); m != nil && m == c.multipathMap() {
		return true
	}
	x, y := &b.disk, &c.disk
	// On a SAN, a path that has not seen its LUN grow, or is on standby, has another size.
	resized := slices.Contains(sanTransports, x.Transport) && x.Serial != "" && x.Serial == y.Serial
	if x.WWN != y.WWN || !resized && (x.Size != y.Size || x.Size == 0) || b.defaultTarget() != c.defaultTarget() {
		return false
	}
	// A path on standby may show no signatures, but never different ones.
	differ := func(key string) bool {
		return b.Props[key] != "" && c.Props[key] != "" && b.Props[key] != c.Props[key]
	}
	return b.wwid() != "" && b.wwid() == c.wwid() && !differ("ID_PART_TABLE_UUID") && !differ("ID_FS_UUID") &&
		(x.HCTL == "" || scsiTarget(x.HCTL) != scsiTarget(y.HCTL))
}

var sanTransports = []string{"fc", "iscsi", "srp", "nvme-of"}

// defaultTarget is the iSCSI target of a LUN whose id is the one that Linux's
// tgt and IET give to every such LUN, on every server. For others it is empty.
func (b *blockDevice) defaultTarget() string {
	if !strings.HasPrefix(b.disk.WWN, "0x60000000000000000e0000") && !strings.HasPrefix(b.Props["ID_SERIAL_SHORT"], "IET_") {
		return ""
	}
	_, target, _ := strings.Cut(b.Props["ID_PATH"], "-iscsi-")
	return target
}

func scsiTarget(hctl string) string { return hctl[:strings.LastIndex(hctl, ":")+1] }

// wwid is multipath's name for the disk, or "" if it cannot have a second path
// or has no id that would prove one.
func (b *blockDevice) wwid() string {
	d := &b.disk
	switch d.Transport {
	case "nvme", "nvme-of":
		// Without an id of the drive's own, the kernel makes one up that starts "nvme.".
		if !ident.PlaceholderWWN(d.WWN) && !strings.HasPrefix(d.WWN, "nvme.") && !Placeholder(d.Serial) {
			return d.WWN
		}
	case "sas", "scsi", "fc", "iscsi", "srp":
		if d.Serial != "" && Placeholder(d.Serial) && !slices.Contains(sanTransports, d.Transport) {
			return "" // disks with a placeholder serial usually share one WWN too
		}
		if !ident.PlaceholderWWN(d.WWN) {
			return "3" + strings.TrimPrefix(d.WWN, "0x")
		}
		if d.WWN == "" && d.Transport != "sas" && d.Transport != "scsi" && !Placeholder(b.Props["ID_SERIAL_SHORT"]) {
			return b.Props["ID_SERIAL"]
		}
	}
	return ""
}

func (b *blockDevice) multipathMap() *blockDevice {
	for _, h := range b.holders {
		if strings.HasPrefix(h.dmUUID, "mpath-") {
			return h
		}
	}
	return nil
}

// ownMap returns the multipath map of this disk. A map that covers different
// disks, because they share a WWN, only counts as a holder.
func (l lun) ownMap(all []lun) *blockDevice {
	for _, b := range l {
		if m := b.multipathMap(); m != nil {
			shared := slices.ContainsFunc(all, func(other lun) bool {
				return other[0] != l[0] && slices.ContainsFunc(other, func(c *blockDevice) bool { return c.multipathMap() == m })
			})
			if !shared {
				return m
			}
		}
	}
	return nil
}

// mappedPartition is the number of the partition that kpartx made b for, or 0.
func (b *blockDevice) mappedPartition() int {
	prefix, _, _ := strings.Cut(b.dmUUID, "-mpath-")
	digits, ok := strings.CutPrefix(prefix, "part")
	if n, err := strconv.Atoi(digits); ok && err == nil {
		return n
	}
	return 0
}

// bestPath returns the path that shows the most about the disk's contents.
func (l lun) bestPath() *blockDevice {
	signs := func(b *blockDevice) (n int) {
		for _, sign := range []bool{b.size > 0, b.probed(), b.Props["ID_PART_TABLE_TYPE"] != "", b.Props["ID_FS_TYPE"] != ""} {
			if sign {
				n++
			}
		}
		return n + len(b.partitions)
	}
	return slices.MaxFunc(l, func(a, b *blockDevice) int { return cmp.Compare(signs(a), signs(b)) })
}
