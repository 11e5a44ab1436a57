package install

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"example.com/piezo/inspect"
)

// A scenario is a generated machine and fleet, with the truth about both.
type scenario struct {
	*rand.Rand
	disks    []*generatedDisk
	roles    map[string]roleSpec
	protect  bool // disks of the model PERC
	save     bool // partitions named data*
	takeOver bool
	again    bool // the generation is above the stamp's
	storage  string
}

// A generatedDisk is a disk, and what it really holds.
type generatedDisk struct {
	inspect.Disk
	holds    string // beside any partition named data*: nothing, coreos or data
	owner    string // of its stamp: us, a rival fleet, or another machine
	listedAs string // its role in our stamp
}

// inGroup reports whether the disk is in the machine's one volume group.
func (d *generatedDisk) inGroup() bool {
	return len(d.Partitions) == 1 && len(d.Partitions[0].Holders) > 0
}

type roleSpec struct {
	match, rest, erase string
	asks               bool // its match may take USB and SAN disks
}

func oneOf[T any](w *scenario, values ...T) T { return values[w.IntN(len(values))] }

func (w *scenario) chance(percent int) bool { return w.IntN(100) < percent }

func newScenario(seed uint64) *scenario {
	w := &scenario{Rand: rand.New(rand.NewPCG(seed, 1)), roles: map[string]roleSpec{}}
	w.protect, w.save, w.takeOver, w.again = w.chance(50), w.chance(30), w.chance(20), w.chance(70)
	for i := range 1 + w.IntN(4) {
		w.disks = append(w.disks, w.newDisk(i))
	}
	if i := slices.IndexFunc(w.disks, func(d *generatedDisk) bool { return d.owner == "us" }); i >= 0 {
		for _, d := range w.disks {
			if role := oneOf(w, "data", "data", "scratch", ""); d.owner == "" && role != "" {
				d.listedAs = role
				w.disks[i].Stamp.Disks[role] = append(w.disks[i].Stamp.Disks[role], remembered(d.Disk))
			}
		}
	}
	w.roles["os"] = w.newRole(oneOf(w, "", "", "", "", ", count: 2"))
	if len(w.disks) > 1 && w.chance(70) {
		w.roles["data"] = w.newRole("")
	}
	if w.chance(65) {
		w.storage = w.newStorage()
	}
	return w
}

func (w *scenario) newDisk(i int) *generatedDisk {
	name := oneOf(w, fmt.Sprintf("nvme%dn1", i), fmt.Sprintf("sd%c", 'a'+i), fmt.Sprintf("sd%c", 'a'+i))
	d := &generatedDisk{Disk: disk(name, fmt.Sprint("S", i)), holds: "nothing"}
	if d.Transport != "nvme" {
		d.Transport = oneOf(w, "sata", "sata", "sata", "sas", "sas", "usb", "fc", "iscsi")
	}
	d.Size = oneOf[uint64](w, 240, 480, 480, 4000) * gb
	d.Model = oneOf(w, "ST4000", "ST4000", "ST4000", "MZ7LH", "MZ7LH", "PERC H755")
	d.ReadOnly, d.Live = w.chance(6), w.chance(6)
	if w.chance(20) {
		d.Links = append(d.Links, "/dev/disk/by-id/wwn-0x0")
	}
	label := oneOf(w, "tank", "vol"+d.Serial)
	kind := w.IntN(16)
	if slices.ContainsFunc(w.disks, (*generatedDisk).inGroup) && w.chance(50) {
		kind = 4 // a volume group often spans disks
	}
	switch kind {
	case 0, 1:
		d.holds = "data"
		whole(xfs(label))(&d.Disk)
	case 2, 3:
		d.holds = "data"
		part(oneOf(w, "store", "store", "root"), oneOf(w, xfs(label), xfs(label), xfs("boot"), inspect.Volume{}))(&d.Disk)
	case 4:
		d.holds = "data"
		part("store", oneOf(w, inspect.Volume{FSType: "xfs", Mounts: []string{"/srv"}},
			inspect.Volume{FSType: "LVM2_member", Holders: []string{"dm-0"}}, inspect.Volume{FSType: "LVM2_member", Holders: []string{"dm-0"}}))(&d.Disk)
	case 5:
		d.holds = "data"
		whole(inspect.Volume{FSType: "crypto_LUKS"})(&d.Disk)
	case 6, 7, 8, 9:
		d.holds = "coreos"
		coreOS(&d.Disk)
		if w.chance(30) {
			part("data1", xfs(label))(&d.Disk)
		}
		ours := slices.ContainsFunc(w.disks, func(d *generatedDisk) bool { return d.owner == "us" })
		if d.owner = oneOf(w, "", "us", "us", "rival", "machine"); d.Live || ours && d.owner == "us" {
			d.owner = ""
		}
		if d.owner != "" {
			stamped()(&d.Disk)
		}
		switch d.owner {
		case "rival":
			d.Stamp.Fleet = "dc2"
		case "machine":
			d.Stamp.Machine.Serial = "4QW8T11"
		}
	}
	return d
}

func (w *scenario) newRole(count string) roleSpec {
	like := oneOf(w, w.disks...)
	role := oneOf(w,
		roleSpec{match: "serial: " + like.Serial, asks: true},
		roleSpec{match: "transport: " + like.Transport, asks: true},
		roleSpec{match: "model: " + like.Model},
		roleSpec{match: "size: '>= 100GB'"})
	role.rest = count + oneOf(w, "", ", pick: first", ", pick: smallest", ", pick: largest")
	role.erase = oneOf(w, "never", "own", "coreos", "any", "any")
	return role
}

// names has each name that a config could give to a disk or its partitions.
func (d *generatedDisk) names() (names []string) {
	names = append(slices.Clone(d.Links), "/dev/"+d.Name)
	for _, v := range append([]inspect.Partition{{Volume: d.Volume}}, d.Partitions...) {
		names = append(names, d.volumeNames(v)...)
	}
	return names
}

func (d *generatedDisk) volumeNames(v inspect.Partition) (names []string) {
	if v.Number != 0 {
		names = append(names, fmt.Sprint(d.Path, "-part", v.Number), "/dev/"+v.Name, "/dev/disk/by-partlabel/"+v.Label, "/dev/disk/by-partuuid/"+v.UUID)
	}
	if v.FSUUID != "" {
		names = append(names, "/dev/disk/by-label/"+v.FSLabel, "/dev/disk/by-uuid/"+v.FSUUID)
	}
	return names
}

func (w *scenario) newStorage() string {
	device := oneOf(w, oneOf(w, w.disks...).names()...)
	if _, ok := w.roles["data"]; ok && w.chance(45) {
		device = "{{ .disks.data.path }}"
	}
	return fmt.Sprintf(oneOf(w,
		"disks: [{device: '%s', wipe_table: true}]",
		"disks: [{device: '%s', wipe_table: true}]",
		"disks: [{device: '%s', partitions: [{label: more}]}]",
		"disks: [{device: '%s', partitions: [{number: 1, should_exist: false, wipe_partition_entry: true}]}]",
		"disks: [{device: '%s', partitions: [{number: 1, size_mib: 64, resize: true}]}]",
		"filesystems: [{device: '%s', format: xfs, wipe_filesystem: true}]",
		"filesystems: [{device: '%s', format: xfs}]",
		"raid: [{name: r, level: raid0, devices: ['%s']}]",
		"luks: [{name: c, device: '%s', wipe_volume: true}]",
		"luks: [{name: c, key_file: {inline: k}, device: '%s'}]\nfilesystems: [{device: /dev/mapper/c, format: xfs, wipe_filesystem: true}]",
		"luks: [{name: c, key_file: {inline: k}, device: '%s'}, {name: d, device: /dev/mapper/c, wipe_volume: true}]",
		"disks: [{device: /dev/disk/by-id/coreos-boot-disk, partitions: [{number: 9, label: pool}]}]\n"+
			"filesystems: [{device: /dev/disk/by-partlabel/pool, format: btrfs, options: ['%s']}]",
	), device)
}

// settings returns the fleet's settings, in parts that could be rules of their own.
func (w *scenario) settings() (parts []string) {
	for _, name := range []string{"os", "data"} {
		if role, ok := w.roles[name]; ok {
			parts = append(parts, fmt.Sprintf("disks: {%s: {match: {%s}, erase: %s%s}}", name, role.match, role.erase, role.rest))
		}
	}
	if w.protect {
		parts = append(parts, "protect: [{model: 'PERC*'}]")
	}
	install := []string{"kargs: [quiet]"}
	if w.save {
		install = append(install, "save_partitions: ['data*']")
	}
	if w.takeOver {
		install = append(install, "take_over: [dc2]")
	}
	if w.again {
		install = append(install, "generation: 2")
	}
	return append(parts, "install: {"+strings.Join(install, ", ")+"}")
}

// files is the fleet, with every file that any scenario's has.
func (w *scenario) files() map[string]string {
	rules := "name: all\ntemplates: [t.bu]\n"
	for i, part := range w.settings() {
		rules += fmt.Sprintf("---\nname: r%d\n%s\n", i, part)
	}
	return map[string]string{"fleet.yaml": "version: 1\nname: dc1\n", "rules/all.yaml": rules, "t.bu": w.template()}
}

func (w *scenario) template() string {
	if w.storage == "" {
		return butaneHead
	}
	return butaneHead + "storage:\n  " + strings.ReplaceAll(w.storage, "\n", "\n  ") + "\n"
}

func (w *scenario) facts() *inspect.Facts {
	facts := machine()
	for _, d := range w.disks {
		facts.Disks = append(facts.Disks, d.Disk)
	}
	return facts
}
