package inspect

import (
	"slices"
	"strings"

	"example.com/piezo/internal/text/ident"
)

// stableLinks are the kinds of link that can be a disk's path, best first: the
// disk's own ids, then where it is plugged in. Links that depend on the disk's
// contents or on the order of detection do not survive an install.
var stableLinks = []string{
	"by-id/dm-uuid-mpath-", "by-id/wwn-", "by-id/nvme-eui.", "by-id/nvme-uuid.", "by-id/ata-", "by-id/nvme-",
	"by-id/scsi-3", "by-id/scsi-2", "by-id/virtio-", "by-id/mmc-", "by-id/usb-", "by-id/scsi-S", "by-id/scsi-1",
	"by-id/ccw-", "by-path/",
}

// choosePaths gives each disk without a path the best link that no other device has.
// Foreign links belong to devices that are not disks, such as a DVD drive.
func choosePaths(disks []Disk, foreign map[string]bool) {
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
		if d.Path == "" {
			d.Path = d.bestLink(func(link string) bool { return claims[link] == 1 && !foreign[link] })
		}
		if d.Path == "" {
			// Recorded facts do not list the other device, so the link would look unique.
			d.Links = slices.DeleteFunc(d.Links, func(link string) bool { return foreign[link] })
		}
	}
}

func (d *Disk) bestLink(alone func(link string) bool) string {
	for _, kind := range stableLinks {
		best := ""
		for _, link := range d.Links {
			rest, ok := strings.CutPrefix(strings.TrimPrefix(link, "/dev/disk/"), kind)
			if !ok || !alone(link) || !d.linkHasRealID(kind, rest) {
				continue
			}
			if rest == d.Location {
				return link
			}
			if best == "" || link < best {
				best = link
			}
		}
		if best != "" {
			return best
		}
	}
	return ""
}

// linkHasRealID rejects a link that is built from a placeholder. Such a link may
// be unique today, but is shared as soon as a second such disk is added.
func (d *Disk) linkHasRealID(kind, rest string) bool {
	switch {
	case kind == "by-path/", kind == stableLinks[0]:
		return true
	case ident.PlaceholderWWN(rest), strings.HasPrefix(rest, "nvme."):
		return false
	}
	return d.Serial != "" || strings.HasSuffix(d.WWN, rest)
}
