package inspect

import (
	"slices"
	"strings"
)

// A mount is a line of the host's mount table. Its device is nil for tmpfs and the like.
type mount struct {
	point  string
	device *block
}

// mountTable reads the host's mounts and swap, and notes them on their devices.
func (m *machine) mountTable(all blocks) []mount {
	known := map[string]*block{} // by number and by name
	all.each(func(b *block) {
		for _, key := range append([]string{b.dev, "/dev/" + b.name, "/dev/mapper/" + b.dmName}, b.links...) {
			known[key] = b
		}
	})
	// In a container only process 1 sees the host's mounts. Our own count too,
	// for a device that the host has not mounted.
	var mounts []mount
	onHost := map[*block]bool{}
	for _, process := range []string{"1", "self"} {
		for line := range strings.Lines(m.attr("/proc/" + process + "/mountinfo")) {
			head, tail, _ := strings.Cut(line, " - ")
			left, right := strings.Fields(head), strings.Fields(tail)
			if len(left) < 5 || len(right) < 2 {
				continue
			}
			b := known[left[2]]
			if b == nil {
				b = known[unescape(right[1], `\`, 3, 8)] // btrfs gives no device number
			}
			if process == "self" && (b == nil || onHost[b]) {
				continue
			}
			onHost[b] = process == "1"
			mounts = append(mounts, mount{unescape(left[4], `\`, 3, 8), b})
		}
	}
	for line := range strings.Lines(m.attr("/proc/swaps")) {
		if fields := strings.Fields(line); len(fields) > 0 && known[fields[0]] != nil {
			known[fields[0]].mounts = append(known[fields[0]].mounts, "[SWAP]")
		}
	}
	for _, mnt := range mounts {
		if mnt.device != nil {
			all.each(func(b *block) {
				if b == mnt.device || b.sameBtrfs(mnt.device) {
					b.mounts = append(b.mounts, mnt.point)
				}
			})
		}
	}
	return mounts
}

// sameBtrfs finds the other members of a filesystem, which the mount table does not name.
func (b *block) sameBtrfs(c *block) bool {
	return b.props["ID_FS_TYPE"] == "btrfs" && b.props["ID_FS_UUID"] != "" && b.props["ID_FS_UUID"] == c.props["ID_FS_UUID"]
}

var (
	liveMounts = []string{"/run/media/iso", "/run/initramfs/live", "/run/initramfs/isoscan"}
	liveLabels = []string{"fedora-coreos-", "rhcos-", "scos-"}
)

// liveMedia finds the devices that hold a live system, mounted or not.
func (m *machine) liveMedia(all blocks, mounts []mount) map[*block]bool {
	booted := ""
	for arg := range strings.FieldsSeq(m.attr("/proc/cmdline")) {
		if label, ok := strings.CutPrefix(arg, "coreos.liveiso="); ok {
			booted = unescape(label, `\x`, 2, 16)
		}
	}
	live := map[*block]bool{}
	var mark func(b *block)
	mark = func(b *block) {
		if b == nil || live[b] {
			return
		}
		live[b] = true
		// A boot loader may have started an ISO that is a file on some disk.
		if file := m.attr(b.dir + "/loop/backing_file"); file != "" {
			mark(deviceUnder(file, mounts))
		}
	}
	all.each(func(b *block) {
		v := b.volume()
		coreOS := slices.ContainsFunc(liveLabels, func(prefix string) bool { return strings.HasPrefix(strings.ToLower(v.FSLabel), prefix) })
		mounted := slices.ContainsFunc(b.mounts, func(point string) bool { return slices.Contains(liveMounts, point) })
		if mounted || b.dmName == "ventoy" || booted != "" && v.FSLabel == booted || v.FSType == "iso9660" && coreOS {
			mark(b)
		}
	})
	return live
}

// deviceUnder finds the device that a file lies on.
func deviceUnder(file string, mounts []mount) *block {
	var nearest mount
	for _, mnt := range mounts {
		if strings.HasPrefix(file, strings.TrimSuffix(mnt.point, "/")+"/") && len(mnt.point) >= len(nearest.point) {
			nearest = mnt
		}
	}
	return nearest.device
}

// carries reports whether any of the devices is b, lies on it, or is stacked on those.
func (b *block) carries(devices map[*block]bool) bool {
	whole := block{holders: []*block{b}}
	return slices.ContainsFunc(whole.above(), func(c *block) bool { return devices[c] })
}
