package guest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"example.com/piezo/inspect"
)

// The generators here leave out what only CoreOS's own scripts or a second boot would
// show, and names that could mean two devices, which piezo refuses although they may work.

var (
	blankOSDisk   = inspect.Disk{Name: "vda", Serial: "OS", Path: "/dev/disk/by-id/virtio-OS", Size: 10 << 30, Transport: "virtio", Content: inspect.Empty}
	blankDataDisk = inspect.Disk{Name: "vdb", Serial: "DATA", Path: "/dev/disk/by-id/virtio-DATA", Size: 1 << 30, Transport: "virtio", Content: inspect.Empty}
)

func anyOf[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

// flowMap writes a YAML map, without the empty entries.
func flowMap(entries ...string) string {
	return "{" + strings.Join(slices.DeleteFunc(entries, func(e string) bool { return e == "" }), ", ") + "}"
}

// sometimes returns "key: value" for one of the values, or "" for the value "".
func sometimes(r *rand.Rand, key string, values ...string) string {
	if value := anyOf(r, values...); value != "" {
		return key + ": " + value
	}
	return ""
}

// rarely returns a likely fault one time in six. More faults would hide Ignition's later steps.
func rarely(r *rand.Rand, fault string, usual ...string) string {
	if r.IntN(6) == 0 {
		return fault
	}
	return anyOf(r, usual...)
}

type storageSection struct{ disks, raid, luks, filesystems []string }

func (s storageSection) butane() string {
	list := func(items []string) string { return "[" + strings.Join(items, ", ") + "]" }
	return fmt.Sprintf("variant: fcos\nversion: 1.5.0\nstorage:\n  disks: %s\n  raid: %s\n  luks: %s\n  filesystems: %s\n",
		list(s.disks), list(s.raid), list(s.luks), list(s.filesystems))
}

func (s *storageSection) addDisk(device, wipe string, partitions []string) {
	s.disks = append(s.disks, flowMap("device: "+device, wipe, "partitions: ["+strings.Join(partitions, ", ")+"]"))
}

func (s *storageSection) addFilesystem(r *rand.Rand, device string) {
	s.filesystems = append(s.filesystems, flowMap("device: "+device,
		sometimes(r, "format", "ext4", "ext4", "ext4", "xfs", "swap", "none"),
		sometimes(r, "label", "", "", "old", "new"),
		sometimes(r, "uuid", "", "", "", "", "", "", "3f2b8c1e-5d47-4a90-b6e2-7c18d94a05f3", "nonsense"),
		sometimes(r, "wipe_filesystem", "", "true"),
		sometimes(r, "path", "", fmt.Sprint("/var/data", len(s.filesystems)))))
}

func generateBootDiskCase(r *rand.Rand) bootCase {
	c := bootCase{disks: []inspect.Disk{blankOSDisk}}
	var s storageSection
	var partitions []string
	if r.IntN(4) > 0 {
		partitions = append(partitions, flowMap("number: 4",
			sometimes(r, "label", rarely(r, "system", "", "root", "root")),
			sometimes(r, "size_mib", rarely(r, anyOf(r, "9000", "20000"), "", "0", "8192", "8192", "8192", "8192")),
			sometimes(r, "start_mib", rarely(r, anyOf(r, "0", "600"), "", "", "513")),
			anyOf(r, "", "resize: true", "resize: true", "resize: true", "wipe_partition_entry: true")))
	}
	label := "extra"
	if r.IntN(4) == 0 { // a reinstall with a saved partition
		label = "saved"
		const start, size = (513 + 8192) << 20, 400 << 20
		c.disks[0].Table, c.disks[0].Content = "gpt", inspect.Data
		c.disks[0].Partitions = []inspect.Partition{{Name: "vda5", Number: 5, Start: start, Size: size, Label: label}}
		c.prepare = fmt.Sprintf("sgdisk --new=5:%d:+%d --change-name=5:saved %s", start/512, size/512, blankOSDisk.Path)
		partitions = append(partitions, flowMap("label: saved", sometimes(r, "number", "", "5"), sometimes(r, "size_mib", "", "0", "400", "500")))
	} else if r.IntN(5) > 0 {
		partitions = append(partitions, flowMap("label: extra",
			sometimes(r, "number", rarely(r, anyOf(r, "3", "7"), "", "", "5")),
			sometimes(r, "start_mib", rarely(r, anyOf(r, "1000", "9800"), "", "", "0", "8705")),
			sometimes(r, "size_mib", rarely(r, anyOf(r, "200", "20000"), "", "0", "400", "400"))))
	}
	r.Shuffle(len(partitions), func(i, j int) { partitions[i], partitions[j] = partitions[j], partitions[i] })
	wipe := ""
	if label != "saved" && r.IntN(12) == 0 {
		wipe = "wipe_table: true"
	}
	const bootDisk = "/dev/disk/by-id/coreos-boot-disk"
	s.addDisk(anyOf(r, bootDisk, blankOSDisk.Path), wipe, partitions)
	switch r.IntN(4) {
	case 0:
		s.filesystems = append(s.filesystems, flowMap("device: "+anyOf(r, "/dev/disk/by-partlabel/root", "/dev/disk/by-label/root"),
			sometimes(r, "format", "ext4", "ext4", "xfs"), sometimes(r, "label", "root", "root", "system", ""), sometimes(r, "wipe_filesystem", "true", "true", "")))
	case 1:
		if label != "saved" {
			s.addFilesystem(r, anyOf(r, "/dev/disk/by-partlabel/extra", "/dev/disk/by-partlabel/extra", blankOSDisk.Path+"-part5", bootDisk+"-part5"))
		}
	}
	c.butane = s.butane()
	return c
}

// usedDataDisk returns the data disk with something on it, and the script that puts it there.
func usedDataDisk(r *rand.Rand) (inspect.Disk, string) {
	disk, old := blankDataDisk, inspect.Volume{FSType: "ext4", FSLabel: "old"}
	disk.Content = inspect.Data
	first := inspect.Partition{Name: "vdb1", Number: 1, Start: 1 << 20, Size: 100 << 20, Volume: old}
	mkfs := "mkfs.ext4 -q -F -L old -E nodiscard,offset=%d " + disk.Path + " 100M\n"
	switch r.IntN(6) {
	case 0:
		disk.Volume = old
		return disk, fmt.Sprintf(mkfs, 0)
	case 1:
		disk.Table, disk.Partitions = "dos", []inspect.Partition{first}
		return disk, fmt.Sprintf(mkfs, 1<<20) + "echo 2048,204800 | sfdisk --quiet --force " + disk.Path
	}
	first.Label = "first"
	disk.Table, disk.Partitions = "gpt", []inspect.Partition{first, {Name: "vdb2", Number: 2, Start: 700 << 20, Size: 50 << 20, Label: "second"}}
	return disk, fmt.Sprintf(mkfs, 1<<20) + "sgdisk --new=1:1M:+100M --change-name=1:first --new=2:700M:+50M --change-name=2:second " + disk.Path
}

func generateDataDiskCase(r *rand.Rand) bootCase {
	c := bootCase{disks: []inspect.Disk{blankOSDisk, blankDataDisk}}
	if r.IntN(3) > 0 {
		c.disks[1], c.prepare = usedDataDisk(r)
	}
	var s storageSection
	var partitions []string
	devices := []string{blankDataDisk.Path + "-part1"}
	if r.IntN(3) == 0 {
		partitions = append(partitions, anyOf(r,
			flowMap("number: 1", "should_exist: false", sometimes(r, "wipe_partition_entry", "", "true", "true")),
			flowMap("number: 1", sometimes(r, "label", "", "first", "renamed"), sometimes(r, "size_mib", "", "0", "50", "100", "400"),
				anyOf(r, "", "resize: true", "wipe_partition_entry: true"))))
	}
	for i := range r.IntN(3) {
		partitions = append(partitions, flowMap(fmt.Sprint("label: new", i),
			sometimes(r, "number", "", "", "", "2", "3", "4"),
			sometimes(r, "start_mib", "", "", "", "", "0", "1", "200", "800"),
			sometimes(r, "size_mib", rarely(r, anyOf(r, "0", "2000"), "", "40", "40", "100", "320"))))
		devices = append(devices, fmt.Sprint("/dev/disk/by-partlabel/new", i))
	}
	if partitions != nil {
		s.addDisk(blankDataDisk.Path, sometimes(r, "wipe_table", "", "", "true"), partitions)
	} else {
		devices = append(devices, blankDataDisk.Path)
	}
	top := devices[len(devices)-1]
	if r.IntN(4) == 0 {
		top = anyOf(r, devices...)
	}
	if r.IntN(8) == 0 {
		top = s.addLUKS(r, top)
	}
	if r.IntN(4) > 0 {
		s.addFilesystem(r, top)
	}
	c.butane = s.butane()
	return c
}

// addLUKS returns the device for the next step: usually the new volume.
func (s *storageSection) addLUKS(r *rand.Rand, device string) string {
	s.luks = append(s.luks, flowMap("name: vault", "device: "+device, sometimes(r, "wipe_volume", "", "true"),
		`options: [--pbkdf, pbkdf2, --pbkdf-force-iterations, "1000", --luks2-keyslots-size, 256k]`))
	return rarely(r, device, "/dev/mapper/vault")
}

// generateStackedCase puts an array, a LUKS volume or both on partitions that always fit.
func generateStackedCase(r *rand.Rand) bootCase {
	var s storageSection
	size := sometimes(r, "size_mib", "40", "200", "320")
	s.addDisk(blankDataDisk.Path, "", []string{flowMap("label: left", size), flowMap("label: right", size)})
	const left, right = "/dev/disk/by-partlabel/left", "/dev/disk/by-partlabel/right"
	top := left
	if r.IntN(3) > 0 {
		s.raid = append(s.raid, flowMap("name: array", "level: "+rarely(r, "raid6", "raid0", "raid1"),
			"devices: ["+left+", "+right+"]", "options: [--assume-clean]"))
		top = rarely(r, anyOf(r, "/dev/md/other", left), "/dev/md/array")
	}
	if s.raid == nil || r.IntN(3) == 0 {
		top = s.addLUKS(r, top)
	}
	s.addFilesystem(r, top)
	return bootCase{butane: s.butane(), disks: []inspect.Disk{blankOSDisk, blankDataDisk}}
}
