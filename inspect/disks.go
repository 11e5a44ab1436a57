package inspect

import (
	"cmp"
	"context"
	"slices"
	"strconv"
)

func (m *machine) disks(ctx context.Context) ([]Disk, error) {
	all, err := m.settled(ctx)
	if err != nil {
		return nil, err
	}
	mounts := m.mountTable(all)
	live := m.liveMedia(all, mounts)
	luns := all.luns()
	var disks []Disk
	for _, l := range luns {
		d := m.assemble(l, l.ownMap(luns))
		d.Live = slices.ContainsFunc(l, func(b *block) bool { return b.carries(live) })
		disks = append(disks, d)
	}
	if m.real() {
		if err := lookInside(ctx, "/dev", disks); err != nil {
			return nil, err
		}
	}
	foreign := map[string]bool{}
	for _, b := range all {
		for _, link := range b.links {
			foreign[link] = foreign[link] || !b.isDisk() && b.dmUUID == ""
		}
	}
	for i := range disks {
		disks[i].clean()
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

// assemble makes one Disk of a LUN's paths and its multipath map, if any.
func (m *machine) assemble(l lun, mapped *block) Disk {
	d, view := l[0].disk, l.clearest()
	faces := slices.Clone(l) // every device that is this whole disk
	partitions := view.partitions
	if mapped != nil || len(l) > 1 {
		d.WWID = l[0].wwid()
		for _, b := range l {
			d.Paths = append(d.Paths, b.name)
			d.Serial, d.Size = cmp.Or(d.Serial, b.disk.Serial), max(d.Size, b.disk.Size)
		}
	}
	if mapped != nil {
		view, faces, d.WWID = mapped, append(faces, mapped), mapped.dmUUID[len("mpath-"):]
		if own := slices.DeleteFunc(slices.Clone(mapped.holders), func(h *block) bool { return h.mappedPartition() == 0 }); len(own) > 0 {
			partitions = own
		}
	}
	d.Name, d.Table, d.Volume = view.name, view.props["ID_PART_TABLE_TYPE"], view.volume()
	d.TableUUID, d.Unprobed = view.props["ID_PART_TABLE_UUID"], !view.found
	// multipath's udev rules hide a path's signature and delete its partitions.
	if d.FSType == "mpath_member" {
		d.FSType, d.Unprobed = "", d.Unprobed || len(partitions) == 0
	}
	if mapped != nil && d.Table != "" && len(partitions) == 0 && !m.real() {
		d.Unprobed = true
	}
	if d.FSType == "" && view.props["ID_FS_AMBIVALENT"] != "" {
		d.Unprobed = true
	}

	for _, b := range faces {
		d.Links = append(d.Links, b.links...)
		d.addUsers(b, mapped)
	}
	d.Links, d.Busy = sortedSet(d.Links), d.inUse()
	for _, b := range partitions {
		p := m.partition(b)
		p.addUsers(b, nil)
		// Something may have taken the same partition through another path.
		for _, face := range l {
			for _, twin := range face.partitions {
				if face != view && m.partitionNumber(twin) == p.Number {
					p.addUsers(twin, nil)
				}
			}
		}
		d.Partitions = append(d.Partitions, p)
		d.Unprobed, d.Busy = d.Unprobed || !b.found, d.Busy || p.inUse()
	}
	slices.SortFunc(d.Partitions, func(a, b Partition) int { return cmp.Compare(a.Number, b.Number) })
	return d
}

func (m *machine) partition(b *block) Partition {
	start := m.number(b.dir + "/start")
	if start == 0 {
		start, _ = strconv.ParseUint(b.props["ID_PART_ENTRY_OFFSET"], 10, 63)
	}
	return Partition{
		Name:   b.name,
		Number: m.partitionNumber(b),
		Start:  start * sysfsSector,
		Size:   b.size,
		Label:  unescape(b.props["ID_PART_ENTRY_NAME"], `\x`, 2, 16),
		UUID:   b.props["ID_PART_ENTRY_UUID"],
		Type:   b.props["ID_PART_ENTRY_TYPE"],
		Volume: b.volume(),
	}
}

func (m *machine) partitionNumber(b *block) int {
	return cmp.Or(b.mappedPartition(), int(m.number(b.dir+"/partition")))
}

// addUsers notes where b is mounted and what is stacked on it, but for the
// disk's own multipath map and that map's partitions.
func (v *Volume) addUsers(b, mapped *block) {
	v.Mounts = append(v.Mounts, b.mounts...)
	others := block{holders: slices.DeleteFunc(slices.Clone(b.holders), func(h *block) bool {
		return h == mapped || b == mapped && h.mappedPartition() != 0
	})}
	for _, h := range others.above() {
		v.Holders = append(v.Holders, h.name)
		v.Mounts = append(v.Mounts, h.mounts...)
		if label := h.volume().FSLabel; label != "" {
			v.HolderLabels = append(v.HolderLabels, label)
		}
	}
	v.Holders, v.HolderLabels, v.Mounts = sortedSet(v.Holders), sortedSet(v.HolderLabels), sortedSet(v.Mounts)
}

func (v *Volume) inUse() bool { return len(v.Holders)+len(v.Mounts) > 0 }
