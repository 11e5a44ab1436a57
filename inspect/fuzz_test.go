package inspect

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"example.com/piezo/internal/bootfs"
	"unicode"

	"example.com/piezo/inspect/internal/udev"
)

func FuzzUdevRecord(f *testing.F) {
	f.Add("S:disk/by-id/ata-X_1\nE:ID_BUS=ata\nE:ID_MODEL_ENC=Tern\\x20SSD\\x2\nE:ID_SERIAL_SHORT=1a\nE:ID_WWN=0x5000c500a1b2c3d4\n")
	f.Add("E:ID_FS_TYPE=xfs\r\nE:ID_FS_LABEL_ENC=\\xff\\x1b\nE\n:\nS:")
	m := newFixture(f).live()
	f.Fuzz(func(t *testing.T, text string) {
		b := &blockDevice{name: "sda", dir: "/sys/block/sda", Record: udev.Parse(text)}
		m.readDiskIdentity(b, nil)
		facts := Facts{Disks: []Disk{m.buildDisk(lun{b}, nil)}}
		facts.normalize()
		d := facts.Disks[0]
		if strings.ContainsFunc(d.Model+d.Vendor+d.Serial+d.WWN+d.Path+d.FSLabel, unicode.IsControl) {
			t.Errorf("control character in %+v", d)
		}
		if d.Content == Empty && (!b.Complete || d.FSType != "") {
			t.Errorf("looks empty: %+v", d)
		}
	})
}

func FuzzFactsFile(f *testing.F) {
	f.Add(must(os.ReadFile(factsV1)))
	f.Add([]byte(handWritten))
	f.Add([]byte("disks: [{name: sda}, {}]\nnics: [{name: usb0}, {}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		facts, err := Parse("f", data)
		if err != nil {
			return
		}
		facts.Memory = 1 // cleaning may have left no other fact
		recorded := must(json.Marshal(facts))
		equal(t, string(must(json.Marshal(must(Parse("f", recorded))))), string(recorded))
	})
}

func FuzzStamp(f *testing.F) {
	f.Add(must(os.ReadFile(stampV1)))
	f.Add([]byte(`{"version": 2}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if s := parseStamp(data); (s.Fleet == "") == (s.Unreadable == "") {
			t.Errorf("a stamp has an owner or says why not, never both or neither: %+v", s)
		}
	})
}

// FuzzBootFilesystem overwrites a stretch of a real filesystem's metadata.
func FuzzBootFilesystem(f *testing.F) {
	dev := bootImage(f, "-b 1024 -N 32 -O ^has_journal,^resize_inode", StampFile+"="+string(must(os.ReadFile(stampV1))))
	image := must(os.ReadFile(dev + "/sda3"))[:1<<16]
	if boot, err := bootfs.Read(bytes.NewReader(image)); err != nil || parseStamp(boot.Stamp).Fleet != "dc1" {
		f.Fatal("the stamp is not in the image's first 64 KiB: ", err)
	}
	f.Add(uint16(1024+0x18), []byte{6})
	f.Add(uint16(2048+8), []byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, at uint16, damage []byte) {
		damaged := bytes.Clone(image)
		copy(damaged[at:], damage)
		if boot, err := bootfs.Read(bytes.NewReader(damaged)); err == nil && boot.Stamp == nil && boot.FirstBoot {
			t.Error("an installed system looks like an interrupted install")
		}
	})
}
