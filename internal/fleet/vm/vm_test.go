package vm

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/piezo/inspect"
)

// devices has QEMU build the virtual machine without running it, and returns its account of the hardware.
func devices(t *testing.T, m *Machine, boot Boot) (string, []string) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs QEMU")
	}
	boot.Isolated, boot.Extra = true, []string{"-S"}
	command, err := m.Prepare(boot)
	require.NoError(t, err)
	for i, arg := range command.Args {
		if arg == "-serial" {
			command.Args[i] = "-monitor"
		}
	}
	qemu := exec.CommandContext(t.Context(), QEMU, command.Args...)
	qemu.Stdin = strings.NewReader("info qtree\nquit\n")
	out, err := qemu.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out), command.Differences
}

func TestEveryKindOfDiskFitsManyTimes(t *testing.T) {
	m := &Machine{Dir: filepath.Join(t.TempDir(), "a,b:c")}
	var boot Boot
	for _, transport := range []string{"nvme", "sata", "sas", "scsi", "virtio", "usb", "fc", "mmc", ""} {
		for i := range 18 {
			d := inspect.Disk{
				Name: fmt.Sprintf("%s/%d", transport, i), Serial: fmt.Sprintf("%s,drive=%d", transport, i),
				Transport: transport, Size: 1e9 + 1, ReadOnly: i == 1, Removable: i == 2,
			}
			switch i {
			case 3:
				d.Paths = []string{"a", "b"}
			case 4:
				d.SectorSize = 4096
			}
			m.Facts.Disks = append(m.Facts.Disks, d)
			boot.Order = append(boot.Order, d.Name)
		}
	}
	tree, differences := devices(t, m, boot)
	for _, d := range m.Facts.Disks {
		assert.Contains(t, tree, fmt.Sprintf("serial = %q", d.Serial))
	}
	assert.Contains(t, differences, "fc/0 is scsi, not fc")
	assert.Contains(t, differences, "sata/4 is scsi, not sata")
}

func TestRecordedMachinesBecomeVirtualMachines(t *testing.T) {
	files, err := filepath.Glob("../../../examples/*/facts/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		facts, err := inspect.ReadFile(file)
		require.NoError(t, err)
		if facts.CPU.Arch == "aarch64" {
			continue
		}
		m, _ := FromFacts(*facts, t.TempDir())
		tree, _ := devices(t, m, Boot{})
		for _, nic := range facts.NICs {
			assert.True(t, nic.BMC || strings.Contains(tree, nic.MAC), "%s: the virtual machine lacks %s", file, nic.MAC)
		}
	}
}

func TestDifferencesAreNamed(t *testing.T) {
	m, differences := FromFacts(inspect.Facts{
		Memory:   1 << 40,
		Firmware: inspect.Firmware{TPM: new(true)},
		Disks: []inspect.Disk{
			{Name: "sda", Size: 1e9, Live: true},
			{Name: "sdb", Size: 1e9, Content: inspect.Data, Model: "PERC H755 Front Adapter", WWN: "0x6f4ee0801234567829a1b2c3d4e5f607"},
			{Name: "sdc"},
		},
	}, t.TempDir())
	command, err := m.Prepare(Boot{})
	require.NoError(t, err)
	assert.Subset(t, append(differences, command.Differences...), []string{
		"memory is limited to 256 GiB",
		"there is no TPM",
		"sda, the recorded boot medium, is left out",
		"sdb starts empty, but the real disk contains data",
		`sdb has its model shortened to "PERC H755 Front "`,
		"sdb has its WWN shortened to 0x59a1b2c3d4e5f607",
		"sdc, which has no medium, is left out",
	})
}

func TestDisksLastAndStayInTheirFolder(t *testing.T) {
	m := &Machine{Dir: t.TempDir()}
	disk := inspect.Disk{Name: "../sda", Size: 512}
	path, err := m.Image(disk)
	require.NoError(t, err)
	assert.Equal(t, m.Dir, filepath.Dir(path))
	data := []byte(strings.Repeat("x", 512))
	require.NoError(t, os.WriteFile(path, data, 0o600))

	_, err = m.Image(disk)
	assert.NoError(t, err)
	disk.Size *= 2
	_, err = m.Image(disk)
	assert.ErrorContains(t, err, "another machine")
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, data, kept)
}

func TestPXEFilesNeedTheWholeURL(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, PXEScript), []byte("#!ipxe"), 0o600))
	missing := make(chan string, 1)
	url, stop, err := ServePXE(dir, func(path string) { missing <- path })
	require.NoError(t, err)
	defer func() { assert.NoError(t, stop()) }()
	get := func(url string) string {
		response, err := http.Get(strings.Replace(url, Host, "127.0.0.1", 1))
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return string(body)
	}
	assert.Equal(t, "#!ipxe", get(url))
	assert.Contains(t, get("http://"+strings.Split(url, "/")[2]+"/"+PXEScript), "404")
	assert.Contains(t, get(strings.Replace(url, PXEScript, "vmlinuz", 1)), "404")
	assert.Equal(t, filepath.Join(dir, "vmlinuz"), <-missing)
}
