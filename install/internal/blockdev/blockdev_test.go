package blockdev

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/installtest"
	"example.com/piezo/internal/host"
)

func TestClearSparesSavedPartitions(t *testing.T) {
	d := inspect.Disk{Name: "sda", Path: "/dev/disk/by-id/ata-OS"}
	d.Partitions = []inspect.Partition{{Start: 1 << 20, Size: 3 << 20}, {Label: "data", Start: 4 << 20, Size: 3 << 20}}
	for saved, want := range map[string]string{"data": "10101111", "nothing": "00100100"} {
		h := &host.Host{Root: t.TempDir()}
		installtest.WriteFiles(t, h.Root, map[string]string{d.Path: strings.Repeat("1", 8<<20)})
		installtest.Check(t, ClearSignatures(h, d, func(p inspect.Partition) bool { return p.Label == saved }, func() {}))
		after, err := os.ReadFile(h.Path(d.Path))
		installtest.Check(t, err)
		got := ""
		for mib := range slices.Chunk(after, 1<<20) {
			got += fmt.Sprint(float64(bytes.Count(mib, []byte("1"))) / (1 << 20))
		}
		if got != want {
			t.Errorf("saving %s leaves the mebibytes %s, want %s", saved, got, want)
		}
	}
}

func FuzzGPT(f *testing.F) {
	f.Add(installtest.RawImage(512, "boot", "root")[:18<<10], true)
	f.Add([]byte("EFI PART"), false)
	f.Fuzz(func(t *testing.T, head []byte, mend bool) {
		if mend && len(head) >= 1024+128*128 {
			head = slices.Clone(head)
			binary.LittleEndian.PutUint32(head[512+88:], crc32.ChecksumIEEE(head[1024:][:128*128]))
		}
		table, _ := ParseGPT(head)
		var end int64
		for _, e := range table.Partitions {
			if e.Start < end || e.Size <= 0 {
				t.Fatalf("%+v overlaps", e)
			}
			end = e.End()
		}
	})
}
