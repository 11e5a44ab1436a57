package inspect

import (
	"fmt"
	"testing"
)

const lunWWN = "6001405d7e2a9c41b3f04c58a6e1d902"

func (r *fixture) twoPaths(via string, props ...string) (a, b *device) {
	props = append(props, "ID_SCSI_SERIAL=LUN7")
	return r.scsi("sdb", 1, via, lunWWN, props...), r.scsi("sda", 2, via, lunWWN, props...)
}

func (r *fixture) multipath(paths ...*device) *device {
	return r.stacked("dm-0", paths...).set("dm/name=mpatha", "dm/uuid=mpath-3"+lunWWN).udev("by-id/dm-uuid-mpath-3"+lunWWN, "by-id/wwn-0x"+lunWWN)
}

func (r *fixture) mappedParts(on *device, specs ...string) (last *device) {
	on.udev("ID_PART_TABLE_TYPE=gpt")
	for i, spec := range specs {
		last = r.stacked(fmt.Sprint("dm-", i+1), on).set(fmt.Sprintf("dm/uuid=part%d-mpath-3%s", i+1, lunWWN)).udev(signature(spec)...)
	}
	return last
}

func TestMultipathWithoutMultipathd(t *testing.T) {
	for via, transport := range map[string]string{"rport-1:0-0": "fc", "session1": "iscsi", "end_device-1:0": "sas", "": "scsi"} {
		r := newFixture(t)
		a, b := r.twoPaths(via)
		r.expect("sdb " + transport + " empty sdb+sda")
		a.parts(plainCoreOS...)
		b.parts(plainCoreOS...)
		r.expect("sdb " + transport + " coreos sdb+sda")
		d := r.disk("sdb")
		equal(t, []string{d.WWID, d.Path}, []string{"3" + lunWWN, "/dev/disk/by-id/wwn-0x" + lunWWN})
		equal(t, len(d.Partitions), 4)
	}
}

func TestContentIsSeenThroughAnyPath(t *testing.T) {
	r := newFixture(t)
	_, active := r.twoPaths("rport-1:0-0")
	active.part("/xfs")
	r.expect("sda fc data sdb+sda")

	r = newFixture(t)
	a, b := r.twoPaths("rport-1:0-0")
	a.part("/xfs")
	b.part("/xfs").mount("/data")
	r.expect("sdb fc data busy sdb+sda")

	r = newFixture(t)
	r.twoPaths("rport-1:0-0", "ID_FS_TYPE=mpath_member")
	r.expect("sdb fc data unprobed sdb+sda")
}

func TestPathsOfDifferentSizes(t *testing.T) {
	for _, size := range []string{"size=0", "size=5000"} {
		r := newFixture(t)
		stale, grown := r.twoPaths("rport-1:0-0")
		stale.set(size)
		grown.udev("ID_FS_TYPE=gfs2")
		r.expect("sda fc data sdb+sda")
		equal(t, r.disk("sda").Size, 100*gb)
	}
}

func TestMultipathWithItsMap(t *testing.T) {
	r := newFixture(t)
	mapped := r.multipath(r.twoPaths("rport-1:0-0", "ID_FS_TYPE=mpath_member"))
	r.expect("dm-0 fc empty sdb+sda")
	equal(t, r.disk("dm-0").Path, "/dev/disk/by-id/dm-uuid-mpath-3"+lunWWN)

	mapped.udev("ID_PART_TABLE_TYPE=gpt")
	r.expect("dm-0 fc data unprobed sdb+sda") // its partitions may just not be mapped yet

	root := r.mappedParts(mapped, plainCoreOS...)
	r.expect("dm-0 fc coreos sdb+sda")
	r.stacked("dm-9", root).udev("ID_FS_LABEL=root").mount("/sysroot")
	r.expect("dm-0 fc coreos busy sdb+sda")
	equal(t, r.disk("dm-0").Partitions[3].Holders, []string{"dm-9"})
	equal(t, r.disk("dm-0").Partitions[3].HolderLabels, []string{"root"})
}

func TestMapWithOnePathLeft(t *testing.T) {
	r := newFixture(t)
	r.multipath(r.scsi("sda", 1, "session1", lunWWN)).udev("ID_FS_TYPE=gfs2")
	r.expect("dm-0 iscsi data sda")
}

func TestLUNWithoutWWN(t *testing.T) {
	r := newFixture(t)
	for i, name := range []string{"sda", "sdb"} {
		r.scsi(name, i, "session1", "", "ID_SERIAL=1IET_00010001", "ID_SERIAL_SHORT=IET_00010001")
	}
	r.expect("sda iscsi empty sda+sdb")
	equal(t, r.disk("sda").WWID, "1IET_00010001")
}

func TestSharedIDsAreNotMultipath(t *testing.T) {
	for name, build := range map[string]func(r *fixture){
		"volumes with their controller's serial": func(r *fixture) {
			r.scsi("sda", 1, "", lunWWN, "ID_SCSI_SERIAL=00e1d2")
			r.scsi("sdb", 2, "", lunWWN[:31]+"3", "ID_SCSI_SERIAL=00e1d2")
		},
		"one WWN, two serials": func(r *fixture) {
			r.scsi("sda", 1, "", lunWWN, "ID_SCSI_SERIAL=A1")
			r.scsi("sdb", 2, "", lunWWN, "ID_SCSI_SERIAL=B2")
		},
		"one WWN, two sizes": func(r *fixture) { a, _ := r.twoPaths(""); a.set("size=5000") },
		"one WWN, two tables": func(r *fixture) {
			a, b := r.twoPaths("")
			a.udev("ID_PART_TABLE_UUID=aa")
			b.udev("ID_PART_TABLE_UUID=bb")
		},
		"two LUNs of one target": func(r *fixture) {
			r.scsi("sda", 1, "", lunWWN)
			r.device("pci0000:3a/0000:3b:00.1/host1/target1:0:0/1:0:0:1/block", "sdb", 100*gb, withWWN(lunWWN)...)
		},
		"one WWN, and filler for serials": func(r *fixture) {
			r.scsi("sda", 1, "end_device-1:0", lunWWN, "ID_SCSI_SERIAL=0123456789")
			r.scsi("sdb", 2, "end_device-2:0", lunWWN, "ID_SCSI_SERIAL=0123456789")
		},
		"two iSCSI servers with their default ids": func(r *fixture) {
			r.scsi("sda", 1, "session1", "60000000000000000e00000000010001", "ID_PATH=ip-192.0.2.1:3260-iscsi-iqn.2001-04.com.example:a-lun-1")
			r.scsi("sdb", 2, "session2", "60000000000000000e00000000010001", "ID_PATH=ip-192.0.2.2:3260-iscsi-iqn.2001-04.com.example:b-lun-1")
		},
		"zero WWN": func(r *fixture) { r.scsi("sda", 1, "", "0000000000000000"); r.scsi("sdb", 2, "", "0000000000000000") },
		"no ids":   func(r *fixture) { r.scsi("sda", 1, "", ""); r.scsi("sdb", 2, "", "") },
		"SATA twins": func(r *fixture) {
			r.sata("sda", 1, "TS01", withWWN(lunWWN)...)
			r.sata("sdb", 2, "TS01", withWWN(lunWWN)...)
		},
		"NVMe twins": func(r *fixture) {
			r.nvme(0, "ID_WWN=eui.0100000000000000", "ID_SERIAL_SHORT=N1")
			r.nvme(1, "ID_WWN=eui.0100000000000000", "ID_SERIAL_SHORT=N1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t)
			build(r)
			disks := r.facts().Disks
			if len(disks) != 2 || disks[0].WWID != "" || disks[0].Path == disks[1].Path {
				t.Errorf("want two disks with a path each, got %+v", disks)
			}
		})
	}
}

func TestMapOverDifferentDisksIsAHolder(t *testing.T) {
	r := newFixture(t)
	r.multipath(r.sata("sda", 1, "TS01", withWWN(lunWWN)...), r.sata("sdb", 2, "TS02", withWWN(lunWWN)...))
	r.expect("sda sata data busy", "sdb sata data busy")
}

func TestNVMeOwnMultipath(t *testing.T) {
	for bus, want := range map[string]string{"pcie": "nvme", "tcp": "nvme-of", "rdma": "nvme-of", "fc": "nvme-of"} {
		for _, announced := range []string{"by hidden paths", "by the subsystem"} {
			r := newFixture(t)
			r.device("virtual/nvme-subsystem/nvme-subsys3", "nvme3n1", 960*gb, "ID_WWN=eui.36a1c0de00254e01", "by-id/nvme-eui.36a1c0de00254e01")
			for i := range 2 {
				controller := fmt.Sprintf("virtual/nvme-fabrics/ctl/nvme%d", 4+i)
				if bus == "pcie" {
					controller = fmt.Sprintf("pci0000:60/0000:6%d:00.0/nvme/nvme%d", i, 4+i)
				}
				r.write("/sys/devices/"+controller, "transport="+bus)
				if announced == "by hidden paths" {
					r.device(controller, fmt.Sprintf("nvme3c%dn1", 4+i), 960*gb).set("hidden=1").forget()
				} else {
					r.link(fmt.Sprintf("/sys/devices/virtual/nvme-subsystem/nvme-subsys3/nvme%d", 4+i), "/sys/devices/"+controller)
				}
			}
			r.expect("nvme3n1 " + want + " empty")
			equal(t, r.disk("nvme3n1").Path, "/dev/disk/by-id/nvme-eui.36a1c0de00254e01")
		}
	}
}

func TestNVMePathsWithoutTheKernelsMultipath(t *testing.T) {
	r := newFixture(t)
	for i := range 2 {
		r.device(fmt.Sprint("virtual/nvme-fabrics/ctl/nvme", i), fmt.Sprintf("nvme%dn1", i), 960*gb, "ID_WWN=eui.36a1c0de00254e01", "ID_SERIAL_SHORT=ARRAY9")
	}
	r.expect("nvme0n1 nvme-of empty nvme0n1+nvme1n1")
	equal(t, r.disk("nvme0n1").WWID, "eui.36a1c0de00254e01")
}
