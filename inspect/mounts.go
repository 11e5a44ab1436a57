package inspect

import (
	"cmp"
	"slices"
	"strings"

	"example.com/piezo/internal/text/ident"
)

// A mount is a line of the host's mount table. Its device is nil for tmpfs and the like.
type mount struct {
	point  string
	device *blockDevice
}

// mountEscapes decodes the characters that the kernel escapes in a mount table.
var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\043`, "#", `\134`, `\`)

// mountTable reads the host's mounts and swap, and notes them on their devices.
func (m *inspector) mountTable(all blockDevices) []mount {
	known := map[string]*blockDevice{} // by number and by name
	all.each(func(b *blockDevice) {
		for _, key := range append([]string{b.dev, "/dev/" + b.name, "/dev/mapper/" + b.dmName}, b.Links...) {
			known[key] = b
		}
	})
	// In a container only process 1 sees the host's mounts. Our own count too,
	// for a device that the host has not mounted.
	var mounts []mount
	mountedOnHost := map[*blockDevice]bool{}
	for _, process := range []string{"1", "self"} {
		for line := range strings.Lines(m.Attr("/proc/" + process + "/mountinfo")) {
			head, tail, _ := strings.Cut(line, " - ")
			left, right := strings.Fields(head), strings.Fields(tail)
			if len(left) < 5 || len(right) < 2 {
				continue
			}
			b := cmp.Or(known[left[2]], known[mountEscapes.Replace(right[1])]) // btrfs gives no device number
			if process == "self" && (b == nil || mountedOnHost[b]) {
				continue
			}
			mountedOnHost[b] = process == "1"
			mounts = append(mounts, mount{mountEscapes.Replace(left[4]), b})
		}
	}
	for line := range strings.Lines(m.Attr("/proc/swaps")) {
		if fields := strings.Fields(line); len(fields) > 0 && known[fields[0]] != nil {
			known[fields[0]].mounts = append(known[fields[0]].mounts, "[SWAP]")
		}
	}
	for _, mnt := range mounts {
		if mnt.device != nil {
			all.each(func(b *blockDevice) {
				if b == mnt.device || b.sameBtrfs(mnt.device) {
					b.mounts = append(b.mounts, mnt.point)
				}
			})
		}
	}
	return mounts
}

// sameBtrfs finds the other members of a filesystem, which the mount table does not name.
func (b *blockDevice) sameBtrfs(c *blockDevice) bool {
	return b.Props["ID_FS_TYPE"] == "btrfs" && b.Props["ID_FS_UUID"] != "" && b.Props["ID_FS_UUID"] == c.Props["ID_FS_UUID"]
}

var (
	liveMounts = []string{"/run/media/iso", "/run/initramfs/live", "/run/initramfs/isoscan"}
	liveLabels = []string{"fedora-coreos-", "rhcos-", "scos-"}
)

// liveMedia finds the devices that hold a live system, mounted or not.
func (m *inspector) liveMedia(all blockDevices, mounts []mount) map[*blockDevice]bool {
	booted := ""
	for arg := range strings.FieldsSeq(m.Attr("/proc/cmdline")) {
		if label, ok := strings.CutPrefix(arg, "coreos.liveiso="); ok {
			booted = ident.UdevUnescape(label)
		}
	}
	live := map[*blockDevice]bool{}
	var mark func(b *blockDevice)
	mark = func(b *blockDevice) {
		if b == nil || live[b] {
			return
		}
		live[b] = true
		// A boot loader may have started an ISO that is a file on some disk.
		if file := m.Attr(b.dir + "/loop/backing_file"); file != "" {
			mark(deviceUnder(file, mounts))
		}
	}
	all.each(func(b *blockDevice) {
		v := b.volume()
		coreOS := slices.ContainsFunc(liveLabels, func(prefix string) bool { return strings.HasPrefix(strings.ToLower(v.FSLabel), prefix) })
		mounted := slices.ContainsFunc(b.mounts, func(point string) bool { return slices.Contains(liveMounts, point) })
		if mounted || b.dmName == "ventoy" || booted != "" && v.FSLabel == booted || v.FSType == "iso9660" && coreOS {
			mark(b)
		}
	})
	return live
}

// deviceUnder finds the device that stores a file.
func deviceUnder(file string, mounts []mount) *blockDevice {
	var nearest mount
	for _, mnt := range mounts {
		if strings.HasPrefix(file, strings.TrimSuffix(mnt.point, "/")+"/") && len(mnt.point) >= len(nearest.point) {
			nearest = mnt
		}
	}
	return nearest.device
}
