package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/install/internal/firmware"
	"example.com/piezo/install/internal/firstboot"
	"example.com/piezo/internal/guard"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// An Erasure is the record of what retiring did to one disk.
type Erasure struct {
	Disk   string            `json:"disk"` // the kernel's name
	Serial string            `json:"serial,omitempty"`
	WWN    string            `json:"wwn,omitempty"`
	Method rules.EraseMethod `json:"method"`
	Result string            `json:"result"` // [Erased], or why it is not
}

// Erased is the result for a disk that was erased completely.
const Erased = "erased"

func (e Erasure) String() string {
	return fmt.Sprintf("%s (serial %s), method %s: %s", e.Disk, cmp.Or(e.Serial, e.WWN, "unknown"), e.Method, e.Result)
}

var eraseEffects = map[rules.EraseMethod]string{
	rules.Signatures: "ERASED: its partition table and signatures are cleared",
	rules.Full:       "ERASED: all of it is overwritten with zeros",
}

// Retired reports whether the action is retire, and the facts show that nothing is left to erase.
func (p *Plan) Retired() bool {
	return p.Action == rules.Retire && !p.Decision.Facts.Assumed() &&
		!slices.ContainsFunc(p.Writes, func(disk inspect.Disk) bool { return disk.Content != inspect.Empty })
}

// planRetirement checks that the disks to erase are not in use.
func planRetirement(d *rules.Decision) (diskPlan, problem.List) {
	p := &diskPlanner{decision: d, role: rules.DiskRole{Pos: d.Retirement.Pos}}
	p.written = d.Retirement.Erase
	for _, disk := range d.Facts.Disks {
		p.disks = append(p.disks, &firstboot.Disk{Disk: disk, Target: d.MayWrite(disk) == nil})
	}
	for _, disk := range p.disks {
		if !disk.Target {
			continue
		}
		if guard.On(guard.RetireInUse) {
			p.checkNotInUse(disk)
		}
		p.planStopHolders(disk)
		p.addEffect(disk, "%s", eraseEffects[d.Retirement.Method])
	}
	return p.diskPlan, p.problems
}

// An erasure is a disk that is being erased.
type erasure struct {
	*blockdev.Eraser
	disk inspect.Disk
	err  error
}

func (r *run) retire(ctx context.Context) error {
	disks, err := r.openDisksToErase(ctx)
	closeDisks := sync.OnceFunc(func() {
		for _, e := range disks {
			e.Release()
		}
	})
	defer closeDisks()
	if err != nil {
		return err
	}
	uefi := r.plan.Decision.Facts.Firmware.Mode == "uefi"
	if uefi {
		firmware.BootLiveSystemNext(r.host)
	}
	r.written = len(disks) > 0
	err = r.eraseDisks(disks)
	for _, e := range disks {
		record := Erasure{e.disk.Name, e.disk.Serial, e.disk.WWN, r.plan.Retire.Method, Erased}
		if e.err != nil {
			record.Result = "NOT erased: " + e.err.Error()
		}
		r.erasures = append(r.erasures, record)
	}
	closeDisks() // udev then reads the empty tables, which the next inspection must see
	_ = r.host.WaitForUdev(context.WithoutCancel(ctx))
	if uefi && err == nil {
		if err := firmware.RemoveBootEntries(r.host); err != nil {
			r.Log.Warn().Msgf("the firmware still has a boot entry for the erased system: %v", err)
		}
	}
	return err
}

// openDisksToErase does everything that can fail without writing.
func (r *run) openDisksToErase(ctx context.Context) (disks []*erasure, err error) {
	if err := r.recheckDisks(ctx); err != nil {
		return nil, err
	}
	if err := blockdev.StopHolders(ctx, r.host, r.plan.diskPlan.stopHolders); err != nil {
		return nil, err
	}
	for _, disk := range r.plan.Retire.Erase {
		eraser, err := blockdev.NewEraser(r.host, disk, r.plan.Retire.Method == rules.Full)
		if err != nil {
			return disks, err
		}
		disks = append(disks, &erasure{Eraser: eraser, disk: disk})
	}
	return disks, ctx.Err()
}

var errStampKept = errors.New("its stamp is kept until the other disks are erased")

// eraseDisks erases all disks at once, since one can take many hours. The stamps go
// last, and only if all else is erased, because they list the disks for the next boot.
func (r *run) eraseDisks(disks []*erasure) error {
	var total, done int64
	for _, e := range disks {
		total += e.Size()
		if len(e.disk.Partitions) > 0 {
			e.err = e.SkipAtBoot()
		}
	}
	r.Progress("erase", 0)
	var progress sync.Mutex
	var all sync.WaitGroup
	for _, e := range disks {
		all.Go(func() {
			e.err = cmp.Or(e.err, e.EraseContents(func(bytes int64) {
				progress.Lock()
				defer progress.Unlock()
				done += bytes
				r.Progress("erase", int(100*done/total))
			}))
		})
	}
	all.Wait()

	// The newest stamp is the very last, so that an older one never decides what to erase.
	generation := func(e *erasure) int { return cmp.Or(e.disk.Stamp, &inspect.Stamp{Generation: -1}).Generation }
	var failure error
	for _, e := range slices.SortedStableFunc(slices.Values(disks), func(a, b *erasure) int { return generation(a) - generation(b) }) {
		switch {
		case e.err != nil:
		case e.disk.Stamp != nil && slices.ContainsFunc(disks, func(other *erasure) bool { return other.err != nil }):
			e.err = errStampKept
		default:
			e.err = e.EraseTable()
		}
		if e.err != nil && !errors.Is(e.err, errStampKept) {
			failure = cmp.Or(failure, fmt.Errorf("erasing %s: %w", e.disk.Name, e.err))
		}
	}
	return failure
}
