package guest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/tests/lab"
)

const longModel = "PETREL DT04ACA400 HDD"

const inspectJob = `
cp "$(command -v piezo)" /run/piezo
look() { udevadm settle; try "$1" /run/piezo inspect -o json "${@:2}"; }
port() { basename "$(dirname "$(grep -l "$1" /sys/class/net/*/address)")"; }

# An install with a stamp, whose copy is taken while it is mounted: its journal is dirty.
nvme=$(disk NV01) dirty=$(disk DIRTY) lun=($(lsblk -dnpo NAME,WWN | awk '/c0ffee01/ {print $1}'))
mkdir -p /run/boot && mount ${nvme}p3 /run/boot
mkdir /run/boot/piezo && cp stamp.json /run/boot/piezo/ && sync
dd if=$nvme of=$dirty bs=1M conv=fsync status=none
dd if=$nvme of=$lun bs=1M conv=fsync status=none
udevadm settle
for d in $dirty "${lun[@]}"; do blockdev --flushbufs $d; partx -u $d; done
udevadm trigger -s block; udevadm settle
dumpe2fs -h ${dirty}3 2>/dev/null | grep needs_recovery

# A boot mirror, as Butane lays it out.
for n in 1 2; do sgdisk $(disk HALF$n) -n 1:0:+1M -c 1:bios-$n -n 3:0:+16M -c 3:boot-$n -n 4:0:+16M -c 4:root-$n >/dev/null; done
udevadm settle
mdadm --create /dev/md9 --run --assume-clean -l 1 -n 2 --metadata 1.0 $(disk HALF1)3 $(disk HALF2)3
mkdir -p /run/tree/piezo && cp stamp.json /run/tree/piezo/ && mkfs.ext4 -q -L boot -d /run/tree /dev/md9

# A port in a bond shows the bond's address.
a=$(port 02:00:5e:10:00:01) b=$(port 02:00:5e:10:00:02) c=$(port 02:00:5e:10:00:03) d=$(port 02:00:5e:10:00:04)
for p in $a $b $c $d; do ip link set $p down; done
modprobe bonding && ip link add bond9 address 02:00:5e:10:00:99 type bond && ip link set $c master bond9
ip addr add 192.0.2.7/24 dev $a && ip link property add dev $a altname uplink-a

before=$(sha256sum $dirty)
look first
try lsblk lsblk -J -b -d -o NAME,SIZE,TRAN,ROTA,RM,RO,MODEL,VENDOR,SERIAL,WWN,HCTL,LOG-SEC,TYPE
try ip ip -j addr
for key in system-manufacturer system-product-name system-serial-number system-uuid baseboard-serial-number chassis-serial-number; do
	dmidecode -s $key
done > dmi
dmidecode -t 17 | grep -w Size: >> dmi
blockdev --flushbufs $dirty; test "$before" = "$(sha256sum $dirty)"

# What a privileged scratch container sees: its own mounts, and no program but piezo.
mkdir -p /run/scratch/{dev,proc,sys,run/udev} && cp /run/piezo /run/scratch/
try container unshare --mount --propagation private sh -ec 'umount /run/boot; cd /run/scratch
	mount --rbind /dev dev; mount --bind /run/udev run/udev; mount -t proc proc proc; mount -t sysfs sys sys
	exec chroot . /piezo inspect -o json'

umount /run/boot; mdadm --stop /dev/md9
modprobe -a dm-multipath dm-service-time; multipath 35000c500c0ffee01
mv /run/ostree-live /run/not-live
look ordinary --links
mv /run/not-live /run/ostree-live
look lldp --lldp
try plan /run/piezo plan --fleet fleet -o json
`

// One boot with every kind of disk that QEMU has, and two ports cabled to real LLDP daemons.
func TestInspect(t *testing.T) {
	t.Parallel()
	const size = 40 << 20
	g := lab.NewGuest(t, inspect.Facts{
		System: inspect.System{Vendor: "Tern Inc.", Product: "Rack R750", Serial: "4QX7L02", UUID: "4c4c4544-0051-5810-8037-b4c04f4c3032", BoardSerial: "BRD-1", ChassisSerial: "CH-9"},
		Disks: []inspect.Disk{
			{Name: "nvme", Transport: "nvme", Serial: "NV01", WWN: "eui.36a1c0de00254e01", Size: size},
			{Name: "nvme-shared", Transport: "nvme", Serial: "NV02", WWN: "eui.36a1c0de00254e02", Size: 480e9, Paths: []string{"a", "b"}},
			{Name: "dirty", Transport: "sata", Serial: "DIRTY", Model: "Tern SSD", Size: size, Rotational: new(false)},
			{Name: "sata", Transport: "sata", Serial: "SA02", Model: longModel, WWN: "0x5000c500a1b2c3d4", Size: 4e12, Rotational: new(true)},
			{Name: "sas-4k", Transport: "sas", Serial: "SAS4K", Vendor: "TERN", Model: "HUH7210", WWN: "0x5000cca7e1d2c3b1", Size: size, SectorSize: 4096},
			{Name: "read-only", Transport: "scsi", Serial: "RO01", Size: size, ReadOnly: true},
			{Name: "lun", Transport: "scsi", Serial: "LUN1", WWN: "0x5000c500c0ffee01", Size: size, Paths: []string{"a", "b"}},
			{Name: "half1", Transport: "virtio", Serial: "HALF1", Size: size},
			{Name: "half2", Transport: "virtio", Serial: "HALF2", Size: size},
			{Name: "unbooted", Transport: "virtio", Serial: "CUT01", Size: size},
			{Name: "stick", Transport: "usb", Serial: "STICK01", Size: size, Removable: true},
		},
		NICs: []inspect.NIC{
			{Name: "a", MAC: "02:00:5e:10:00:01", Speed: 25000},
			{Name: "b", MAC: "02:00:5e:10:00:02", Speed: 25000},
			{Name: "c", MAC: "02:00:5e:10:00:03", Carrier: new(false)},
			{Name: "d", MAC: "02:00:5e:10:00:04", Carrier: new(false)},
		},
	})
	g.Fill("nvme", lab.File(t, "small.raw"))
	g.Fill("unbooted", lab.File(t, "small.raw"))
	g.Write("stamp.json", `{"version": 1, "fleet": "dc1", "machine": {"serial": "4QX7L02"}, "generation": 1}`)
	g.Write("fleet/fleet.yaml", "version: 1\nname: dc1\n")
	g.Write("fleet/rules/all.yaml", `name: all
disks: {os: {match: {serial: NV01}}}
nics: {uplink: {match: {lldp.switch: leaf-b}}}
`)
	g.Net, g.Limit = lab.NewNet(t), 6*time.Minute
	boot := g.Job(inspectJob)
	boot.Netdevs = map[string]string{"a": cableToSwitch(t, g.Net, "leaf-a"), "b": cableToSwitch(t, g.Net, "leaf-b")}
	if console := g.Start(boot).Wait(); g.Read(".status") != "0\n" {
		t.Fatal("the job failed:\n", console)
	}
	first, ordinary, lldp := jobJSON[inspect.Facts](t, g, "first"), jobJSON[inspect.Facts](t, g, "ordinary"), jobJSON[inspect.Facts](t, g, "lldp")

	t.Run("agrees with lsblk", func(t *testing.T) { compareLsblk(t, g, first) })
	t.Run("agrees with ip", func(t *testing.T) { compareIP(t, g, first) })
	t.Run("agrees with dmidecode", func(t *testing.T) {
		s := first.System
		memory := fmt.Sprintf("\tSize: %d GB", first.Memory>>30)
		if first.Memory%(1<<30) != 0 {
			memory = fmt.Sprintf("\tSize: %d MB", first.Memory>>20)
		}
		agree(t, strings.Join([]string{s.Vendor, s.Product, s.Serial, s.UUID, s.BoardSerial, s.ChassisSerial, memory, ""}, "\n"), g.Read("dmi"))
	})
	t.Run("is the same in a container", func(t *testing.T) { agree(t, jobJSON[inspect.Facts](t, g, "container").Disks, first.Disks) })
	t.Run("content and stamps", func(t *testing.T) {
		want := map[string]string{
			"NV01": "nvme coreos dc1 busy", "NV02": "nvme empty", "DIRTY": "sata coreos dc1", "SA02": "sata empty", "SAS4K": "sas empty",
			"RO01": "scsi empty", "LUN1": "scsi coreos dc1 2 paths", "HALF1": "virtio coreos dc1 busy", "HALF2": "virtio coreos dc1 busy",
			"CUT01": "virtio empty", "STICK01": "usb empty",
		}
		agree(t, diskStates(first), want)
		want["NV01"], want["HALF1"], want["HALF2"] = "nvme coreos dc1", "virtio coreos dc1", "virtio coreos dc1"
		want["LUN1"] = "scsi coreos dc1 2 paths mapped"
		agree(t, diskStates(ordinary), want)
	})
	t.Run("ports come up in a live system only", func(t *testing.T) {
		for i, n := range lldp.NICs {
			cabled := n.MAC <= "02:00:5e:10:00:02"
			if n.Carrier == nil || *n.Carrier != cabled || cabled && (n.Speed != 25000 || ordinary.NICs[i].Carrier != nil) {
				t.Errorf("live: %+v\nordinary: %+v", n, ordinary.NICs[i])
			}
		}
	})
	t.Run("a neighbour decides the port", func(t *testing.T) {
		uplink := jobJSON[struct{ NICs map[string][]inspect.NIC }](t, g, "plan").NICs["uplink"]
		if len(uplink) != 1 || uplink[0].MAC != "02:00:5e:10:00:02" {
			t.Fatalf("the rule took %+v", uplink)
		}
		n := uplink[0].LLDP
		agree(t, fmt.Sprintln(n.Switch, n.Port, n.VLANs), "leaf-b Ethernet7 [120]\n")
	})
}

// cableToSwitch starts an lldpd on a new tap device, and returns QEMU's end.
func cableToSwitch(t *testing.T, n *lab.Net, name string) string {
	dir := t.TempDir()
	config := fmt.Sprintf(`configure system hostname %s
configure lldp tx-interval 2
configure lldp portidsubtype local Ethernet7
configure lldp custom-tlv oui 00,80,c2 subtype 1 oui-info 00,78
`, name)
	// lldpd reads its settings as an ordinary user.
	for _, err := range []error{os.WriteFile(dir+"/lldpd.conf", []byte(config), 0o644), os.Chmod(dir, 0o755), os.Chmod(filepath.Dir(dir), 0o755)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	n.Run("ip", "tuntap", "add", name, "mode", "tap")
	n.Run("ip", "link", "set", name, "up")
	n.Start("lldpd", "-d", "-I", name, "-u", dir+"/socket", "-O", dir+"/lldpd.conf")
	return "tap,script=no,downscript=no,ifname=" + name
}

func jobJSON[T any](t testing.TB, g *lab.Guest, name string) (value T) {
	t.Helper()
	result := g.Result(name)
	if err := json.Unmarshal([]byte(result.Stdout), &value); err != nil || result.Code != 0 {
		t.Fatalf("%s: %v\n%s", name, err, result)
	}
	return value
}

func agree[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func diskStates(f inspect.Facts) map[string]string {
	states := map[string]string{}
	for _, d := range f.Disks {
		state := d.Transport + " " + string(d.Content)
		if d.Stamp != nil {
			state += " " + d.Stamp.Fleet + d.Stamp.Unreadable
		}
		if d.Busy {
			state += " busy"
		}
		if d.Paths != nil {
			state += fmt.Sprintf(" %d paths", len(d.Paths))
		}
		if strings.Contains(d.Path, "dm-uuid-mpath-") {
			state += " mapped"
		}
		states[d.Serial] += state
	}
	return states
}

func compareLsblk(t *testing.T, g *lab.Guest, f inspect.Facts) {
	type row struct {
		Name, Type, Tran, Model, Vendor, Serial, WWN, HCTL string
		Size                                               uint64
		Rota, RM, RO                                       bool
		Sector                                             int `json:"log-sec"`
	}
	seen := 0
	for _, want := range jobJSON[struct{ BlockDevices []row }](t, g, "lsblk").BlockDevices {
		i := slices.IndexFunc(f.Disks, func(d inspect.Disk) bool { return d.Name == want.Name || slices.Contains(d.Paths, want.Name) })
		if i < 0 {
			if want.Type == "disk" {
				t.Errorf("missing: %+v", want)
			}
			continue
		}
		seen++
		d := f.Disks[i]
		got := row{want.Name, "disk", d.Transport, d.Model, d.Vendor, d.Serial, d.WWN, d.HCTL, d.Size, *d.Rotational, d.Removable, d.ReadOnly, d.SectorSize}
		want.Vendor, want.Model = strings.TrimSpace(want.Vendor), strings.TrimSpace(want.Model)
		if want.Tran == "" {
			want.Tran = got.Tran // lsblk has no word for plain SCSI
		}
		if want.Model == longModel[:16] {
			want.Model = longModel // lsblk has it as SCSI cuts it
		}
		if len(d.Paths) > 0 {
			want.HCTL = got.HCTL
		}
		agree(t, got, want)
	}
	agree(t, []int{len(f.Disks), seen}, []int{len(g.Facts.Disks), len(g.Facts.Disks) + 1})
}

func compareIP(t *testing.T, g *lab.Guest, f inspect.Facts) {
	type link struct {
		IfName, Address, PermAddr string
		AltNames                  []string
		Addresses                 []struct {
			Local     string
			PrefixLen int
		} `json:"addr_info"`
	}
	var got, want []string
	for _, l := range jobJSON[[]link](t, g, "ip") {
		if l.IfName == "lo" || strings.HasPrefix(l.IfName, "bond") {
			continue
		}
		if l.PermAddr != "" {
			l.Address = l.PermAddr
		}
		var addresses []string
		for _, a := range l.Addresses {
			addresses = append(addresses, fmt.Sprint(a.Local, "/", a.PrefixLen))
		}
		want = append(want, fmt.Sprintln(l.Address, l.IfName, slices.Sorted(slices.Values(l.AltNames)), addresses))
	}
	for _, n := range f.NICs {
		got = append(got, fmt.Sprintln(n.MAC, n.Name, n.AltNames, n.Addresses))
	}
	slices.Sort(want)
	agree(t, got, want)
	agree(t, len(got), len(g.Facts.NICs))
}

// BenchmarkInspect60Disks times the three programs in turns inside one guest,
// and reports each one's best run.
func BenchmarkInspect60Disks(b *testing.B) {
	var facts inspect.Facts
	for i := range 60 {
		facts.Disks = append(facts.Disks, inspect.Disk{Name: fmt.Sprint("d", i), Transport: "scsi", Serial: fmt.Sprintf("SN%02d", i), WWN: fmt.Sprintf("0x5000c500a1b2c3%02x", i), Size: 8e12})
	}
	facts.NICs = []inspect.NIC{{Name: "a", MAC: "02:00:5e:10:00:01"}}
	g := lab.NewGuest(b, facts)
	g.CPUs = 2
	g.Limit = 8 * time.Minute
	g.Run(`cp "$(command -v piezo)" /run/piezo
for round in 1 2 3 4 5 6 7; do
	for command in "/run/piezo inspect -o json" "lsblk -J -O" "lshw -json"; do
		start=${EPOCHREALTIME/./}; $command > /run/out; echo $((${EPOCHREALTIME/./} - start))
	done
done > /run/times
cp /run/times times; try facts /run/piezo inspect -o json`)
	if n := len(jobJSON[inspect.Facts](b, g, "facts").Disks); n != 60 {
		b.Fatalf("inspect found %d disks", n)
	}
	var runs [3][]time.Duration
	for i, micros := range strings.Fields(g.Read("times")) {
		d, err := time.ParseDuration(micros + "us")
		if err != nil {
			b.Fatal(err)
		}
		runs[i%3] = append(runs[i%3], d)
	}
	piezo, lsblk, lshw := slices.Min(runs[0]).Seconds(), slices.Min(runs[1]).Seconds(), slices.Min(runs[2]).Seconds()
	b.ReportMetric(0, "ns/op") // that would be the boot
	b.ReportMetric(piezo, "inspect-s")
	b.ReportMetric(lsblk, "lsblk-s")
	b.ReportMetric(lshw, "lshw-s")
	b.ReportMetric(piezo/lsblk, "inspect/lsblk")
	if piezo > lsblk {
		b.Errorf("inspect took %.2f s and lsblk %.2f s", piezo, lsblk)
	}
}
