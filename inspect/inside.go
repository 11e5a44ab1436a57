package inspect

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"example.com/piezo/internal/text/problem"
)

// diskPatience is how long a disk may take to answer. A LUN without paths never does.
const diskPatience = 45 * time.Second

// factoryGUID is the table's in every CoreOS image, until its first boot draws a new one.
const factoryGUID = "00000000-0000-4000-a000-000000000001"

// A finding is what reading a disk adds to udev's word.
type finding struct {
	index              int
	fsType             string
	unprobed, unbooted bool
	stamp              *Stamp
}

// lookInside reads stamps, and makes sure of each disk that seems blank. It opens
// devices read-only and mounts nothing, so no journal is replayed.
func lookInside(ctx context.Context, dev string, disks []Disk) error {
	// Until a disk answers, it counts as unreadable.
	findings := make([]finding, len(disks))
	answers := make(chan finding, len(disks))
	for i, d := range disks {
		findings[i].unprobed = true
		if d.hasCoreOSLayout() {
			findings[i].stamp = unreadable("the disk does not answer")
		}
		go func() {
			f := examine(dev, &d)
			f.index = i
			answers <- f
		}()
	}
	patience, cancel := context.WithTimeout(ctx, diskPatience)
	defer cancel()
	for range disks {
		select {
		case f := <-answers:
			findings[f.index] = f
		case <-patience.Done():
		}
	}
	for i, f := range findings {
		d := &disks[i]
		d.Stamp, d.Unbooted, d.Unprobed = f.stamp, f.unbooted, d.Unprobed || f.unprobed
		if f.fsType != "" {
			d.FSType = f.fsType
		}
	}
	return ctx.Err()
}

func examine(dev string, d *Disk) (f finding) {
	if d.Size > 0 && d.FSType == "" && len(d.Partitions) == 0 {
		return examineBlank(dev+"/"+d.Name, d.SectorSize)
	}
	for _, p := range d.Partitions {
		if p.part() != bootPart && (p.FSType != "ext4" || p.FSLabel != "boot") {
			continue
		}
		boot, err := readBoot(dev + "/" + p.Name)
		switch {
		case boot.stamp != nil:
			return finding{stamp: boot.stamp}
		case errors.Is(err, errNoExt4) && d.TableUUID == factoryGUID && !d.showsFirstBoot(true):
			f.unbooted = true // the power failed when only the image's table had reached the disk
		case err != nil && d.hasCoreOSLayout():
			f = finding{stamp: unreadable("the boot filesystem on %s cannot be read: %v", p.Name, problem.Cause(err))}
		case err == nil && f.stamp == nil:
			// The mark's removal may be in a dirty journal alone.
			marked := boot.firstBoot && !d.showsFirstBoot(boot.dirty)
			f.unbooted = p.Label == "boot" && (marked || d.TableUUID == factoryGUID && !d.showsFirstBoot(true))
		}
	}
	return f
}

// showsFirstBoot looks for what Ignition does early in a first boot, since the
// mark of one still to come is removed only at its end.
// A large root counts only when in doubt, since a custom image may come with one.
func (d *Disk) showsFirstBoot(inDoubt bool) bool {
	const grownRoot = 8 << 30 // the least that CoreOS runs on; an image's is half that
	root := d.find(rootPart)
	return d.Busy || root != nil && (root.FSType == "crypto_LUKS" && root.Label == "root" || inDoubt && root.Size >= grownRoot)
}

// A bootFS is what piezo wants to know of a boot filesystem.
type bootFS struct {
	stamp            *Stamp
	firstBoot, dirty bool
}

// readBoot also reads half of a mirror, whose RAID metadata lies at the end.
func readBoot(device string) (bootFS, error) {
	f, err := os.Open(device)
	if err != nil {
		return bootFS{}, err
	}
	defer f.Close() //nolint:errcheck // only read
	// While a device is held, its cache misses what is written through the holder.
	_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
	_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_RANDOM)
	return readBootFS(f)
}

func readBootFS(device io.ReaderAt) (bootFS, error) {
	volume, err := openExt4(device)
	if err != nil {
		return bootFS{}, err
	}
	boot := bootFS{dirty: volume.dirty()}
	data, err := volume.readFile(StampFile)
	if err == nil {
		boot.stamp = parseStamp(data)
		return boot, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		_, err = volume.lookup("ignition.firstboot")
		boot.firstBoot = err == nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return boot, err
}

// signatures are those that udev can miss: an old blkid knows no Ceph, and
// any blkid keeps silent when it finds two at once.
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

// examineBlank checks a disk on which udev saw nothing, which is also what it
// says of one that is locked or failing.
func examineBlank(device string, sectorSize int) finding {
	head := make([]byte, 12<<10)
	f, err := os.Open(device)
	if errors.Is(err, fs.ErrPermission) {
		return finding{} // an ordinary user, who can install nothing, gets udev's word
	}
	if err == nil {
		defer f.Close() //nolint:errcheck // only read
		_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_RANDOM)
		_, err = f.ReadAt(head, 0)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return finding{unprobed: true}
	}
	for _, s := range signatures {
		if bytes.HasPrefix(head[s.offset:], []byte(s.magic)) {
			return finding{fsType: s.fsType}
		}
	}
	return finding{unprobed: listsPartitions(head, min(max(sectorSize, 512), 4096))}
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
