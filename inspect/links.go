package inspect

import (
	"slices"
	"strings"
)

// stableLinks are the kinds of link that can be a disk's path, best first: what
// is burnt into the disk, then where it is plugged in. Links that tell what a
// disk holds, or when it was found, do not outlast an install.
var stableLinks = []string{
	"by-id/dm-uuid-mpath-", "by-id/wwn-", "by-id/nvme-eui.", "by-id/nvme-uuid.", "by-id/ata-", "by-id/nvme-",
	"by-id/scsi-3", "by-id/scsi-2", "by-id/virtio-", "by-id/mmc-", "by-id/usb-", "by-id/scsi-S", "by-id/scsi-1",
	"by-id/ccw-", "by-path/",
}

// choosePaths gives each disk without a path the best link that no other disk claims.
func choosePaths(disks []Disk) {
	if !slices.ContainsFunc(disks, func(d Disk) bool { return d.Path == "" }) {
		return
	}
	claims := map[string]int{}
	for _, d := range disks {
		for _, link := range d.Links {
			claims[link]++
		}
	}
	for i := range disks {
		d := &disks[i]
		if d.Path != "" {
			continue
		}
		best := len(stableLinks)
		for _, link := range d.Links {
			if rank := d.rank(link); claims[link] == 1 && (rank < best || rank == best && d.Path != "" && link < d.Path) {
				best, d.Path = rank, link
			}
		}
	}
}

// rank is a link's place in stableLinks, or past its end if the link is unfit.
// A link made of filler may be alone today, but is shared as soon as a second such disk arrives.
func (d *Disk) rank(link string) int {
	link = strings.TrimPrefix(link, "/dev/disk/")
	for rank, kind := range stableLinks {
		rest, ok := strings.CutPrefix(link, kind)
		switch {
		case !ok:
		case kind == "by-path/":
			return rank
		case bogusWWN(rest), strings.HasPrefix(rest, "nvme."):
			return len(stableLinks)
		case d.Serial != "" || d.WWN != "" && strings.HasSuffix(d.WWN, rest):
			return rank
		case rank == 0:
			return rank
		}
	}
	return len(stableLinks)
}
