package blockdev

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/host"
)

// StopHolders stops md and device-mapper devices. A device cannot stop while
// another is stacked on it, so it tries again as long as it makes progress.
func StopHolders(ctx context.Context, h *host.Host, holders []string) error {
	for len(holders) > 0 {
		var left []string
		var errs []error
		for _, holder := range holders {
			if err := stopHolder(ctx, h, holder); err != nil {
				left, errs = append(left, holder), append(errs, err)
			}
		}
		if len(left) == len(holders) {
			return errors.Join(errs...)
		}
		holders = left
	}
	return nil
}

// StopNewArrays stops arrays that udev has assembled on a disk since it was inspected,
// which happens when the installer rereads every table. Clearing works without that,
// but the kernel would keep the old partitions until the reboot.
func StopNewArrays(ctx context.Context, h *host.Host, disk inspect.Disk) {
	for _, v := range Volumes(disk) {
		holders, _ := os.ReadDir(h.Path("/sys/class/block/" + v.Name + "/holders"))
		for _, holder := range holders {
			if !strings.HasPrefix(holder.Name(), "md") {
				continue
			}
			if err := stopHolder(ctx, h, holder.Name()); err != nil {
				h.Log.Warn().Msg(err.Error())
			}
		}
	}
}

func stopHolder(ctx context.Context, h *host.Host, holder string) error {
	dir := h.Path("/sys/class/block/" + holder)
	above, err := os.ReadDir(dir + "/holders")
	if errors.Is(err, os.ErrNotExist) {
		return nil // it disappeared with the device below it
	}
	if len(above) > 0 {
		return fmt.Errorf("%s is held by %s", holder, above[0].Name())
	}
	h.Log.Info().Msgf("stopping %s", holder)
	if strings.HasPrefix(holder, "md") {
		return h.Run(ctx, "mdadm", "--stop", "/dev/"+holder)
	}
	// From a container's IPC namespace, dmsetup would wait for udev for ever.
	if err := h.Run(ctx, "dmsetup", "remove", "--retry", "--noudevsync", "/dev/"+holder); err != nil {
		return err
	}
	return h.WaitForUdev(ctx)
}
