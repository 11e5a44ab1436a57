package install

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
)

// lastLook inspects the machine again, and refuses if the disks are no longer
// those that were planned: fetching an image leaves time to swap or mount one.
func (r *run) lastLook(ctx context.Context) error {
	now, err := r.Inspect(ctx)
	if err != nil {
		return err
	}
	if change := changed(r.plan.work.written, r.plan.Decision.Facts.Disks, now.Disks); change != "" {
		return unsafe("%s since the plan was made; nothing was written, run piezo again", change)
	}
	for _, disk := range r.plan.work.written {
		if isMultipath(disk) || disk.Path == "" {
			continue
		}
		if r.path(disk.Path) != r.path("/dev/"+disk.Name) {
			return unsafe("%s does not lead to %s any more; nothing was written, run piezo again", disk.Path, disk.Name)
		}
	}
	return nil
}

// changed describes a change that undoes the plan, or is empty.
func changed(written, before, now []inspect.Disk) string {
	for _, planned := range written {
		i := slices.IndexFunc(now, func(d inspect.Disk) bool { return d.Name == planned.Name })
		switch {
		case i < 0:
			return planned.Name + " has gone"
		case identity(now[i]) != identity(planned):
			return planned.Name + " has become another disk"
		case !reflect.DeepEqual(state(now[i]), state(planned)):
			return "what " + planned.Name + " holds, or what uses it, has changed"
		}
	}
	for _, disk := range now {
		known := slices.ContainsFunc(before, func(d inspect.Disk) bool { return identity(d) == identity(disk) && bootVolume(d) != "" })
		if boot := bootVolume(disk); boot != "" && !known {
			return "a filesystem labelled boot has appeared on " + boot
		}
	}
	return ""
}

func identity(d inspect.Disk) string {
	return fmt.Sprintf("%q", []any{d.Path, d.Serial, d.WWN, d.Model, fmt.Sprint(d.Size, d.SectorSize)})
}

func state(d inspect.Disk) inspect.Disk {
	return inspect.Disk{
		ReadOnly: d.ReadOnly, Table: d.Table, Volume: d.Volume, Partitions: d.Partitions,
		Content: d.Content, Unprobed: d.Unprobed, Live: d.Live, Busy: d.Busy, Stamp: d.Stamp,
	}
}

func unsafe(format string, args ...any) error {
	return problem.New(problem.Unsafe, problem.Pos{}, format, args...)
}
