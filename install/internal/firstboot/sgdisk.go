package firstboot

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/piezo/inspect"
)

// gptEntries is how many partitions a GPT has room for.
const gptEntries = 128

// An allocator places partitions as sgdisk does, which Ignition runs.
type allocator struct {
	disk       *Disk
	first, end uint64 // the usable bytes
	taken      []*device
	exact      bool // the facts give the place of every partition
}

// newAllocator starts from the disk's table, without the deleted partitions.
func newAllocator(d *Disk, deleted func(*device) bool) *allocator {
	sector := uint64(cmp.Or(d.SectorSize, 512))
	const entryBytes = gptEntries * 128
	a := &allocator{disk: d, first: 2*sector + entryBytes, taken: slices.DeleteFunc(slices.Clone(d.partitions), deleted)}
	a.end = max(d.Size-d.Size%sector, 2*a.first) - sector - entryBytes
	if d.Target && !d.newTable {
		a.first = mib
	}
	a.exact = !slices.ContainsFunc(d.partitions, func(dev *device) bool { return dev.Start == 0 || dev.Size == 0 })
	return a
}

// largestGap returns the first of the largest free areas.
func (a *allocator) largestGap() (start, stop uint64) {
	at := a.first
	consider := func(limit uint64) {
		if limit > at && limit-at > stop-start {
			start, stop = at, limit
		}
	}
	for _, dev := range slices.SortedFunc(slices.Values(a.taken), func(x, y *device) int { return cmp.Compare(x.Start, y.Start) }) {
		consider(dev.Start)
		at = max(at, end(dev.Partition))
	}
	consider(a.end)
	return start, stop
}

// add places a partition. A number, start or size of 0 means the default: the first free
// number, the start of the largest free area, and the end of that area, wherever the start is.
func (a *allocator) add(p inspect.Partition) (*device, error) {
	if p.Number == 0 {
		for p.Number = 1; slices.ContainsFunc(a.taken, func(dev *device) bool { return dev.Number == p.Number }); {
			p.Number++
		}
	}
	if p.Number < 0 || p.Number > gptEntries {
		return nil, fmt.Errorf("partition numbers go from 1 to %d", gptEntries)
	}
	if p.Start > a.end || p.Size > a.end-p.Start {
		return nil, fmt.Errorf("it does not fit on the disk, which has %d MiB", a.disk.Size/mib)
	}
	if a.exact {
		low, high := a.largestGap()
		if aligned := (low + mib - 1) / mib * mib; aligned < high {
			low = aligned
		}
		chosen := p.Start != 0
		if p.Start = cmp.Or(p.Start, low); p.Size == 0 && high > p.Start {
			p.Size = high - p.Start
		}
		if !chosen && (p.Size == 0 || end(p) > high) {
			return nil, fmt.Errorf("it does not fit, because the largest free area on the disk has %d MiB", (high-low)/mib)
		}
		for _, other := range a.taken {
			if p.Start < end(other.Partition) && other.Start < p.Start+max(p.Size, 1) {
				return nil, fmt.Errorf("it would overlap %s, which takes MiB %d to %d", other.describe(), other.Start/mib, end(other.Partition)/mib)
			}
		}
		if p.Size == 0 {
			return nil, fmt.Errorf("without a size it ends where the largest free area does, at MiB %d, which is before its start", high/mib)
		}
	}
	dev := &device{Partition: p, disk: a.disk, isNew: true}
	a.taken = append(a.taken, dev)
	return dev, nil
}
