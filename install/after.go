package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/piezo/rules"
)

// keep has firmware start the installed disk next, or notes why it cannot.
func (r *run) keep(ctx context.Context) {
	disk := r.plan.InstallDisk
	err := errors.New("only UEFI firmware can be told what to start")
	if r.plan.Decision.Facts.Firmware.Mode == "uefi" {
		err = r.handOver(ctx, "/dev/"+disk.Name)
	}
	r.plan.stuck = nil
	if err != nil {
		r.plan.stuck = fmt.Errorf("%w from %s: %w; put that disk first in the boot order, or remove the boot medium, and restart", ErrStuck, disk.Name, err)
	}
}

// Stuck is nil unless [Run] has kept the machine and found that a reboot would
// not reach its disk. Then it is an [ErrStuck] that says why.
func (p *Plan) Stuck() error { return p.stuck }

// After ends a [Run] with after: reboot, poweroff or stay. Empty means the
// fleet's choice after an install, and reboot for a kept machine. Rather than
// reboot into the live system for ever, it returns [Plan.Stuck].
func After(ctx context.Context, p *Plan, opts Options, after string) error {
	switch {
	case p.Action == rules.Refuse:
		return p.Problems
	case p.stuck != nil:
		return p.stuck
	case p.Action == rules.Install:
		after = cmp.Or(after, p.Decision.Settings.After)
	}
	switch after = cmp.Or(after, "reboot"); after {
	case "stay":
		return nil
	case "reboot", "poweroff":
		return newRun(p, opts).run(ctx, "systemctl", "--no-block", after)
	}
	return fmt.Errorf("after is %q; use reboot, poweroff or stay", after)
}
