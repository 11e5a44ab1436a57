package install

import (
	"bytes"
	"os"
	"slices"
	"testing"
)

// The disk goes through the states that the installer leaves it in, also midway through a table.
func TestBIOSHold(t *testing.T) {
	bootable := func(disk []byte) []byte { copy(disk, "\xebcGRUB"); return disk[:headSize] }
	torn := func(disk []byte) []byte { disk[1024+32]++; return disk[:headSize] }
	old, image := bootable(rawImage(512, "old", "data")), bootable(rawImage(512, "esp", "boot", "data"))
	r := testRun(t, nil)
	writeFiles(t, r.root, map[string]string{"dev/sda": string(old)})
	hold, err := r.holdBIOS("/dev/sda", old, 1)
	check(t, err)
	defer hold.close()
	want := func(state string, disk []byte) {
		t.Helper()
		got, err := os.ReadFile(r.path("/dev/sda"))
		if check(t, err); !bytes.Equal(got, disk) {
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
		{"the saved table, torn", torn(rawImage(512, "data")), untouched},
		{"the saved table, with the old code", bootable(rawImage(512, "data")), untouched},
		{"the copy", rawImage(512, "data")[:headSize], bootCodeSize},
		{"the image's table, torn", torn(slices.Clone(image)), untouched},
		{"the image", image, 0},
	} {
		disk := slices.Clone(step.disk)
		writeFiles(t, r.root, map[string]string{"dev/sda": string(disk)})
		hold.renew()
		hold.renew()
		if step.at != untouched {
			copy(disk[step.at:], nextDevice)
		}
		want(step.state, disk)
	}
	check(t, hold.lift())
	want("the whole install", image)
}
