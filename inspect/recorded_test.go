package inspect

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// These are captures of real machines, which their licences keep out of the repository.
func TestCapturedMachines(t *testing.T) {
	for name, want := range map[string]struct {
		disks []string
		ports int
	}{
		"ventoy":                   {[]string{"sdb usb data live busy", "sda sata data busy"}, 0},
		"bogus_wwn":                {[]string{"sdc usb data live busy", "sda sata data busy", "sdb sata data busy", "nvme0n1 nvme empty"}, 0},
		"imsm":                     {[]string{"sda sata data busy", "sdb sata empty", "sdc usb empty", "nvme0n1 nvme data busy", "nvme1n1 nvme data busy"}, 4},
		"multipath":                {[]string{"dm-0 scsi data sda+sdb"}, 1},
		"many-nics-and-disks":      {[]string{"sda sata data", "vda virtio data", "vdb virtio data", "vdc virtio data"}, 4},
		"two-nics-one-up-one-down": {[]string{"vda virtio data", "vdb virtio empty"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			archive := "../../shared/machines/roots/" + name + ".tar.gz"
			if _, err := os.Stat(archive); err != nil {
				t.Skip("no capture at", archive)
			}
			r := &fixture{TB: t, dir: t.TempDir()}
			r.must(exec.Command("tar", "-xzf", archive, "-C", r.dir).Run())
			facts := r.facts()
			equal(t, summary(facts), want.disks)
			equal(t, len(facts.NICs), want.ports)
			for _, d := range facts.Disks {
				target, err := filepath.EvalSymlinks(r.dir + d.Path)
				if err != nil || filepath.Base(target) != d.Name {
					t.Errorf("path %q of %s leads to %q: %v", d.Path, d.Name, target, err)
				}
				if slices.ContainsFunc(facts.Disks, func(e Disk) bool { return e.Name != d.Name && d.WWN != "" && e.WWN == d.WWN }) {
					t.Errorf("%s keeps the bogus WWN %s", d.Name, d.WWN)
				}
			}
		})
	}
}
