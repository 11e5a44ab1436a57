package firmware

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"example.com/piezo/install/internal/blockdev"
	"example.com/piezo/install/internal/installtest"
	"example.com/piezo/internal/host"
)

// The disk goes through the states that the installer leaves it in, also midway through a table.
func TestBIOSSkip(t *testing.T) {
	bootable := func(disk []byte) []byte { copy(disk, "\xebcGRUB"); return disk[:blockdev.HeadSize] }
	torn := func(disk []byte) []byte { disk[1024+32]++; return disk[:blockdev.HeadSize] }
	old, image := bootable(installtest.RawImage(512, "old", "data")), bootable(installtest.RawImage(512, "esp", "boot", "data"))
	h := &host.Host{Root: t.TempDir()}
	installtest.WriteFiles(t, h.Root, map[string]string{"dev/sda": string(old)})
	skip, err := NewBIOSSkip(h, "/dev/sda", old, 1)
	installtest.Check(t, err)
	defer skip.Close()
	want := func(state string, disk []byte) {
		t.Helper()
		got, err := os.ReadFile(h.Path("/dev/sda"))
		if installtest.Check(t, err); !bytes.Equal(got, disk) {
			t.Errorf("%s: the disk starts % x and has % x after its code", state, got[:2], got[bootCodeSize:][:2])
		}
	}
	const untouched = -1
	for _, step := range []struct {
		state string
		disk  []byte
		at    int
	}{
		{"the old install", old, untouched},
		{"the saved table, torn", torn(installtest.RawImage(512, "data")), untouched},
		{"the saved table, with the old code", bootable(installtest.RawImage(512, "data")), untouched},
		{"the copy", installtest.RawImage(512, "data")[:blockdev.HeadSize], bootCodeSize},
		{"the image's table, torn", torn(slices.Clone(image)), untouched},
		{"the image", image, 0},
	} {
		disk := slices.Clone(step.disk)
		installtest.WriteFiles(t, h.Root, map[string]string{"dev/sda": string(disk)})
		skip.Renew()
		skip.Renew()
		if step.at != untouched {
			copy(disk[step.at:], blockdev.NextBootDevice)
		}
		want(step.state, disk)
	}
	installtest.Check(t, skip.Remove())
	want("the whole install", image)
}
