package inspect

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"example.com/piezo/inspect/internal/udev"
)

const gb = 1_000_000_000

// A fixture writes a machine's files as the kernel and udev lay them out.
type fixture struct {
	testing.TB
	dir    string
	minors int
}

func newFixture(t testing.TB) *fixture {
	r := &fixture{TB: t, dir: t.TempDir()}
	r.must(os.MkdirAll(r.dir+udev.DataDir, 0o755))
	r.must(os.MkdirAll(r.dir+"/sys/block", 0o755))
	return r
}

func (r *fixture) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// write takes "name=text" pairs.
func (r *fixture) write(dir string, files ...string) {
	for _, file := range files {
		name, text, _ := strings.Cut(file, "=")
		name = filepath.Join(r.dir, dir, name)
		r.must(os.MkdirAll(filepath.Dir(name), 0o755))
		r.must(os.WriteFile(name, []byte(text+"\n"), 0o644))
	}
}

func (r *fixture) link(from, to string) {
	target, err := filepath.Rel(path.Dir(from), to)
	r.must(err)
	r.must(os.MkdirAll(r.dir+path.Dir(from), 0o755))
	r.must(os.MkdirAll(r.dir+to, 0o755))
	r.must(os.Symlink(target, r.dir+from))
}

func (r *fixture) add(name, line string) {
	old, _ := os.ReadFile(r.dir + name)
	r.write("", name+"="+string(old)+line)
}

func (r *fixture) facts() *Facts {
	r.Helper()
	facts, err := Machine(r.Context(), Options{Root: r.dir})
	r.must(err)
	return facts
}

// disk inspects the fixture and returns the disk of that name.
func (r *fixture) disk(name string) Disk {
	r.Helper()
	disks := r.facts().Disks
	for _, d := range disks {
		if d.Name == name {
			return d
		}
	}
	r.Fatalf("no disk %s among %+v", name, disks)
	return Disk{}
}

// expect compares each disk, in order, as "name transport content flags".
func (r *fixture) expect(want ...string) {
	r.Helper()
	equal(r, summary(r.facts()), want)
}

func summary(f *Facts) (lines []string) {
	for _, d := range f.Disks {
		line := fmt.Sprint(d.Name, " ", d.Transport, " ", d.Content)
		for _, flag := range []struct {
			set  bool
			name string
		}{{d.Live, "live"}, {d.Busy, "busy"}, {d.Unprobed, "unprobed"}, {d.ReadOnly, "ro"}, {len(d.Paths) > 0, strings.Join(d.Paths, "+")}} {
			if flag.set {
				line += " " + flag.name
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %#v\nwant %#v", got, want)
	}
}

// A device is a block device in a fixture.
type device struct {
	*fixture
	name, sys, number string
	partitions        int
}

// device adds a block device in that folder of /sys/devices. Of the udev
// lines, those without = are links below /dev/disk.
func (r *fixture) device(parent, name string, size uint64, props ...string) *device {
	d := r.node("/sys/devices/"+parent+"/"+name, size, props)
	r.link("/sys/block/"+name, d.sys)
	if !strings.HasPrefix(parent, "virtual/block") {
		r.link(d.sys+"/device", "/sys/devices/"+strings.TrimSuffix(parent, "/block"))
	}
	return d.set("queue/logical_block_size=512", "queue/rotational=0", "ro=0", "removable=0")
}

func (r *fixture) node(sys string, size uint64, props []string) *device {
	r.minors++
	d := &device{fixture: r, name: path.Base(sys), sys: sys, number: "8:" + strconv.Itoa(r.minors)}
	return d.set("dev="+d.number, fmt.Sprint("size=", size/512)).udev("USEC_INITIALIZED=1").udev(props...)
}

func (d *device) set(attributes ...string) *device {
	d.write(d.sys, attributes...)
	return d
}

func (d *device) udev(lines ...string) *device {
	for _, line := range lines {
		if strings.Contains(line, "=") {
			d.add(udev.DataDir+"/b"+d.number, "E:"+line)
		} else {
			d.add(udev.DataDir+"/b"+d.number, "S:disk/"+line)
		}
	}
	return d
}

func (d *device) forget() { d.must(os.Remove(d.dir + udev.DataDir + "/b" + d.number)) }

// part adds a partition, described as "GPT name/signature/label".
func (d *device) part(spec string) *device {
	d.partitions++
	name := d.name + strconv.Itoa(d.partitions)
	if isDigit(d.name[len(d.name)-1]) {
		name = d.name + "p" + strconv.Itoa(d.partitions)
	}
	d.udev("ID_PART_TABLE_TYPE=gpt")
	return d.node(d.sys+"/"+name, gb, signature(spec)).set(fmt.Sprint("partition=", d.partitions), "start=2048")
}

func signature(spec string) []string {
	fields := append(strings.Split(spec, "/"), "", "")
	return []string{"ID_PART_ENTRY_NAME=" + fields[0], "ID_FS_TYPE=" + fields[1], "ID_FS_LABEL=" + fields[2]}
}

func (d *device) parts(specs ...string) *device {
	for _, spec := range specs {
		d.part(spec)
	}
	return d
}

var (
	plainCoreOS    = []string{"BIOS-BOOT", "EFI-SYSTEM/vfat/EFI-SYSTEM", "boot/ext4/boot", "root/xfs/root"}
	mirroredCoreOS = []string{"bios-2", "esp-2/vfat/esp-2", "boot-2/linux_raid_member/any:md-boot", "root-2/linux_raid_member/any:md-root"}
)

// stacked adds an md or device-mapper device on top of others.
func (r *fixture) stacked(name string, slaves ...*device) *device {
	d := r.device("virtual/block", name, gb)
	for _, slave := range slaves {
		r.link(d.sys+"/slaves/"+slave.name, slave.sys)
		r.link(slave.sys+"/holders/"+name, d.sys)
	}
	return d
}

func (d *device) mount(point string) {
	d.add("/proc/1/mountinfo", fmt.Sprintf("30 1 %s / %s rw shared:1 - ext4 /dev/%s rw", d.number, point, d.name))
}

func (r *fixture) sata(name string, port int, serial string, props ...string) *device {
	place := fmt.Sprintf("pci-0000:00:17.0-ata-%d", port)
	return r.device(fmt.Sprintf("pci0000:00/0000:00:17.0/ata%d/host%[1]d/target%[1]d:0:0/%[1]d:0:0:0/block", port), name, 480*gb,
		"ID_BUS=ata", "ID_PATH="+place, "by-path/"+place, "ID_SERIAL_SHORT="+serial, "by-id/ata-Tern_SSD_"+serial).udev(props...)
}

func (r *fixture) usb(name string, port int, size uint64, props ...string) *device {
	place := fmt.Sprintf("pci-0000:00:14.0-usb-0:%d:1.0-scsi-0:0:0:0", port)
	return r.device(fmt.Sprintf("pci0000:00/0000:00:14.0/usb2/2-%d/2-%[1]d:1.0/host2%[1]d/target2%[1]d:0:0/2%[1]d:0:0:0/block", port), name, size,
		"ID_BUS=usb", "ID_PATH="+place, "by-path/"+place).udev(props...)
}

func (r *fixture) nvme(n int, props ...string) *device {
	address := fmt.Sprintf("0000:6%d:00.0", n)
	return r.device(fmt.Sprintf("pci0000:60/%s/nvme/nvme%d", address, n), fmt.Sprintf("nvme%dn1", n), 512*gb,
		"ID_PATH=pci-"+address+"-nvme-1", "by-path/pci-"+address+"-nvme-1").udev(props...).set("device/transport=pcie")
}

// scsi adds a disk on a host adapter of its own, reached through via, such as "rport-1:0-0".
func (r *fixture) scsi(name string, host int, via, wwn string, props ...string) *device {
	place := fmt.Sprintf("pci-0000:3b:00.%d-scsi-0:0:0:0", host)
	d := r.device(path.Join(fmt.Sprintf("pci0000:3a/0000:3b:00.%d/host%[1]d", host), cmp.Or(via, "."), fmt.Sprintf("target%d:0:0/%[1]d:0:0:0/block", host)),
		name, 100*gb, "ID_BUS=scsi", "ID_PATH="+place, "by-path/"+place)
	if wwn != "" {
		d.udev(withWWN(wwn)...).udev("ID_SERIAL_SHORT="+wwn, "ID_SERIAL=3"+wwn)
	}
	return d.udev(props...)
}

func withWWN(wwn string) []string {
	return []string{"ID_WWN=0x" + wwn[:16], "ID_WWN_WITH_EXTENSION=0x" + wwn, "by-id/wwn-0x" + wwn, "by-id/scsi-3" + wwn}
}

// port adds a network port below a device, and returns its folder.
func (r *fixture) port(parent, name, driver, mac string, attributes ...string) string {
	parent = "/sys/devices/" + parent
	dir := parent + "/net/" + name
	r.link(sysNet+"/"+name, dir)
	if driver != "" {
		r.link(dir+"/device", parent)
		r.link(parent+"/driver", "/sys/bus/pci/drivers/"+driver)
	}
	r.write(dir, "type=1", "addr_assign_type=0", "address="+mac)
	r.write(dir, attributes...)
	return dir
}
