package install

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/internal/text/problem"
)

// recheckDisks inspects the machine again, and refuses if the disks are no longer
// those that were planned: fetching an image leaves time to swap or mount one.
func (r *run) recheckDisks(ctx context.Context) error {
	now, err := r.Inspect(ctx)
	if err != nil {
		return err
	}
	if change := describeChange(r.plan.diskPlan.written, r.plan.Decision.Facts.Disks, now.Disks); change != "" {
		return problem.Unsafef("%s since the plan was made; nothing was written, so run piezo again", change)
	}
	for _, disk := range r.plan.diskPlan.written {
		if blockdev.IsMultipath(disk) || disk.Path == "" {
			continue
		}
		if r.host.Path(disk.Path) != r.host.Path("/dev/"+disk.Name) {
			return problem.Unsafef("%s does not lead to %s any more; nothing was written, so run piezo again", disk.Path, disk.Name)
		}
	}
	return nil
}

// describeChange describes a change that makes the plan invalid. It returns "" if there is none.
func describeChange(written, before, now []inspect.Disk) string {
	for _, planned := range written {
		i := slices.IndexFunc(now, func(d inspect.Disk) bool { return d.Name == planned.Name })
		switch {
		case i < 0:
			return planned.Name + " has disappeared"
		case diskIdentity(now[i]) != diskIdentity(planned):
			return planned.Name + " has become a different disk"
		case !reflect.DeepEqual(diskState(now[i]), diskState(planned)):
			return "the content or use of " + planned.Name + " has changed"
		}
	}
	for _, disk := range now {
		known := slices.ContainsFunc(before, func(d inspect.Disk) bool { return diskIdentity(d) == diskIdentity(disk) && bootVolume(d) != "" })
		if boot := bootVolume(disk); boot != "" && !known {
			return "a filesystem labelled boot has appeared on " + boot
		}
	}
	return ""
}

func diskIdentity(d inspect.Disk) string {
	return fmt.Sprintf("%q", []any{d.Path, d.Serial, d.WWN, d.Model, fmt.Sprint(d.Size, d.SectorSize)})
}

func diskState(d inspect.Disk) inspect.Disk {
	return inspect.Disk{
		ReadOnly: d.ReadOnly, Table: d.Table, Volume: d.Volume, Partitions: d.Partitions,
		Content: d.Content, Unprobed: d.Unprobed, Live: d.Live, Busy: d.Busy, Stamp: d.Stamp,
	}
}
