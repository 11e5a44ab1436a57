package redfish

import (
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/ident"
)

// A controller is one storage subsystem, with its drives and volumes.
type controller struct {
	drives  []drive
	volumes []volume
}

// readDisks lists the disks that the host would see: a RAID volume in place of
// its members, and each drive once.
func (s *Session) readDisks(f *inspect.Facts) error {
	subsystems, err := members[storage](s, s.system.Storage)
	var controllers []controller
	if err == nil {
		controllers, err = each(subsystems, s.readController)
	}
	if err != nil {
		return err
	}
	if f.Disks = hostDisks(controllers); len(f.Disks) > 0 {
		return nil
	}
	// Older BMCs have only this list, which knows nothing about RAID.
	simple, err := members[simpleStorage](s, s.system.SimpleStorage)
	if err != nil {
		return err
	}
	for _, one := range simple {
		f.Disks = append(f.Disks, hostDisks([]controller{{drives: one.Devices}})...)
	}
	return nil
}

func (s *Session) readController(st storage) (c controller, err error) {
	if c.drives, err = getAll[drive](s, st.Drives); err != nil {
		return c, err
	}
	for i, d := range c.drives {
		if d.Protocol == "" && len(st.StorageControllers) > 0 && len(st.StorageControllers[0].SupportedDeviceProtocols) == 1 {
			c.drives[i].Protocol = st.StorageControllers[0].SupportedDeviceProtocols[0]
		}
	}
	c.volumes, err = members[volume](s, st.Volumes)
	return c, err
}

func hostDisks(controllers []controller) (disks []inspect.Disk) {
	// Two controllers can list one device, so it is remembered by its path and by its serial.
	taken := map[string]bool{}
	take := func(d drive) (isNew bool) {
		serial := ident.SerialKey(d.SerialNumber)
		isNew = !taken[d.key()] && !taken[serial]
		taken[d.key()], taken[serial] = d.path != "", serial != ""
		return isNew
	}
	for _, c := range controllers {
		for _, v := range c.volumes {
			members := c.membersOf(v)
			if !v.hidesDrives(len(members)) && len(c.drives) > 0 || taken[v.key()] || !v.exists() {
				continue
			}
			taken[v.key()] = true
			disk := v.disk()
			for _, d := range members {
				take(d)
				disk.Rotational = d.disk().Rotational
			}
			for _, l := range slices.Concat(v.Links.Drives, v.Links.DedicatedSpareDrives) {
				taken[l.key()] = true
			}
			disks = append(disks, disk)
		}
	}
	for _, c := range controllers {
		for _, d := range c.drives {
			spare := d.HotspareType != "" && d.HotspareType != "None" || d.Status.State == "StandbySpare"
			if d.exists() && !spare && take(d) {
				disks = append(disks, d.disk())
			}
		}
	}
	return disks
}

// membersOf follows the links in both directions. A RAID volume without any is taken to use all drives.
func (c controller) membersOf(v volume) []drive {
	members := slices.DeleteFunc(slices.Clone(c.drives), func(d drive) bool {
		return !linksTo(v.Links.Drives, d.resource) && !linksTo(d.Links.Volumes, v.resource)
	})
	if len(members)+len(v.Links.Drives) == 0 && v.hidesDrives(0) {
		return c.drives
	}
	return members
}

func linksTo(links []link, r resource) bool {
	return slices.ContainsFunc(links, func(l link) bool { return l.key() == r.key() })
}

// hidesDrives is false for a volume that is only another view of one drive, such as an NVMe namespace.
func (v volume) hidesDrives(drives int) bool {
	if v.RAIDType != "" {
		return v.RAIDType != "None" || drives > 1
	}
	return v.VolumeType != "RawDevice" && (v.VolumeType != "" || drives > 1)
}

// exists is false for an empty bay.
func (b blockDevice) exists() bool { return !b.absent() && b.CapacityBytes > 0 }

func (b blockDevice) disk() inspect.Disk {
	disk := inspect.Disk{Size: b.CapacityBytes, SectorSize: b.BlockSizeBytes}
	for _, id := range b.Identifiers {
		// Of an NVMe drive's several ids, it is unknown which one Linux would use.
		if id.DurableNameFormat == "NAA" && id.DurableName != "" {
			disk.WWN = "0x" + strings.TrimPrefix(ident.Bare(strings.ToLower(id.DurableName)), "0x")
		}
	}
	return disk
}

var transports = map[string]string{"NVMe": "nvme", "PCIe": "nvme", "SATA": "sata", "SAS": "sas", "USB": "usb", "FC": "fc", "iSCSI": "iscsi", "NVMeOverFabrics": "nvme-of"}

func (d drive) disk() inspect.Disk {
	disk := d.blockDevice.disk()
	disk.Model, disk.Serial, disk.Transport = d.Model, d.SerialNumber, transports[d.Protocol]
	switch {
	case d.MediaType == "HDD", d.MediaType == "SMR":
		disk.Rotational = new(true)
	case d.MediaType == "SSD", disk.Transport == "nvme":
		disk.Rotational = new(false)
	}
	return disk
}
