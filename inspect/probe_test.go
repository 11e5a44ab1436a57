package inspect

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const stampV1 = "../testdata/v1/stamp.json"

func TestStampOfVersion1(t *testing.T) {
	data := must(os.ReadFile(stampV1))
	equal(t, generic(must(json.Marshal(parseStamp(data)))), generic(data))
}

func TestBadStampsStillOwnTheDisk(t *testing.T) {
	for data, want := range map[string]string{
		"":                              "corrupt",
		"\x00\x00\x00":                  "corrupt",
		"null":                          "corrupt",
		`{"version": 1}`:                "corrupt",
		`{"version": 1, "fleet": "dc1"`: "corrupt",
		`{"version": 1, "fleet": "dc1", "generation": "x"}`: "corrupt",
		`{"fleet": {"name": "dc1"}, "version": 2}`:          "version 2, from a newer piezo",
	} {
		if s := parseStamp([]byte(data)); !strings.Contains(s.Unreadable, want) || s.Fleet != "" {
			t.Errorf("%q gives %+v", data, s)
		}
	}
}

func TestStampWithoutAGenerationHasTheFirst(t *testing.T) {
	equal(t, parseStamp([]byte(`{"version": 1, "fleet": "dc1"}`)).Generation, 1)
}

// bootImage makes a real ext4 filesystem that holds these "name=text" files.
func bootImage(t testing.TB, options string, files ...string) string {
	if _, err := exec.LookPath("mke2fs"); err != nil && testing.Short() {
		t.Skip("needs e2fsprogs")
	}
	r := &fixture{TB: t, dir: t.TempDir()}
	r.write("tree", append(files, "loader/entries/a.conf=options")...)
	r.run("mke2fs", append(strings.Fields("-q -t ext4 -L boot "+options), "-d", r.dir+"/tree", r.dir+"/sda3", "32M")...)
	return r.dir
}

func (r *fixture) run(program string, args ...string) {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		r.Fatalf("%s: %v\n%s", program, err, out)
	}
}

func layout(specs []string, rootSize uint64) Disk {
	d := Disk{Name: "sda", Size: 480 * gb, Table: "gpt"}
	for i, spec := range specs {
		f := strings.Split(spec+"//", "/")
		d.Partitions = append(d.Partitions, Partition{Name: fmt.Sprint("sda", i+1), Number: i + 1, Size: rootSize, Label: f[0], Volume: Volume{FSType: f[1], FSLabel: f[2]}})
	}
	return d
}

// probe is probeDisks for a disk whose devices are files in dev.
func probe(t *testing.T, dev string, d Disk) Disk {
	disks := []Disk{d}
	equal(t, probeDisks(t.Context(), dev, disks), nil)
	disks[0].Content = disks[0].classify()
	return disks[0]
}

func TestStampIsReadFromEveryShapeOfExt4(t *testing.T) {
	stamp := must(os.ReadFile(stampV1))
	files := []string{StampFile + "=" + string(stamp), "ignition.firstboot="}
	for i := range 400 {
		files = append(files, fmt.Sprintf("file-with-a-long-name-%d=%s", i, strings.Repeat("x", 1500)))
	}
	for _, options := range []string{"-b 1024", "-b 4096 -O metadata_csum_seed", "-O ^64bit,^flex_bg,^metadata_csum -I 128", "-b 1024 -N 512 -g 1024", "-O meta_bg,^resize_inode"} {
		t.Run(options, func(t *testing.T) {
			dev := bootImage(t, options, files...)
			equal(t, probe(t, dev, layout(plainCoreOS, gb)).Stamp, parseStamp(stamp))
			// This rebuilds the directories with a hashed index, and exits 1 for having done so.
			_ = exec.Command("e2fsck", "-fyD", dev+"/sda3").Run()
			equal(t, probe(t, dev, layout(mirroredCoreOS, gb)).Stamp, parseStamp(stamp))
		})
	}
}

func TestInstallsAndHalfInstalls(t *testing.T) {
	const first, dirty, grown = "ignition.firstboot=", "feature needs_recovery", 400 * gb
	stamp := StampFile + "=" + string(must(os.ReadFile(stampV1)))
	plain, image := layout(plainCoreOS, grown), layout(plainCoreOS, 3*gb)
	mounted := layout(plainCoreOS, 3*gb)
	mounted.Busy = true
	factory, factoryGrown := image, plain
	factory.TableUUID, factoryGrown.TableUUID = factoryGUID, factoryGUID
	for name, tc := range map[string]struct {
		disk   Disk
		files  []string
		damage string // for debugfs
		want   string
	}{
		"stamped, not yet booted":         {image, []string{first, stamp}, "", "coreos dc1"},
		"stamped, dirty journal":          {plain, []string{stamp}, dirty, "coreos dc1"},
		"stamped, data beside it":         {layout(append(plainCoreOS[:4:4], "var/xfs"), gb), []string{stamp}, "", "data dc1"},
		"installed by other means":        {plain, nil, "", "coreos"},
		"cut before the stamp":            {image, []string{first, "ignition/config.ign={}"}, dirty, "empty unbooted"},
		"cut with only the table written": {factory, nil, "zap_block 1", "empty unbooted"},
		"cut over an old filesystem":      {factory, nil, "", "empty unbooted"},
		"factory table, damaged":          {factory, []string{first, stamp}, "zap_block -f / 0", "coreos unreadable"},
		"factory table, corrupt stamp":    {factory, []string{first, StampFile + "={"}, "", "coreos unreadable"},
		"factory table, grown root":       {factoryGrown, nil, "zap_block 1", "coreos unreadable"},
		"cut while stamping":              {image, []string{first, "piezo.new/stamp.json={"}, dirty, "empty unbooted"},
		"cut, with saved partitions":      {layout(append(plainCoreOS[:4:4], "var/xfs"), gb), []string{first}, "", "data unbooted"},
		"booted, says only the journal":   {plain, []string{first}, dirty, "coreos"},
		"first boot made the mirror":      {layout(mirroredCoreOS, gb), []string{first}, "", "coreos"},
		"first boot encrypted it":         {layout(append(plainCoreOS[:3:3], "root/crypto_LUKS"), gb), []string{first}, "", "coreos"},
		"in use":                          {mounted, []string{first}, "", "coreos"},
		"corrupt stamp":                   {image, []string{first, StampFile + "={"}, "", "coreos unreadable"},
		"huge stamp":                      {image, []string{first, stamp + strings.Repeat(" ", 1<<20)}, "", "coreos unreadable"},
		"stamp is a folder":               {image, []string{first, StampFile + "/x="}, "", "coreos unreadable"},
		"stamp's inode lost":              {image, []string{first, stamp}, "clri /piezo/stamp.json", "coreos unreadable"},
		"stamp's folder zeroed":           {image, []string{first, stamp}, "zap_block -f /piezo 0", "coreos unreadable"},
		"root folder zeroed":              {image, []string{first, stamp}, "zap_block -f / 0", "coreos unreadable"},
		"superblock zeroed":               {layout([]string{"BIOS-BOOT", "EFI-SYSTEM/vfat", "boot", "root/xfs/root"}, gb), nil, "zap_block 1", "coreos unreadable"},
		"another Linux's broken boot":     {layout([]string{"/vfat", "/swap", "/ext4/boot"}, gb), nil, "zap_block -f / 0", "data"},
	} {
		t.Run(name, func(t *testing.T) {
			r := &fixture{TB: t, dir: bootImage(t, "-b 1024", tc.files...)}
			if tc.damage != "" {
				r.run("debugfs", "-w", "-R", tc.damage, r.dir+"/sda3")
			}
			before := must(os.ReadFile(r.dir + "/sda3"))
			d := probe(t, r.dir, tc.disk)
			got := string(d.Content)
			switch {
			case d.Unbooted:
				got += " unbooted"
			case d.Stamp != nil && d.Stamp.Unreadable != "":
				got += " unreadable"
			case d.Stamp != nil:
				got += " " + d.Stamp.Fleet
			}
			equal(t, got, tc.want)
			equal(t, bytes.Equal(before, must(os.ReadFile(r.dir+"/sda3"))), true)
		})
	}
}

func TestDisksThatCannotBeOpened(t *testing.T) {
	d := probe(t, t.TempDir(), layout(plainCoreOS, gb))
	equal(t, []string{string(d.Content), d.Stamp.Unreadable}, []string{"coreos", "the boot filesystem on sda3 cannot be read: no such file or directory"})
	equal(t, probe(t, t.TempDir(), layout(nil, 0)).Content, Data)
}

func TestBlankDisksAreChecked(t *testing.T) {
	protective := map[int]string{450: "\xee", 510: "\x55\xaa", 512: "EFI PART"}
	for name, tc := range map[string]struct {
		bytes map[int]string
		want  Content
	}{
		"zeros":                   {nil, Empty},
		"what wipefs leaves":      {map[int]string{4: "leftovers", 1024: "more"}, Empty},
		"GPT without partitions":  {protective, Empty},
		"Ceph":                    {map[int]string{0: "bluestore block device\n"}, Data},
		"two signatures":          {map[int]string{512: "LABELONE", 1080: "\x53\xef"}, Data},
		"MBR that the kernel hid": {map[int]string{466: "\x83", 510: "\x55\xaa"}, Data},
		"GPT that the kernel hid": {map[int]string{450: "\xee", 510: "\x55\xaa", 1024: "type"}, Data},
	} {
		t.Run(name, func(t *testing.T) {
			r, head := &fixture{TB: t, dir: t.TempDir()}, make([]byte, 1<<16)
			for at, text := range tc.bytes {
				copy(head[at:], text)
			}
			r.must(os.WriteFile(r.dir+"/sda", head, 0o644))
			equal(t, probe(t, r.dir, layout(nil, 0)).Content, tc.want)
		})
	}
}
