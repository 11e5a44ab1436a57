package guest

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/tests/lab"
)

// installJob starts each job of the install tests.
const installJob = `
# apply NAME [FLEET] records an install.
apply() { try "$1" piezo install --after stay --fleet "${2:-$1}"; }
# unplug SERIAL takes a disk away, so that the next case meets no stamp.
unplug() { while dev=$(disk "$1"); do echo 1 > "/sys/block/${dev#/dev/}/device/delete"; done; udevadm settle; }
# table DEVICE LINE... partitions a disk.
table() { printf '%s\n' 'label: gpt' "${@:2}" | sfdisk -q --lock "$1"; udevadm settle; }
`

const smallImage = "image: {file: /lab/small.raw, insecure: true}"

// An installGuest has SATA disks of 128 MiB, whose names are their serials.
type installGuest struct {
	*lab.Guest
	t testing.TB
}

func newInstallGuest(t testing.TB, serials ...string) installGuest {
	facts := inspect.Facts{System: inspect.System{Serial: "7XK2P93"}}
	for _, serial := range serials {
		facts.Disks = append(facts.Disks, inspect.Disk{Name: serial, Serial: serial, Transport: "sata", Size: 128 << 20})
	}
	return installGuest{lab.NewGuest(t, facts), t}
}

// fleet writes a fleet named dc1, with one rule and one template.
func (g installGuest) fleet(dir, disks, install, template string) {
	g.Write(dir+"/fleet.yaml", "version: 1\nname: dc1\n")
	g.Write(dir+"/rules/all.yaml", fmt.Sprintf("name: all\nhostname: %s\ntemplates: [t.bu]\ndisks: {%s}\ninstall: {%s}\n", dir, disks, install))
	g.Write(dir+"/t.bu", "variant: fcos\nversion: 1.5.0\n"+template+"\n")
}

const wipeDataDisk = "storage: {disks: [{device: '{{ .disks.data.path }}', wipe_table: true}]}"

func (g installGuest) wantResult(name string, code int, texts ...string) {
	g.t.Helper()
	r := g.Result(name)
	output := strings.Join(strings.Fields(r.Stdout+" "+r.Stderr), " ")
	if r.Code != code {
		g.t.Errorf("%s: want exit status %d, got %s", name, code, r)
		return
	}
	for _, text := range texts {
		if !strings.Contains(output, text) {
			g.t.Errorf("%s: want %q, got %s", name, text, r)
		}
	}
}

func (g installGuest) wantFile(disk, partition, path string, texts ...string) {
	g.t.Helper()
	content, err := g.ReadFile(disk, partition, path)
	for _, text := range texts {
		if err != nil || !strings.Contains(content, text) {
			g.t.Errorf("%s of %s lacks %q: %v\n%s", path, disk, text, err, content)
		}
	}
}

// wantInstall checks that a disk has the stamp and the config of the fleet in that folder.
func (g installGuest) wantInstall(disk, fleet string) {
	g.t.Helper()
	text, err := g.ReadFile(disk, "boot", "/"+inspect.StampFile)
	var stamp inspect.Stamp
	if err != nil || json.Unmarshal([]byte(text), &stamp) != nil || stamp.Hostname != fleet || stamp.Machine.Serial != "7XK2P93" {
		g.t.Errorf("%s has the stamp %q, %v; want that of %s", disk, text, err, fleet)
	}
	g.wantFile(disk, "boot", "/ignition/config.ign", "/etc/hostname", fleet)
}

// onHost runs a script whose $1 is a disk's file.
func (g installGuest) onHost(disk, script string) {
	g.t.Helper()
	cmd := exec.Command("bash", "-euc", script, "-", g.Disk(disk))
	cmd.Dir = g.Share
	if out, err := cmd.CombinedOutput(); err != nil {
		g.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// withData gives a disk a filesystem, and returns a check that no byte of it has changed.
func (g installGuest) withData(disk string) (unchanged func()) {
	g.onHost(disk, `mkfs.ext4 -qF -L tank "$1"`)
	return g.frozen(disk)
}

func (g installGuest) frozen(disk string) (unchanged func()) {
	before := g.Hash(disk)
	return func() {
		g.t.Helper()
		if g.Hash(disk) != before {
			g.t.Errorf("%s has changed", disk)
		}
	}
}

// withSavedPartition gives a disk a partition data1, with the file /precious.
func (g installGuest) withSavedPartition(disk string) {
	g.Write("saved/precious", "ten years of photos")
	g.onHost(disk, `printf 'label: gpt\nstart=64M, size=32M, name=data1\n' | sfdisk -q "$1"
		mkfs.ext4 -qF -d saved -E offset=$((64 << 20)) "$1" 32M`)
}

func TestInstallOnAwkwardDisks(t *testing.T) {
	t.Parallel()
	g := newInstallGuest(t, "LVM", "OTHERVG", "FOURK", "LUN", "SAVED", "BYSTANDER")
	g.Facts.Disks[2].Transport, g.Facts.Disks[2].SectorSize = "scsi", 4096
	g.Facts.Disks[3].Transport, g.Facts.Disks[3].Paths, g.Facts.Disks[3].WWN = "scsi", []string{"a", "b"}, "0x5000c500a1b2c3d4"
	g.withSavedPartition("SAVED")
	unchanged := g.withData("BYSTANDER")

	g.fleet("lvm", "os: {match: {serial: LVM}, erase: any}", smallImage, "")
	g.fleet("wrong-sectors", "os: {match: {serial: FOURK}}", smallImage, "")
	g.fleet("fourk", "os: {match: {serial: FOURK}}", "image: {file: /lab/small-4k.raw, insecure: true}", "")
	g.fleet("lun", "os: {match: {serial: LUN}}", smallImage, "")
	g.fleet("saved", "os: {match: {serial: SAVED}}", smallImage+", save_partitions: ['data*']", "")
	g.fleet("saved-again", "os: {match: {serial: SAVED}}", smallImage+", save_partitions: ['data*'], generation: 2", "")
	g.Run(installJob + `
		old=$(disk LVM) other=$(disk OTHERVG)
		table $old size=40M ,
		mdadm -q --create --run /dev/md0 --metadata=1.0 --level=1 --raid-devices=2 ${old}2 missing
		sed -i 's/"r|.\*|"/"a|.*|"/' /etc/lvm/lvm.conf # as on a system that activates what it finds
		vgcreate -q old ${old}1 /dev/md0
		lvcreate -q -Zn -l 100%FREE -n root old
		vgcreate -q other $other
		lvcreate -q -Zn -L 8M -n data other
		udevadm settle
		apply lvm
		try holders lsblk -lno NAME
		unplug LVM

		apply wrong-sectors
		try blank-after cmp -n 1M $(disk FOURK) /dev/zero
		apply fourk
		unplug FOURK

		apply saved
		apply saved-again
		unplug SAVED

		apply lun
		try lun-kept piezo plan --fleet lun -o json
		try staged find /run/piezo-install /var/cache/piezo-install
	`)

	g.wantResult("lvm", 0, "Install complete")
	g.wantInstall("LVM", "lvm")
	if held := g.Result("holders").Stdout; !strings.Contains(held, "other-data") || strings.Contains(held, "old-root") || strings.Contains(held, "md0") {
		t.Errorf("only the target's holders should have stopped:\n%s", held)
	}
	g.wantResult("wrong-sectors", 4, "made for 512-byte sectors")
	g.wantResult("blank-after", 0)
	g.wantResult("fourk", 0, "Install complete")
	g.wantInstall("FOURK", "fourk")
	g.wantResult("lun", 0, "Install complete")
	g.wantResult("lun-kept", 0, `"action": "keep"`)
	g.wantInstall("LUN", "lun")
	g.wantFile("LUN", "boot", "/loader/entries/lab.conf", "rd.multipath=default root=/dev/disk/by-label/dm-mpath-root rw")
	g.wantResult("saved", 0, "Install complete")
	g.wantResult("saved-again", 0, "Install complete")
	g.wantInstall("SAVED", "saved-again")
	g.wantFile("SAVED", "data1", "/precious", "ten years of photos")
	if left := g.Result("staged").Stdout; left != "" {
		t.Errorf("staged files remain:\n%s", left)
	}
	unchanged()
}

// A new boot shows the LUN as two paths with partitions and no map.
func TestReinstallOnALUN(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	g := newInstallGuest(t, "LUN")
	g.Facts.Disks[0].Transport, g.Facts.Disks[0].Paths, g.Facts.Disks[0].WWN = "scsi", []string{"a", "b"}, "0x5000c500a1b2c3d4"
	g.fleet("first", "", smallImage, "")
	g.fleet("again", "os: {erase: any}", smallImage+", generation: 2", "")
	g.Run(installJob + `
		apply first
		multipath -F; udevadm settle
		apply hidden again
	`)
	g.wantResult("first", 0, "Install complete")
	g.wantResult("hidden", 4, "multipath claims it and has no map")
	g.Run(installJob + `apply again`)
	g.wantResult("again", 0, "generation 2 replaces 1", "creating the multipath map", "Install complete")
	g.wantInstall("LUN", "again")
}

func TestInstallOfAMirror(t *testing.T) {
	t.Parallel()
	g := newInstallGuest(t, "HALF1", "HALF2", "OLDBOOT")
	g.Facts.Disks[0].Size, g.Facts.Disks[1].Size = 1<<30, 1<<30 // a mirror's partitions must fit
	const mirror = "os: {match: {serial: 'HALF*'}, count: 2}"
	g.fleet("second-boot", mirror, smallImage, "")
	g.fleet("mirror", mirror+", data: {match: {serial: OLDBOOT}, erase: any}", smallImage, wipeDataDisk)
	g.fleet("again", mirror, smallImage+", generation: 2", "")
	g.onHost("OLDBOOT", `printf 'label: gpt\nstart=1M, size=8M\n' | sfdisk -q "$1"; mkfs.ext4 -qF -L boot -E offset=1048576 "$1" 8M`)
	g.Run(installJob + `
		one=$(disk HALF1) two=$(disk HALF2)
		apply second-boot
		apply mirror
		try labels lsblk -lno LABEL $(disk OLDBOOT)

		# What CoreOS's first boot does: it sets boot's files aside, lays out both disks, and puts them back.
		mkdir /tmp/boot && mount -o ro ${one}3 /tmp/boot && cp -a /tmp/boot /tmp/files && umount /tmp/boot
		rm -r /tmp/files/ignition*
		dd if=/dev/zero of=$one bs=1M count=32 status=none
		for n in 1 2; do table $(disk HALF$n) size=1M,name=bios-$n size=3M,name=esp-$n,type=U size=32M,name=boot-$n name=root-$n; done
		mdadm -q --create --run /dev/md0 --name=md-boot --homehost=any --metadata=1.0 --assume-clean --level=1 --raid-devices=2 ${one}3 ${two}3
		mdadm -q --create --run /dev/md1 --name=md-root --homehost=any --assume-clean --level=1 --raid-devices=2 ${one}4 ${two}4
		mkfs.ext4 -q -L boot -d /tmp/files /dev/md0
		udevadm settle
		mdadm -q --stop /dev/md0 /dev/md1
		udevadm trigger --subsystem-match=block --settle

		try both piezo plan --fleet mirror -o json
		mdadm -q --stop --scan; udevadm settle
		udevadm lock -d $one sh -ec "for at in 0 1023; do dd if=/dev/zero of=$one bs=1M seek=\$at count=1 conv=fsync status=none; done; blockdev --rereadpt $one"
		udevadm trigger $one; udevadm settle
		try half piezo install --after stay --fleet mirror -o json
		try replaced cmp -n 1M $one /dev/zero
		apply again
		try second-half lsblk -lno PARTLABEL,FSTYPE $two
	`)

	g.wantResult("second-boot", 4, "labelled boot")
	g.wantResult("mirror", 0)
	g.wantResult("both", 0, `"action": "keep"`)
	g.wantResult("half", 0, `"action": "keep"`, "put that disk first in the boot order")
	g.wantResult("replaced", 0)
	g.wantResult("again", 0, "Install complete")
	g.wantInstall("HALF1", "again")
	g.wantFile("HALF1", "boot", "/ignition/config.ign", "md-boot", "ata-QEMU_HARDDISK_HALF1", "ata-QEMU_HARDDISK_HALF2")
	for _, name := range []string{"labels", "second-half"} {
		if left := strings.TrimSpace(g.Result(name).Stdout); left != "" {
			t.Errorf("%s: the second boot filesystem was not cleared:\n%s", name, left)
		}
	}
}
