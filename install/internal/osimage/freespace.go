package osimage

import (
	"os"
	"regexp"
	"strconv"

	"golang.org/x/sys/unix"

	"example.com/piezo/internal/host"
)

// headroom is left free, because on a live system the space is memory.
const headroom = 64 << 20

// A live system's /var and /etc are a filesystem in a sparse file, which is in a tmpfs.
const (
	liveFilesystem = "/run/ephemeral"
	liveTmpfs      = "/run/ephemeral_base"
)

var memAvailable = regexp.MustCompile(`(?m)^MemAvailable: +(\d+) kB$`)

// freeSpace returns how many bytes may be written to a folder. A live system's
// /var reports more than it has: the tmpfs or the memory below it runs out first.
func freeSpace(h *host.Host, dir string) (int64, error) {
	free, err := reportedSpace(dir)
	if err != nil {
		return 0, err
	}
	var folder, live unix.Stat_t
	if unix.Stat(dir, &folder) == nil && unix.Stat(h.Path(liveFilesystem), &live) == nil && folder.Dev == live.Dev {
		if below, err := reportedSpace(h.Path(liveTmpfs)); err == nil {
			free = min(free, below)
		}
		meminfo, _ := os.ReadFile(h.Path("/proc/meminfo"))
		if m := memAvailable.FindSubmatch(meminfo); m != nil {
			kib, _ := strconv.ParseInt(string(m[1]), 10, 64)
			free = min(free, kib<<10)
		}
	}
	return max(free-headroom, 0), nil
}

func reportedSpace(dir string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), os.NewSyscallError("statfs", err)
}
