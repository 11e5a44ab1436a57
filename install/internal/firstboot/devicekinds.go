package firstboot

import (
	"regexp"
	"slices"

	"example.com/piezo/rules"
)

var (
	iscsiFromFirmware = regexp.MustCompile(`^(rd\.iscsi\.firmware|iscsi_firmware)(=(1|yes|on))?$`)
	iscsiTarget       = regexp.MustCompile(`^(net)?root=(iscsi|dhcp)\b|^rd\.iscsi\.target\.name=`)
	iscsiInitiator    = regexp.MustCompile(`^(rd\.iscsi\.initiator|iscsi_initiator)=.`)
	nvmeFabric        = regexp.MustCompile(`^rd\.nvmf\.(discover=.|nonbft=0$)`)
	fcoePort          = regexp.MustCompile(`^fcoe=.`)
)

// checkSANRoot checks that the initramfs is told how to log in to the OS disk. Only the
// installer's arguments count: Ignition needs the disk before it can set its own.
func (s *simulation) checkSANRoot() {
	role := s.decision.Disks[rules.OS]
	has := func(karg *regexp.Regexp) bool { return slices.ContainsFunc(s.config.Kargs, karg.MatchString) }
	for _, disk := range role.Disks {
		switch disk.Transport {
		case "iscsi":
			if has(iscsiFromFirmware) {
				continue
			}
			if !has(iscsiTarget) {
				s.refuse(role.Pos, "%s is an iSCSI disk, and the installed system cannot log in to it without kernel arguments; "+
					"add rd.iscsi.firmware=1 and ip=ibft to install.kargs, or netroot=iscsi:… and rd.iscsi.initiator=…", disk.Name)
			} else if !has(iscsiInitiator) {
				s.warn(role.Pos, "the installed system will log in to %s with a random initiator name, which the target may reject; add rd.iscsi.initiator=… to install.kargs", disk.Name)
			}
		case "nvme-of":
			if !has(nvmeFabric) {
				s.refuse(role.Pos, "%s is an NVMe over Fabrics disk, and the installed system needs kernel arguments to connect to it; "+
					"add rd.nvmf.discover=… to install.kargs, or rd.nvmf.nonbft=0 if the firmware provides the connection (NBFT)", disk.Name)
			}
		case "fcoe":
			if !has(fcoePort) {
				s.warn(role.Pos, "%s is an FCoE disk; unless its adapter logs in by itself, add the kernel argument fcoe=… to install.kargs", disk.Name)
			}
		case "srp", "aoe":
			s.warn(role.Pos, "%s is reached over %s, and the initramfs of CoreOS is not known to connect to such a disk; choose another disk for os", disk.Name, disk.Transport)
		}
	}
}

// checkSectorSize only warns, because the firmware can be switched to UEFI after the install.
func (s *simulation) checkSectorSize() {
	role := s.decision.Disks[rules.OS]
	for _, disk := range role.Disks {
		if disk.SectorSize == 4096 && s.decision.Facts.Firmware.Mode == "bios" && s.decision.Facts.CPU.Arch == "x86_64" {
			s.warn(role.Pos, "%s has 4096-byte sectors, and CoreOS boots from such a disk only under UEFI; switch the firmware from BIOS to UEFI, or choose another disk for os", disk.Name)
		}
	}
}

// checkZonedDisks refuses random writes to a disk that accepts only sequential ones.
// btrfs, and XFS on recent kernels, can use such a disk as a whole.
func (s *simulation) checkZonedDisks() {
	check := func(name, use string) {
		for _, dev := range s.lookUp(name) {
			if dev.disk != nil && dev.disk.Zoned == "host-managed" {
				s.refuse(s.storage.reference(name).pos(), "%s is a host-managed zoned disk and cannot be used for %s; put btrfs on the whole disk, or choose another disk", dev.disk.Name, use)
			}
		}
	}
	for _, disk := range s.storage.Disks {
		if len(disk.Partitions) > 0 {
			check(disk.Device, "partitions")
		}
	}
	for _, raid := range s.storage.Raid {
		for _, member := range raid.Devices {
			check(string(member), "RAID")
		}
	}
	for _, luks := range s.storage.Luks {
		check(value(luks.Device), "LUKS")
	}
	for _, fs := range s.storage.Filesystems {
		if format := value(fs.Format); slices.Contains([]string{"ext4", "vfat", "swap"}, format) {
			check(fs.Device, format)
		}
	}
}
