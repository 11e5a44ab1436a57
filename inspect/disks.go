package inspect

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"example.com/piezo/internal/text/ident"
)

func (m *inspector) disks(ctx context.Context) ([]Disk, error) {
	all, err := m.scanAfterUdev(ctx)
	if err != nil {
		return nil, err
	}
	mounts := m.mountTable(all)
	live := m.liveMedia(all, mounts)
	luns := all.luns()
	var disks []Disk
	for _, l := range luns {
		d := m.buildDisk(l, l.ownMap(luns))
		d.Live = slices.ContainsFunc(withAllAbove(l...), func(b *blockDevice) bool { return live[b] })
		disks = append(disks, d)
	}
	if m.isThisMachine() {
		if err := probeDisks(ctx, "/dev", disks); err != nil {
			return nil, err
		}
	}
	foreign := map[string]bool{}
	for _, b := range all {
		for _, link := range b.Links {
			foreign[link] = foreign[link] || !b.isDisk() && b.dmUUID == ""
		}
	}
	for i := range disks {
		disks[i].normalize()
	}
	choosePaths(disks, foreign)
	for i, d := range disks {
		// A Xen guest's configuration names its disks, and older udev makes no link to them.
		if d.Path == "" && d.Transport == "xen" {
			disks[i].Path = "/dev/" + d.Name
		}
	}
	return disks, nil
}

// buildDisk combines a LUN's paths and its multipath map, if any, into one Disk.
func (m *inspector) buildDisk(l lun, mapped *blockDevice) Disk {
	d, view := l[0].disk, l.bestPath()
	wholeDevices := slices.Clone(l) // every device that is this whole disk
	partitions := view.partitions
	if mapped != nil || len(l) > 1 {
		d.WWID = l[0].wwid()
		for _, b := range l {
			d.Paths = append(d.Paths, b.name)
			d.Serial, d.Size = cmp.Or(d.Serial, b.disk.Serial), max(d.Size, b.disk.Size)
		}
	}
	if mapped != nil {
		view, wholeDevices, d.WWID = mapped, append(wholeDevices, mapped), mapped.dmUUID[len("mpath-"):]
		if own := slices.DeleteFunc(slices.Clone(mapped.holders), func(h *blockDevice) bool { return h.mappedPartition() == 0 }); len(own) > 0 {
			partitions = own
		}
	}
	d.Name, d.Table, d.Volume = view.name, view.Props["ID_PART_TABLE_TYPE"], view.volume()
	d.TableUUID, d.Unprobed = view.Props["ID_PART_TABLE_UUID"], !view.Complete
	// multipath's udev rules hide a path's signature and delete its partitions.
	if d.FSType == "mpath_member" {
		d.FSType, d.Unprobed = "", d.Unprobed || len(partitions) == 0
	}
	if mapped != nil && d.Table != "" && len(partitions) == 0 && !m.isThisMachine() {
		d.Unprobed = true
	}
	if d.FSType == "" && view.Props["ID_FS_AMBIVALENT"] != "" {
		d.Unprobed = true
	}

	for _, b := range wholeDevices {
		d.Links = append(d.Links, b.Links...)
		d.addUsers(b, mapped)
	}
	d.Links, d.Busy = sortedSet(d.Links), d.inUse()
	for _, b := range partitions {
		p := m.partition(b)
		p.addUsers(b, nil)
		// The same partition may be in use through another path.
		for _, pathDevice := range l {
			for _, same := range pathDevice.partitions {
				if pathDevice != view && m.partitionNumber(same) == p.Number {
					p.addUsers(same, nil)
				}
			}
		}
		d.Partitions = append(d.Partitions, p)
		d.Unprobed, d.Busy = d.Unprobed || !b.Complete, d.Busy || p.inUse()
	}
	slices.SortFunc(d.Partitions, func(a, b Partition) int { return cmp.Compare(a.Number, b.Number) })
	return d
}

func (m *inspector) partition(b *blockDevice) Partition {
	start := m.Number(b.dir + "/start")
	if start == 0 {
		start, _ = strconv.ParseUint(b.Props["ID_PART_ENTRY_OFFSET"], 10, 63)
	}
	return Partition{
		Name:   b.name,
		Number: m.partitionNumber(b),
		Start:  start * sysfsSector,
		Size:   b.size,
		Label:  ident.UdevUnescape(b.Props["ID_PART_ENTRY_NAME"]),
		UUID:   b.Props["ID_PART_ENTRY_UUID"],
		Type:   b.Props["ID_PART_ENTRY_TYPE"],
		Volume: b.volume(),
	}
}

func (m *inspector) partitionNumber(b *blockDevice) int {
	return cmp.Or(b.mappedPartition(), int(m.Number(b.dir+"/partition")))
}

// addUsers records where b is mounted and what is stacked on it, except for the
// disk's own multipath map and that map's partitions.
func (v *Volume) addUsers(b, mapped *blockDevice) {
	v.Mounts = append(v.Mounts, b.mounts...)
	others := slices.DeleteFunc(slices.Clone(b.holders), func(h *blockDevice) bool {
		return h == mapped || b == mapped && h.mappedPartition() != 0
	})
	for _, h := range withAllAbove(others...) {
		v.Holders = append(v.Holders, h.name)
		v.Mounts = append(v.Mounts, h.mounts...)
		if label := h.volume().FSLabel; label != "" {
			v.HolderLabels = append(v.HolderLabels, label)
		}
	}
	v.Holders, v.HolderLabels, v.Mounts = sortedSet(v.Holders), sortedSet(v.HolderLabels), sortedSet(v.Mounts)
}

func (v *Volume) inUse() bool { return len(v.Holders)+len(v.Mounts) > 0 }
