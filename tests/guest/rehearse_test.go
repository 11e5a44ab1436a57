package guest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/piezo/inspect"
	"example.com/piezo/tests/lab"
)

// The medium here is a quick guest, which takes a tenth of a live system's time.
func TestRehearse(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	facts := edgeServer(
		inspect.Disk{Name: "nvme0n1", Transport: "nvme", Size: 960e9, Serial: "NV02"},
		inspect.Disk{Name: "sda", Transport: "sata", Size: 240e9, Serial: "SA02"},
	)
	facts.Version, facts.Memory, facts.NICs[0].Carrier = inspect.Version, 8<<30, new(false)
	g, network := mixedFleetGuest(t, facts), lab.NewNet(t)
	recorded, err := json.Marshal(facts)
	require.NoError(t, err)
	g.Write("facts.json", string(recorded))
	g.Limit = 5 * time.Minute
	rehearse := func(args ...string) string {
		cmd := network.Command(lab.Piezo(t), slices.Concat([]string{"rehearse", "facts.json", "--dir", g.Dir, "--boot-disk", "sda"}, args)...)
		cmd.Dir = g.Share
		return lab.Launch(t, cmd, g.Limit).Wait()
	}
	const installed = "the small image has started"

	job := g.JobWithoutKernel("piezo install --fleet fleet && busybox reboot -f")
	g.Write("pxe/boot.ipxe", "#!ipxe\nkernel vmlinuz "+g.JobArgs()+"\ninitrd quick.img\nboot\n")
	for _, name := range []string{"vmlinuz", "quick.img"} {
		require.NoError(t, os.Symlink(lab.File(t, name), filepath.Join(g.Share, "pxe", name)))
	}
	console := rehearse(append([]string{"--pxe", "pxe", "--"}, job.Extra...)...)
	assert.Contains(t, console, installed, "the reboot did not reach the disk")
	files := installedFiles(t, g, "sda")
	assert.Equal(t, "edge-s4711\n", files["/etc/hostname"])
	assert.Equal(t, "3c:ec:ef:00:00:02", files["/etc/uplink"])

	g.Write("iso/boot/grub/grub.cfg", "serial\nterminal_output serial\necho the ISO has started\nhalt\n")
	iso := filepath.Join(g.Share, "a,b.iso")
	require.NoError(t, exec.Command("grub-mkrescue", "-o", iso, filepath.Join(g.Share, "iso")).Run())
	assert.Contains(t, rehearse("--iso", iso), installed, "--dir lost the disks")

	facts.Firmware.Mode = "uefi"
	recorded, err = json.Marshal(facts)
	require.NoError(t, err)
	g.Write("facts.json", string(recorded))
	assert.Contains(t, rehearse("--iso", iso, "--medium-first"), "the ISO has started")
}
