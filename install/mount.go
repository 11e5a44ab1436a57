package install

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// mounted calls use with the folder where part of a disk or file is mounted.
// A loop device serves an image, a multipath map and a disk alike, and does not
// vanish, as a partition's node does, while udev probes the disk.
func (h *host) mounted(ctx context.Context, file string, e extent, fstype, options string, use func(dir string) error) error {
	const mountPoint = stageDir + "/mnt"
	dir := h.path(mountPoint)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	options = fmt.Sprintf("%s,nosuid,nodev,noexec,loop,offset=%d,sizelimit=%d", options, e.start, e.size)
	if err := h.run(ctx, "mount", "--no-mtab", "-t", fstype, "-o", options, file, mountPoint); err != nil {
		return err
	}
	err := use(dir)
	return errors.Join(err, os.NewSyscallError("umount", unix.Unmount(dir, 0)))
}
