package guest

import (
	"encoding/json"
	"io/fs"
	"os/exec"
	"path/filepath"
	"testing"

	ignition "github.com/coreos/ignition/v2/config/v3_5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vincent-petithory/dataurl"

	"example.com/piezo/inspect"
	"example.com/piezo/tests/lab"
)

// mixedFleet serves two kinds of machine.
var mixedFleet = map[string]string{
	"fleet.yaml": `version: 1
name: mixed
defaults:
  install:
    image: {file: /lab/small.raw, insecure: true}
    after: stay
`,
	"rules/database.yaml": `name: database
group: role
match: {system.product: "PowerEdge R7*"}
hostname: "db-{{ .system.serial | lower }}"
disks:
  os: {match: {transport: nvme}}
  data: {match: {rotational: true}}
templates: [templates/database.bu]
install:
  kargs: [transparent_hugepage=never]
  console: ["ttyS0,115200n8"]
`,
	"rules/edge.yaml": `name: edge
group: role
match: {system.vendor: Supermicro}
hostname: "edge-{{ .system.serial | lower }}"
disks:
  os: {match: {transport: sata, size: "< 500GB"}}
nics:
  uplink: {match: {speed: ">= 10G"}}
templates: [templates/edge.bu]
`,
	"templates/database.bu": `variant: fcos
version: 1.5.0
storage:
  files:
    - path: /etc/database-disk
      contents:
        inline: {{ .disks.data.serial }}
`,
	"templates/edge.bu": `variant: fcos
version: 1.5.0
storage:
  files:
    - path: /etc/uplink
      contents:
        inline: {{ .nics.uplink.mac }}
`,
}

func mixedFleetGuest(t *testing.T, facts inspect.Facts) *lab.Guest {
	g := lab.NewGuest(t, facts)
	for name, content := range mixedFleet {
		g.Write("fleet/"+name, content)
	}
	return g
}

func edgeServer(disks ...inspect.Disk) inspect.Facts {
	return inspect.Facts{
		System: inspect.System{Vendor: "Supermicro", Product: "SYS-E300", Serial: "S4711"},
		Disks:  disks,
		NICs:   []inspect.NIC{{Name: "slow", MAC: "3c:ec:ef:00:00:01", Speed: 1000}, {Name: "fast", MAC: "3c:ec:ef:00:00:02", Speed: 10000}},
	}
}

// installedFiles returns the files that the config on a disk's boot partition will write.
func installedFiles(t *testing.T, g *lab.Guest, disk string) map[string]string {
	raw, err := g.ReadFile(disk, "boot", "/ignition/config.ign")
	require.NoError(t, err)
	config, _, err := ignition.ParseCompatibleVersion([]byte(raw))
	require.NoError(t, err)
	files := map[string]string{}
	for _, file := range config.Storage.Files {
		content, err := dataurl.DecodeString(*file.Contents.Source)
		require.NoError(t, err)
		files[file.Path] = string(content.Data)
	}
	return files
}

func TestOneFleetInstallsDifferentMachines(t *testing.T) {
	t.Parallel()
	t.Run("NVMe beside data and a USB stick", func(t *testing.T) {
		g := mixedFleetGuest(t, inspect.Facts{
			System: inspect.System{Vendor: "Dell Inc.", Product: "PowerEdge R750", Serial: "7XK2P93"},
			Disks: []inspect.Disk{
				{Name: "nvme", Transport: "nvme", Size: 960e9, Serial: "NV01"},
				{Name: "sata", Transport: "sata", Size: 4e12, Serial: "SA01", Rotational: new(true)},
				{Name: "stick", Transport: "usb", Size: 16e9, Serial: "US01", Removable: true},
			},
		})
		data := filepath.Join(t.TempDir(), "data.img")
		require.NoError(t, exec.Command("mkfs.ext4", "-d", g.Share, data, "8M").Run())
		g.Fill("sata", data)
		g.Fill("stick", data)
		sata, stick := g.Hash("sata"), g.Hash("stick")

		g.Run(`try plan piezo plan --fleet fleet
try json piezo plan --fleet fleet -o json
try render piezo render --fleet fleet
try install piezo install --fleet fleet`)

		require.Zero(t, g.Result("install").Code, g.Result("install"))
		assert.Regexp(t, `edge .*Dell Inc.*Supermicro`, g.Result("plan").Stdout, "the plan says why a rule missed")
		var plan struct {
			Action      string
			InstallDisk inspect.Disk `json:"install_disk"`
			Disks       map[string][]inspect.Disk
		}
		require.NoError(t, json.Unmarshal([]byte(g.Result("json").Stdout), &plan))
		assert.Equal(t, "install", plan.Action)
		assert.Equal(t, "NV01", plan.InstallDisk.Serial)
		assert.Equal(t, inspect.Data, plan.Disks["data"][0].Content)

		config, err := g.ReadFile("nvme", "boot", "/ignition/config.ign")
		require.NoError(t, err)
		assert.JSONEq(t, g.Result("render").Stdout, config)
		files := installedFiles(t, g, "nvme")
		assert.Equal(t, "db-7xk2p93\n", files["/etc/hostname"])
		assert.Equal(t, "SA01", files["/etc/database-disk"])
		assert.NotContains(t, files, "/etc/uplink")
		entry, err := g.ReadFile("nvme", "boot", "/loader/entries/lab.conf")
		require.NoError(t, err)
		assert.Contains(t, entry, " transparent_hugepage=never")
		assert.Contains(t, entry, " console=ttyS0,115200n8")

		assert.Equal(t, sata, g.Hash("sata"), "the data disk changed")
		assert.Equal(t, stick, g.Hash("stick"), "the USB stick changed")
	})

	t.Run("SATA beside an empty NVMe disk", func(t *testing.T) {
		g := mixedFleetGuest(t, edgeServer(
			inspect.Disk{Name: "nvme", Transport: "nvme", Size: 960e9, Serial: "NV02"},
			inspect.Disk{Name: "ssd", Transport: "sata", Size: 240e9, Serial: "SA02", Rotational: new(false)},
		))
		nvme := g.Hash("nvme")
		g.Run("piezo install --fleet fleet")

		files := installedFiles(t, g, "ssd")
		assert.Equal(t, "edge-s4711\n", files["/etc/hostname"])
		assert.Equal(t, "3c:ec:ef:00:00:02", files["/etc/uplink"])
		assert.NotContains(t, files, "/etc/database-disk")
		assert.Equal(t, nvme, g.Hash("nvme"), "the NVMe disk changed")
		assert.NotEqual(t, nvme, g.Hash("ssd"), "the hash misses a whole install")
		_, err := g.ReadFile("nvme", "boot", "/ignition/config.ign")
		assert.ErrorIs(t, err, fs.ErrNotExist)
	})
}

func TestEqualDisksWithoutPickAreRefused(t *testing.T) {
	t.Parallel()
	g := mixedFleetGuest(t, edgeServer(
		inspect.Disk{Name: "left", Transport: "sata", Size: 240e9, Serial: "SA03"},
		inspect.Disk{Name: "right", Transport: "sata", Size: 240e9, Serial: "SA04"},
	))
	left, right := g.Hash("left"), g.Hash("right")
	g.Run("try install piezo install --fleet fleet")

	result := g.Result("install")
	assert.Equal(t, 4, result.Code, result)
	assert.Regexp(t, `(?s)rules/edge.yaml:6.*pick`, result.String())
	assert.Equal(t, left, g.Hash("left"))
	assert.Equal(t, right, g.Hash("right"))
}
