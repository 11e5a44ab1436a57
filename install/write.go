package install

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/install/internal/firmware"
	"example.com/piezo/install/internal/installer"
	"example.com/piezo/render"
)

// writeImage puts the image and the config on the target.
func (r *run) writeImage(ctx context.Context) error {
	disks := r.plan.diskPlan
	first := disks.clearBefore
	if disks.clearTarget {
		first = append(slices.Clone(first), disks.target)
	}
	if err := r.clearDisks(ctx, first); err != nil {
		return err
	}
	dev, err := blockdev.Open(r.host, blockdev.Name(disks.target))
	if err != nil {
		return err
	}
	defer dev.Release()
	before, err := dev.Head()
	if err != nil {
		return err
	}
	stopSkipping := func() {}
	if r.plan.Decision.Facts.Firmware.Mode == "bios" {
		if r.bios, err = firmware.NewBIOSSkip(r.host, blockdev.Name(disks.target), before, len(disks.saved)); err != nil {
			return err
		}
		stopSkipping = repeat(50*time.Millisecond, r.bios.Renew)
	}
	r.Log.Info().Msg(installer.Program + " " + strings.Join(r.args, " "))
	r.Progress("write", 0)
	stopFlushing := repeat(100*time.Millisecond, dev.FlushData)
	err = installer.Run(r.host, r.args, func(percent int) { r.Progress("write", percent) })
	stopFlushing()
	stopSkipping()
	// The installer's first write is a new partition table, with a random GUID.
	after, readErr := dev.Head()
	r.written = r.written || err == nil || readErr != nil || !bytes.Equal(before, after)
	return err
}

func (r *run) clearDisks(ctx context.Context, disks []inspect.Disk) error {
	for _, disk := range disks {
		if err := r.host.WaitForUdev(ctx); err != nil { // its links come and go while udev probes
			return err
		}
		blockdev.StopNewArrays(ctx, r.host, disk)
		r.Log.Info().Msgf("clearing old signatures from %s", disk.Name)
		if err := blockdev.ClearSignatures(r.host, disk, r.plan.Decision.Settings.Saves, func() { r.written = true }); err != nil {
			return fmt.Errorf("clearing %s: %w", disk.Name, err)
		}
		if err := r.host.WaitForUdev(ctx); err != nil {
			return err
		}
	}
	return nil
}

// finish makes the new install the one that starts. The stamp is written after
// everything that the install needs, because piezo leaves a stamped machine alone.
func (r *run) finish(ctx context.Context, uefi bool) error {
	target := r.plan.diskPlan.target
	r.Progress("finish", 0)
	if err := r.clearDisks(ctx, r.plan.diskPlan.clearAfter); err != nil {
		return err
	}
	var entry uint16
	var entryErr error
	if uefi {
		entry, entryErr = firmware.AddBootEntry(ctx, r.host, blockdev.Name(target), true)
	}
	if err := writeStamp(ctx, r.host, blockdev.Name(target), r.plan.newStamp(r.host.Root, time.Now()), r.keyfilesForBoot(), r.bios.Remove); err != nil {
		return fmt.Errorf("writing the stamp: %w", err)
	}
	r.bios.Close() // before the last wait for udev, which then rereads the table
	if uefi && entryErr == nil {
		entryErr = firmware.SetBootNext(r.host, entry)
	}
	if entryErr != nil {
		_ = firmware.ClearBootNext(r.host)
		r.Log.Warn().Msgf("the firmware has no boot entry for %s: %v; if the disk does not start, put it first in the boot order", target.Name, entryErr)
	}
	// The install is complete. This only lets the next inspection see the new partitions.
	if blockdev.IsMultipath(target) {
		_ = r.host.Run(ctx, "kpartx", "-u", "-n", blockdev.Name(target))
	}
	_ = r.host.WaitForUdev(ctx)
	r.Progress("finish", 100)
	return nil
}

// repeat calls do after each pause, and a last time when it is stopped.
func repeat(pause time.Duration, do func()) (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-quit:
				do()
				return
			case <-time.After(pause):
				do()
			}
		}
	}()
	return func() { close(quit); <-done }
}

// keyfilesForBoot returns the keyfiles that piezo must copy to the boot filesystem itself. A new
// installer puts them only into the initramfs, where an older image does not look for them.
func (r *run) keyfilesForBoot() []render.File {
	if r.plan.Decision.Settings.Image == nil || !installer.PutsKeyfilesInInitramfs(r.installerVersion) {
		return nil
	}
	return r.plan.Config.Network
}
