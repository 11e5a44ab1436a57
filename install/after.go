package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/piezo/install/internal/firmware"
	"example.com/piezo/internal/host"
	"example.com/piezo/rules"
)

// ErrStuck means that a machine is installed, but a reboot would only lead back
// to the live system.
var ErrStuck = errors.New("this machine is installed, but piezo cannot start it")

// keep tells the firmware to start the installed disk next.
func keep(ctx context.Context, h *host.Host, p *Plan) Result {
	disk := p.InstallDisk.Name
	err := errors.New("only UEFI firmware can be told which disk to start")
	if p.Decision.Facts.Firmware.Mode == "uefi" {
		err = firmware.BootInstalledDisk(ctx, h, "/dev/"+disk)
	}
	if err != nil {
		err = fmt.Errorf("%w from %s: %w; put that disk first in the boot order, or remove the boot medium, and restart", ErrStuck, disk, err)
	}
	return Result{Plan: p, Stuck: err}
}

// After ends an install as after says: reboot, poweroff or stay. Empty means the
// fleet's choice after an install, reboot for a kept machine, and poweroff for a
// retired one. Rather than reboot into the live system for ever, it returns [Result.Stuck].
func (r Result) After(ctx context.Context, opts Options, after string) error {
	switch {
	case r.Plan.Action == rules.Refuse:
		return r.Plan.Problems
	case r.Stuck != nil:
		return r.Stuck
	case r.Plan.Action == rules.Install:
		after = cmp.Or(after, r.Plan.Decision.Settings.After)
	case r.Plan.Action == rules.Retire:
		after = cmp.Or(after, "poweroff")
	}
	switch after = cmp.Or(after, "reboot"); after {
	case "stay":
		return nil
	case "reboot", "poweroff":
		return opts.liveSystem().Run(ctx, "systemctl", "--no-block", after)
	}
	return fmt.Errorf("%q is not a valid value for after; use reboot, poweroff or stay", after)
}

// Stuck is nil unless [Run] has kept the machine and found that a reboot would
// not reach its disk. Then it is an [ErrStuck] that says why.
func (p *Plan) Stuck() error { return p.stuck }

// After is [Result.After] for a plan that was given to [Run].
func After(ctx context.Context, p *Plan, opts Options, after string) error {
	return Result{Plan: p, Stuck: p.stuck}.After(ctx, opts, after)
}
