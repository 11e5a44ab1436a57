package install

import (
	"context"
	"fmt"
	"os"

	"example.com/piezo/inspect"
	"example.com/piezo/render"
)

// multipathKargs names the root only where it lies on the map itself. CoreOS
// works out an encrypted one's arguments, unless it finds a root= there.
func multipathKargs(config *render.Config) []string {
	kargs := []string{"rd.multipath=default", "root=/dev/disk/by-label/dm-mpath-root", "rw"}
	for _, storage := range config.Storage {
		for _, fs := range storage.Filesystems {
			if value(fs.Label) == "root" && assembledName.MatchString(fs.Device) {
				return kargs[:1]
			}
		}
	}
	return kargs
}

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
