package inspect

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"example.com/piezo/internal/bootfs"
	"example.com/piezo/internal/text/problem"
)

// probeTimeout is how long a disk may take to answer. A LUN without paths never answers.
const probeTimeout = 45 * time.Second

// factoryGUID is the disk GUID of every CoreOS image. The first boot replaces it with a random one.
const factoryGUID = "00000000-0000-4000-a000-000000000001"

// A probeResult is what reading a disk adds to udev's record.
type probeResult struct {
	index              int
	fsType             string
	unprobed, unbooted bool
	stamp              *Stamp
}

// probeDisks reads stamps, and verifies each disk that udev reports as blank. It
// opens devices read-only and mounts nothing, so no journal is replayed.
func probeDisks(ctx context.Context, dev string, disks []Disk) error {
	// Until a disk answers, it counts as unreadable.
	results := make([]probeResult, len(disks))
	answers := make(chan probeResult, len(disks))
	for i, d := range disks {
		results[i].unprobed = true
		if d.hasCoreOSLayout() {
			results[i].stamp = unreadableStamp("the disk does not answer")
		}
		go func() {
			result := probeDisk(dev, &d)
			result.index = i
			answers <- result
		}()
	}
	deadline, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for range disks {
		select {
		case result := <-answers:
			results[result.index] = result
		case <-deadline.Done():
		}
	}
	for i, result := range results {
		d := &disks[i]
		d.Stamp, d.Unbooted, d.Unprobed = result.stamp, result.unbooted, d.Unprobed || result.unprobed
		d.FSType = cmp.Or(result.fsType, d.FSType)
	}
	return ctx.Err()
}

func probeDisk(dev string, d *Disk) (result probeResult) {
	if d.Size > 0 && d.FSType == "" && len(d.Partitions) == 0 {
		return probeBlankDisk(dev+"/"+d.Name, d.SectorSize)
	}
	for _, p := range d.Partitions {
		if p.role() != bootPartition && (p.FSType != "ext4" || p.FSLabel != "boot") {
			continue
		}
		boot, err := readBoot(dev + "/" + p.Name)
		switch {
		case boot.Stamp != nil:
			return probeResult{stamp: parseStamp(boot.Stamp)}
		case errors.Is(err, bootfs.ErrNotExt4) && d.TableUUID == factoryGUID && !d.showsFirstBoot(true):
			result.unbooted = true // the power failed when only the image's table had reached the disk
		case err != nil && d.hasCoreOSLayout():
			result = probeResult{stamp: unreadableStamp("the boot filesystem on %s cannot be read: %v", p.Name, problem.Cause(err))}
		case err == nil && result.stamp == nil:
			// If the journal is dirty, ignition.firstboot may already have been deleted there.
			marked := boot.FirstBoot && !d.showsFirstBoot(boot.Dirty)
			result.unbooted = p.Label == "boot" && (marked || d.TableUUID == factoryGUID && !d.showsFirstBoot(true))
		}
	}
	return result
}

// showsFirstBoot looks for changes made early in a first boot, because the file
// ignition.firstboot is only deleted at its end. A large root counts only when
// other signs are in doubt, because a custom image may ship with one.
func (d *Disk) showsFirstBoot(inDoubt bool) bool {
	const grownRoot = 8 << 30 // the smallest root that CoreOS runs on; an image's root is half that
	root := d.find(rootPartition)
	return d.Busy || root != nil && (root.FSType == "crypto_LUKS" && root.Label == "root" || inDoubt && root.Size >= grownRoot)
}

func readBoot(device string) (bootfs.State, error) {
	f, err := os.Open(device)
	if err != nil {
		return bootfs.State{}, err
	}
	defer f.Close() //nolint:errcheck // only read
	// While a device is held, its cache misses what is written through the holder.
	_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
	_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_RANDOM)
	return bootfs.Read(f)
}

// signatures are those that udev can miss: an old blkid does not know Ceph, and
// every blkid reports nothing when it finds two signatures.
var signatures = []struct {
	offset        int
	magic, fsType string
}{
	{0, "bluestore block device", "ceph_bluestore"},
	{0, "LUKS\xba\xbe", "crypto_LUKS"},
	{0, "XFSB", "xfs"},
	{512, "LABELONE", "LVM2_member"},
	{4096, "\xfc\x4e\x2b\xa9", mdMember},
	{1080, "\x53\xef", "ext4"},
}

// probeBlankDisk checks a disk on which udev found nothing. udev also finds
// nothing on a locked or failing disk.
func probeBlankDisk(device string, sectorSize int) probeResult {
	head := make([]byte, 12<<10)
	f, err := os.Open(device)
	if errors.Is(err, fs.ErrPermission) {
		return probeResult{} // trust udev: a user who cannot open the disk cannot install either
	}
	if err == nil {
		defer f.Close() //nolint:errcheck // only read
		_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_RANDOM)
		_, err = f.ReadAt(head, 0)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return probeResult{unprobed: true}
	}
	for _, s := range signatures {
		if bytes.HasPrefix(head[s.offset:], []byte(s.magic)) {
			return probeResult{fsType: s.fsType}
		}
	}
	return probeResult{unprobed: listsPartitions(head, min(max(sectorSize, 512), 4096))}
}

// listsPartitions finds entries in a table whose partitions the kernel does not show.
func listsPartitions(head []byte, sectorSize int) bool {
	const mbrEntries, protective = 446, 0xee
	if binary.LittleEndian.Uint16(head[510:]) != 0xaa55 {
		return false
	}
	for entry := mbrEntries; entry < 510; entry += 16 {
		switch head[entry+4] {
		case 0:
		case protective:
			return len(bytes.Trim(head[2*sectorSize:], "\x00")) > 0
		default:
			return true
		}
	}
	return false
}
