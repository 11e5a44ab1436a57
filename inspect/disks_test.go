package inspect

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"example.com/piezo/inspect/internal/udev"
)

func TestLiveMedium(t *testing.T) {
	for name, tc := range map[string]struct {
		build func(r *fixture, stick *device)
		want  string
	}{
		"mounted stick": {func(_ *fixture, s *device) {
			s.udev(signature("/iso9660/custom")...).mount("/run/media/iso")
		}, "live busy"},
		"mounted partition": {func(_ *fixture, s *device) { s.part("/iso9660/custom").mount("/run/media/iso") }, "live busy"},
		"Ventoy": {func(r *fixture, s *device) {
			r.stacked("dm-1", s.part("/exfat/Ventoy")).set("dm/name=ventoy", "dm/uuid=").mount("/run/media/iso")
		}, "live busy"},
		"Ventoy, copied to RAM": {func(r *fixture, s *device) { r.stacked("dm-1", s.part("/exfat/Ventoy")).set("dm/name=ventoy") }, "live busy"},
		"two layers of device-mapper": {func(r *fixture, s *device) {
			r.stacked("dm-7", r.stacked("dm-2", s.part("/exfat"))).mount("/run/media/iso")
		}, "live busy"},
		"ISO file on a disk": {func(r *fixture, s *device) {
			s.part("/ext4").mount(`/run/my\040isos`)
			r.device("virtual/block", "loop0", gb).set("loop/backing_file=/run/my isos/live.iso").mount("/run/media/iso")
		}, "live busy"},
		"from RAM, known by the kernel argument": {func(r *fixture, s *device) {
			r.write("/proc", "cmdline=coreos.liveiso=SITE-7 coreos.liveiso.fromram")
			s.udev(signature("/iso9660/SITE-7")...)
		}, "live"},
		"minimal Fedora CoreOS ISO":  {func(_ *fixture, s *device) { s.udev(signature("/iso9660/fedora-coreos-42.20250705.3.0")...) }, "live"},
		"RHCOS ISO on a partition":   {func(_ *fixture, s *device) { s.part("/iso9660/rhcos-418.94") }, "live"},
		"another ISO":                {func(_ *fixture, s *device) { s.udev(signature("/iso9660/cidata")...) }, ""},
		"CoreOS's label, not an ISO": {func(_ *fixture, s *device) { s.part("/xfs/rhcos-images") }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t)
			tc.build(r, r.usb("sda", 1, 64*gb))
			r.nvme(0)
			r.expect(strings.TrimSpace("sda usb data "+tc.want), "nvme0n1 nvme empty")
		})
	}
}

func TestSlotsAndBMCMediaAreListedAsTheyAre(t *testing.T) {
	r := newFixture(t)
	r.usb("sda", 1, 0).set("removable=1").forget()
	r.usb("sdb", 2, gb, signature("/vfat/VID")...).set("ro=1")
	r.sata("sdc", 1, "TS01").set("removable=1")
	r.usb("sdd", 3, 2000*gb, "ID_BUS=ata").set("queue/rotational=1")
	r.expect("sda usb data unprobed", "sdb usb data ro", "sdd usb empty", "sdc sata empty")
	equal(t, r.disk("sda").Size, 0)
	equal(t, []bool{r.disk("sdc").Removable, r.disk("sdd").Removable}, []bool{true, false})
	equal(t, []bool{*r.disk("sdc").Rotational, *r.disk("sdd").Rotational}, []bool{false, true})
}

func TestOnlyDisksAreListed(t *testing.T) {
	r := newFixture(t)
	for _, name := range []string{"loop0", "zram0", "ram1", "nbd0", "dm-3", "md127", "bcache0", "etherd!e1.1"} {
		r.device("virtual/block", name, gb)
	}
	r.device("rbd/0/block", "rbd0", gb)
	r.device("platform/floppy.0/block", "fd0", 4096)
	r.sata("sr0", 2, "DVD1")
	r.device("vbd-5632/block", "xvdd", gb, "ID_CDROM=1")
	r.device("platform/spi0/mtd/mtd0", "mtdblock0", gb)
	const card = "platform/fe310000.mmc/mmc_host/mmc0/mmc0:0001/block"
	r.device(card, "mmcblk0", 64*gb, "ID_NAME=TX2964", "ID_SERIAL=0x5be1c07a", "by-id/mmc-TX2964_0x5be1c07a")
	for _, area := range []string{"mmcblk0boot0", "mmcblk0boot1", "mmcblk0rpmb", "mmcblk0gp0"} {
		r.device(card+"/mmcblk0", area, 4<<20, "ID_SERIAL=0x5be1c07a")
	}
	r.expect("mmcblk0 mmc empty")
	d := r.disk("mmcblk0")
	equal(t, []string{d.Model, d.Serial, d.Path}, []string{"TX2964", "0x5be1c07a", "/dev/disk/by-id/mmc-TX2964_0x5be1c07a"})
}

func TestTransports(t *testing.T) {
	r := newFixture(t)
	r.scsi("sda", 1, "rport-1:0-0", "", "ID_FS_TYPE=VMFS_volume_member")
	r.scsi("sdb", 2, "session4", "")
	r.scsi("sdc", 3, "port-3:0/end_device-3:0", "", "ID_BUS=ata")
	r.scsi("sdd", 4, "", "")
	r.scsi("sde", 5, "", "")
	r.write("/sys/class/srp_host/host5", "uevent=")
	r.scsi("sdf", 6, "", "", "ID_PATH=pci-0000:3b:00.6-fc-0x2000a1b2c3d4e5f6-lun-1")
	r.device("pci0000:00/0000:00:07.0/virtio2/block", "vda", gb, "ID_SERIAL=cloud-17")
	r.device("vbd-51712/block", "xvda", gb)
	r.device("css0/0.0.0002/0.0.0201/block", "dasda", gb, "ID_PATH=ccw-0.0.0201", "by-path/ccw-0.0.0201").set("queue/logical_block_size=4096")
	r.expect("dasda dasd empty", "vda virtio empty", "sda fc data", "sdb iscsi empty", "sdc sas empty", "sdd scsi empty",
		"sde srp empty", "sdf fc empty", "xvda xen empty")
	equal(t, r.disk("sdc").HCTL, "3:0:0:0")
	equal(t, r.disk("vda").Serial, "cloud-17")
	equal(t, r.disk("xvda").Path, "/dev/xvda")
	equal(t, r.disk("dasda").Path, "/dev/disk/by-path/ccw-0.0.0201")
}

func TestSwappedNamesChangeNeitherOrderNorPaths(t *testing.T) {
	for _, names := range [][]string{{"sda", "sdb"}, {"sdb", "sda"}} {
		r := newFixture(t)
		r.sata(names[0], 10, "TS01")
		r.sata(names[1], 2, "TS02")
		disks := r.facts().Disks
		equal(t, []string{disks[0].Path, disks[1].Path}, []string{"/dev/disk/by-id/ata-Tern_SSD_TS02", "/dev/disk/by-id/ata-Tern_SSD_TS01"})
	}
}

func TestSectorSize(t *testing.T) {
	r := newFixture(t)
	r.sata("sda", 1, "TS01").set("queue/logical_block_size=4096", "size=1000")
	r.sata("sdb", 2, "TS02").set("queue/physical_block_size=4096")
	equal(t, []int{r.disk("sda").SectorSize, r.disk("sdb").SectorSize}, []int{4096, 512})
	equal(t, r.disk("sda").Size, 512000)
}

func TestContent(t *testing.T) {
	with := func(layout []string, more ...string) []string {
		return append(layout[:len(layout):len(layout)], more...)
	}
	for name, tc := range map[string]struct {
		whole string
		parts []string
		want  Content
	}{
		"blank":                      {"", nil, Empty},
		"table without partitions":   {"ID_PART_TABLE_TYPE=gpt", nil, Empty},
		"GPT that has lost its head": {"ID_PART_TABLE_TYPE=PMBR", nil, Data},
		"two signatures at once":     {"ID_FS_AMBIVALENT=filesystem:ext4 filesystem:zfs_member", nil, Data},
		"Ceph":                       {"ID_FS_TYPE=ceph_bluestore", nil, Data},
		"LVM":                        {"ID_FS_TYPE=LVM2_member", nil, Data},
		"ZFS":                        {"ID_FS_TYPE=zfs_member", nil, Data},
		"bare partition":             {"", []string{""}, Data},
		"CoreOS":                     {"", plainCoreOS, CoreOS},
		"CoreOS, mirrored":           {"", mirroredCoreOS, CoreOS},
		"CoreOS, encrypted":          {"", with(plainCoreOS[:3], "root/crypto_LUKS/luks-root"), CoreOS},
		"CoreOS on arm64":            {"", with([]string{"reserved"}, plainCoreOS[1:]...), CoreOS},
		"CoreOS on Power":            {"", with([]string{"PowerPC-PReP-boot", "reserved"}, plainCoreOS[2:]...), CoreOS},
		"data beside CoreOS":         {"", with(plainCoreOS, "var/xfs/var"), Data},
		"bare partition beside it":   {"", with(plainCoreOS, ""), Data},
		"data beside a mirror":       {"", with(mirroredCoreOS, "var-2/linux_raid_member"), Data},
		"root reused for LVM":        {"", with(plainCoreOS[:3], "root/LVM2_member"), Data},
		"root reused for files":      {"", with(plainCoreOS[:3], "root/xfs/archive"), Data},
		"another Linux, same names":  {"", plainCoreOS[2:], Data},
		"another Linux, same labels": {"", []string{"/vfat/EFI-SYSTEM", "/ext4/boot", "/xfs/root"}, Data},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t)
			r.sata("sda", 1, "TS01", cmp.Or(tc.whole, "ID_TYPE=disk")).parts(tc.parts...)
			equal(t, r.disk("sda").Content, tc.want)
		})
	}
}

func TestContentWithoutSavedPartitions(t *testing.T) {
	r := newFixture(t)
	r.sata("sda", 1, "TS01").parts(plainCoreOS...).part("data1/xfs")
	r.sata("sdb", 2, "TS02").part("data1/xfs")
	r.sata("sdc", 3, "TS03").parts("data1/xfs", "home/ext4")
	saved := func(p Partition) bool { return p.Label == "data1" }
	cut := r.disk("sda")
	cut.Unbooted = true
	equal(t, []Content{r.disk("sda").ContentWithout(saved), cut.ContentWithout(saved), r.disk("sdb").ContentWithout(saved), r.disk("sdc").ContentWithout(saved)},
		[]Content{CoreOS, Empty, Empty, Data})
	equal(t, len(cut.Partitions), 5)
}

func TestOldVolumesMakeDisksBusy(t *testing.T) {
	r := newFixture(t)
	old := r.sata("sda", 1, "TS01")
	old.part("/ext4/boot")
	array := r.stacked("md127", old.part("/linux_raid_member"))
	r.stacked("dm-1", array.part("/LVM2_member")).mount("/srv")
	r.stacked("dm-0", old.part("/LVM2_member"))
	r.sata("sdb", 2, "TS02").part("/swap")
	r.write("/proc", "swaps=Filename Type Size Used Priority\n/dev/sdb1 partition 8 0 -2")
	for i, name := range []string{"sdc", "sdd"} {
		r.sata(name, 3+i, name, "ID_FS_TYPE=btrfs", "ID_FS_UUID=7d1c")
	}
	r.add("/proc/1/mountinfo", "31 1 0:44 / /pool rw - btrfs /dev/sdc rw")

	r.expect("sda sata data busy", "sdb sata data busy", "sdc sata data busy", "sdd sata data busy")
	equal(t, []Volume{r.disk("sda").Partitions[0].Volume, r.disk("sda").Partitions[1].Volume, r.disk("sda").Partitions[2].Volume}, []Volume{
		{FSType: "ext4", FSLabel: "boot"},
		{FSType: mdMember, Holders: []string{"dm-1", "md127", "md127p1"}, Mounts: []string{"/srv"}},
		{FSType: "LVM2_member", Holders: []string{"dm-0"}},
	})
	equal(t, r.disk("sdb").Partitions[0].Mounts, []string{"[SWAP]"})
}

func TestMountsAreTheHosts(t *testing.T) {
	r := newFixture(t)
	host, own := r.sata("sda", 1, "TS01").part("/xfs"), r.sata("sdb", 2, "TS02").part("/xfs")
	host.mount("/var")
	r.add("/proc/self/mountinfo", "9 1 "+host.number+" / /host/var rw - xfs /dev/sda1 rw\n10 1 "+own.number+" / /mnt rw - xfs /dev/sdb1 rw")
	equal(t, r.disk("sda").Partitions[0].Mounts, []string{"/var"})
	equal(t, r.disk("sdb").Partitions[0].Mounts, []string{"/mnt"})
}

func TestFirmwareRAID(t *testing.T) {
	r := newFixture(t)
	a, b := r.nvme(0, "ID_FS_TYPE=isw_raid_member"), r.nvme(1, "ID_FS_TYPE=isw_raid_member")
	r.stacked("md127", a, b).set("size=0")
	r.stacked("md126", a, b)
	r.sata("sda", 1, "TS01", "ID_FS_TYPE=ddf_raid_member")
	r.expect("sda sata data", "nvme0n1 nvme data busy", "nvme1n1 nvme data busy")
	equal(t, r.disk("nvme1n1").Volume, Volume{FSType: "isw_raid_member", Holders: []string{"md126", "md127"}})
}

func TestWhatUdevHasNotSeenIsNeverEmpty(t *testing.T) {
	r := newFixture(t)
	r.sata("sda", 1, "TS01").set("device/model=Tern SSD        ", "device/vpd_pg80=\x00\x80\x00\x04TS01").forget()
	r.sata("sdb", 2, "TS02", "ID_PROCESSING=1")
	r.sata("sdc", 3, "TS03").parts(plainCoreOS[:3]...).part(plainCoreOS[3]).forget()
	r.expect("sda sata data unprobed", "sdb sata data unprobed", "sdc sata data unprobed")
	d := r.disk("sda")
	equal(t, []string{d.Model, d.Serial, d.Path}, []string{"Tern SSD", "TS01", ""})
}

func TestMissingFoldersAreErrors(t *testing.T) {
	for _, dir := range []string{udev.DataDir, "/sys/block"} {
		r := newFixture(t)
		r.must(os.Remove(r.dir + dir))
		if _, err := Machine(t.Context(), Options{Root: r.dir}); err == nil || !strings.Contains(err.Error(), dir) {
			t.Errorf("without %s: %v", dir, err)
		}
	}
}

func TestZonedDisks(t *testing.T) {
	r := newFixture(t)
	r.sata("sda", 1, "TS01").set("queue/zoned=none")
	r.sata("sdb", 2, "TS02").set("queue/zoned=host-managed")
	equal(t, []string{r.disk("sda").Zoned, r.disk("sdb").Zoned}, []string{"", "host-managed"})
}
