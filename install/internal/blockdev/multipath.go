package blockdev

import (
	"context"
	"fmt"
	"os"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/host"
)

// IsMultipath reports whether several paths lead to the disk.
func IsMultipath(disk inspect.Disk) bool { return len(disk.Paths) > 0 && disk.WWID != "" }

// Name returns the stable device name through which a disk is written.
func Name(disk inspect.Disk) string {
	if IsMultipath(disk) {
		return "/dev/disk/by-id/dm-uuid-mpath-" + disk.WWID
	}
	return disk.Path
}

// EnsureMultipathMap creates the map of a multipath disk that has none. It starts no daemon,
// which would claim the machine's other disks too.
func EnsureMultipathMap(ctx context.Context, h *host.Host, disk inspect.Disk) error {
	mapped := func() bool {
		_, err := os.Stat(h.Path(Name(disk)))
		return err == nil
	}
	if !IsMultipath(disk) || mapped() {
		return nil
	}
	h.Log.Info().Msgf("creating the multipath map for %s", disk.WWID)
	// CoreOS's multipath does nothing without the file that mpathconf writes.
	if _, err := h.Program("mpathconf"); err == nil {
		if err := h.Run(ctx, "mpathconf", "--enable"); err != nil {
			return err
		}
	}
	_ = h.Run(ctx, "modprobe", "dm-multipath") // it may be built in
	if err := h.Run(ctx, "multipath", disk.WWID); err != nil {
		return err
	}
	if err := h.WaitForUdev(ctx); err != nil {
		return err
	}
	if !mapped() {
		return fmt.Errorf("multipath did not create a map for %s; check the live system's /etc/multipath.conf", disk.WWID)
	}
	return nil
}
