package firstboot

import (
	"cmp"
	"strconv"

	"example.com/piezo/inspect"
)

// After returns the facts of a disk that is written, as they are after the first boot.
func (d *Disk) After() inspect.Disk {
	after := d.Disk
	after.Content, after.Unbooted, after.Busy = inspect.Data, false, false
	after.Volume, after.Partitions = d.whole.Volume, nil
	if d.Target || d.Wiped {
		after.Stamp, after.Table = nil, ""
	}
	for _, dev := range d.partitions {
		part := dev.Partition
		part.Name = cmp.Or(part.Name, d.Name+"-part"+strconv.Itoa(part.Number))
		after.Table, after.Partitions = "gpt", append(after.Partitions, part)
	}
	return after
}
