package install

import (
	"context"
	"fmt"
	"os"

	"example.com/piezo/inspect"
)

var multipathKargs = []string{"rd.multipath=default", "root=/dev/disk/by-label/dm-mpath-root", "rw"}

func isMultipath(disk inspect.Disk) bool { return len(disk.Paths) > 0 && disk.WWID != "" }

// installDevice is the name under which a disk is written to.
func installDevice(disk inspect.Disk) string {
	if isMultipath(disk) {
		return "/dev/disk/by-id/dm-uuid-mpath-" + disk.WWID
	}
	return disk.Path
}

// mapPaths makes sure that a multipath target has its map. It starts no daemon,
// which would claim the machine's other disks too.
func (h *host) mapPaths(ctx context.Context, disk inspect.Disk) error {
	mapped := func() bool {
		_, err := os.Stat(h.path(installDevice(disk)))
		return err == nil
	}
	if !isMultipath(disk) || mapped() {
		return nil
	}
	h.log.Info().Msgf("making the multipath map of %s", disk.WWID)
	// CoreOS's multipath does nothing without the file that mpathconf writes.
	if _, err := h.program("mpathconf"); err == nil {
		if err := h.run(ctx, "mpathconf", "--enable"); err != nil {
			return err
		}
	}
	_ = h.run(ctx, "modprobe", "dm-multipath") // it may be built in
	if err := h.run(ctx, "multipath", disk.WWID); err != nil {
		return err
	}
	if err := h.settle(ctx); err != nil {
		return err
	}
	if !mapped() {
		return fmt.Errorf("multipath made no map for %s; check the live system's /etc/multipath.conf", disk.WWID)
	}
	return nil
}
