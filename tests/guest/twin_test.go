package guest

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/piezo/inspect"
	"example.com/piezo/tests/lab"
)

// A rehearsal is only worth something if rules see in the twin what they saw in the record.
func TestTwinHasTheRecordedFacts(t *testing.T) {
	t.Parallel()
	want := inspect.Facts{
		System: inspect.System{
			Vendor: "Acme, Inc.", Product: "R1,serial=other", Serial: "7XK2P93", SKU: "SKU=0A1", Virtual: true,
			UUID: "4c4c4544-0058-4b10-8032-b7c04f503933", BoardSerial: "BOARD1", ChassisSerial: "CASE1", AssetTag: "A-17",
		},
		Firmware: inspect.Firmware{Mode: "bios", TPM: new(false), Vendor: "Acme", Version: "1.9.2"},
		Memory:   2 << 30,
		Disks: []inspect.Disk{
			{Name: "nvme", Transport: "nvme", Size: 960197124096, Serial: "NV,1", SectorSize: 4096},
			{Name: "sata", Transport: "sata", Size: 4000787030016, Serial: "SA1", Model: "ST4000NM0035", WWN: "0x5000c500a1b2c3d4", Rotational: new(true)},
			{Name: "usb", Transport: "usb", Size: 16e9, Serial: "US1", Vendor: "SanDisk", Model: "Ultra", Removable: true},
			{Name: "sas", Transport: "sas", Size: 20e12, Serial: "SS1", Vendor: "SEAGATE", WWN: "0x5000c500a1b2c3d5", Rotational: new(false)},
			{Name: "lun", Transport: "scsi", Size: 100e9, Serial: "LUN1", WWN: "0x5000c500a1b2c3d6", Paths: []string{"a", "b"}},
			{Name: "virtio", Transport: "virtio", Size: 10e9, Serial: "VI1", ReadOnly: true},
		},
		NICs: []inspect.NIC{
			{Name: "eno1", MAC: "b4:96:91:00:00:01", Carrier: new(false)},
			{Name: "eno2", MAC: "b4:96:91:00:00:02", Carrier: new(true), Speed: 25000},
		},
	}
	g := lab.NewGuest(t, want)
	g.Run("piezo inspect --links -o json > facts.json")
	got, err := inspect.Parse("facts.json", []byte(g.Read("facts.json")))
	require.NoError(t, err)

	assert.Equal(t, want.System, got.System)
	assert.Equal(t, want.Firmware, got.Firmware)
	assert.Equal(t, want.Memory, got.Memory)
	require.Len(t, got.Disks, len(want.Disks))
	for _, w := range want.Disks {
		i := slices.IndexFunc(got.Disks, func(d inspect.Disk) bool { return d.Serial == w.Serial })
		require.NotEqual(t, -1, i, "no disk has the serial %s: %+v", w.Serial, got.Disks)
		d := got.Disks[i]
		d.WWN, _, _ = strings.Cut(d.WWN, "nvme.") // the kernel makes these up
		assert.Equal(t, []any{w.Transport, w.Size, w.WWN, w.Removable, w.ReadOnly, max(512, w.SectorSize), len(w.Paths)},
			[]any{d.Transport, d.Size, d.WWN, d.Removable, d.ReadOnly, d.SectorSize, len(d.Paths)}, w.Name)
		assert.Contains(t, d.Vendor, w.Vendor, w.Name)
		assert.Contains(t, d.Model, w.Model, w.Name)
		if w.Rotational != nil {
			assert.Equal(t, w.Rotational, d.Rotational, w.Name)
		}
	}
	require.Len(t, got.NICs, len(want.NICs))
	for i, w := range want.NICs {
		assert.Equal(t, w.MAC, got.NICs[i].MAC)
		assert.Equal(t, w.Carrier, got.NICs[i].Carrier, w.Name)
	}
	assert.Equal(t, 25000, got.NICs[1].Speed)
}
