package blockdev

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"example.com/piezo/internal/host"
)

// MountPoint is where [WithMounted] mounts a partition.
const MountPoint = host.RunDir + "/mnt"

// WithMounted mounts a partition of a disk or image file, and calls use with the folder.
// It uses a loop device, which works for an image, a multipath map and a disk alike.
// The partition's own device node would disappear while udev probes the disk.
func WithMounted(ctx context.Context, h *host.Host, file string, e Partition, fstype, options string, use func(dir string) error) error {
	dir := h.Path(MountPoint)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	options = fmt.Sprintf("%s,nosuid,nodev,noexec,loop,offset=%d,sizelimit=%d", options, e.Start, e.Size)
	if err := h.Run(ctx, "mount", "--no-mtab", "-t", fstype, "-o", options, file, MountPoint); err != nil {
		return err
	}
	err := use(dir)
	return errors.Join(err, os.NewSyscallError("umount", unix.Unmount(dir, 0)))
}
