package inspect

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/internal/text/ident"
)

// A lun is one disk, as the kernel shows it once for each path.
type lun []*block

// luns groups the physical devices by the disk that they lead to.
func (all blocks) luns() []lun {
	var luns []lun
	for _, b := range all {
		if !b.isDisk() {
			continue
		}
		if i := slices.IndexFunc(luns, func(l lun) bool { return l.reachedBy(b) }); i >= 0 {
			luns[i] = append(luns[i], b)
		} else {
			luns = append(luns, lun{b})
		}
	}
	for _, l := range luns {
		slices.SortFunc(l, func(a, b *block) int { return CompareDisks(a.disk, b.disk) })
	}
	return luns
}

func (l lun) reachedBy(b *block) bool {
	return slices.ContainsFunc(l, b.sameDisk) && !slices.ContainsFunc(l, b.otherSerial)
}

func (b *block) otherSerial(c *block) bool {
	return b.disk.Serial != "" && c.disk.Serial != "" && text(b.disk.Serial) != text(c.disk.Serial)
}

// sameDisk takes multipathd's word, and without it wants more than a shared id.
func (b *block) sameDisk(c *block) bool {
	if m := b.multipathMap(); m != nil && m == c.multipathMap() {
		return true
	}
	x, y := &b.disk, &c.disk
	// On a SAN, a path that has not seen its LUN grow, or is on standby, has another size.
	resized := slices.Contains(sanTransports, x.Transport) && x.Serial != "" && x.Serial == y.Serial
	if x.WWN != y.WWN || !resized && (x.Size != y.Size || x.Size == 0) || b.defaultTarget() != c.defaultTarget() {
		return false
	}
	// A path that is on standby may have no signatures to show, but never other ones.
	differ := func(key string) bool {
		return b.props[key] != "" && c.props[key] != "" && b.props[key] != c.props[key]
	}
	return b.wwid() != "" && b.wwid() == c.wwid() && !differ("ID_PART_TABLE_UUID") && !differ("ID_FS_UUID") &&
		(x.HCTL == "" || scsiTarget(x.HCTL) != scsiTarget(y.HCTL))
}

var sanTransports = []string{"fc", "iscsi", "srp", "nvme-of"}

// defaultTarget is the iSCSI target of a LUN whose id is the one that Linux's
// tgt and IET give to every such LUN, on every server. For others it is empty.
func (b *block) defaultTarget() string {
	if !strings.HasPrefix(b.disk.WWN, "0x60000000000000000e0000") && !strings.HasPrefix(b.props["ID_SERIAL_SHORT"], "IET_") {
		return ""
	}
	_, target, _ := strings.Cut(b.props["ID_PATH"], "-iscsi-")
	return target
}

func scsiTarget(hctl string) string { return hctl[:strings.LastIndex(hctl, ":")+1] }

// wwid is multipath's name for the disk, or "" if it cannot have a second path
// or has no id that would prove one.
func (b *block) wwid() string {
	d := &b.disk
	switch d.Transport {
	case "nvme", "nvme-of":
		// Without an id of the drive's own, the kernel makes one up that starts "nvme.".
		if !ident.PlaceholderWWN(d.WWN) && !strings.HasPrefix(d.WWN, "nvme.") && !Placeholder(d.Serial) {
			return d.WWN
		}
	case "sas", "scsi", "fc", "iscsi", "srp":
		if d.Serial != "" && Placeholder(d.Serial) && !slices.Contains(sanTransports, d.Transport) {
			return "" // a maker that numbers no disk gives them all one WWN too
		}
		if !ident.PlaceholderWWN(d.WWN) {
			return "3" + strings.TrimPrefix(d.WWN, "0x")
		}
		if d.WWN == "" && d.Transport != "sas" && d.Transport != "scsi" && !Placeholder(b.props["ID_SERIAL_SHORT"]) {
			return b.props["ID_SERIAL"]
		}
	}
	return ""
}

func (b *block) multipathMap() *block {
	for _, h := range b.holders {
		if strings.HasPrefix(h.dmUUID, "mpath-") {
			return h
		}
	}
	return nil
}

// ownMap is the multipath map that stands for this disk. One that multipathd
// has spread over different disks, misled by a shared WWN, is merely a holder.
func (l lun) ownMap(all []lun) *block {
	for _, b := range l {
		if m := b.multipathMap(); m != nil {
			shared := slices.ContainsFunc(all, func(other lun) bool {
				return other[0] != l[0] && slices.ContainsFunc(other, func(c *block) bool { return c.multipathMap() == m })
			})
			if !shared {
				return m
			}
		}
	}
	return nil
}

// mappedPartition is the number of the partition that kpartx made b for, or 0.
func (b *block) mappedPartition() int {
	prefix, _, _ := strings.Cut(b.dmUUID, "-mpath-")
	digits, ok := strings.CutPrefix(prefix, "part")
	if n, err := strconv.Atoi(digits); ok && err == nil {
		return n
	}
	return 0
}

// clearest is the path that shows most of what the disk holds.
func (l lun) clearest() *block {
	signs := func(b *block) (n int) {
		for _, sign := range []bool{b.size > 0, b.probed(), b.props["ID_PART_TABLE_TYPE"] != "", b.props["ID_FS_TYPE"] != ""} {
			if sign {
				n++
			}
		}
		return n + len(b.partitions)
	}
	return slices.MaxFunc(l, func(a, b *block) int { return cmp.Compare(signs(a), signs(b)) })
}
