package install

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/rules"
)

// The oracle below knows a plan only by what it hands on: the installer's
// arguments, the config's JSON, and the disks that piezo clears or frees.

// A blow is a write that may land on a disk: on one partition, or on all (0),
// or on the table alone (-1).
type blow struct {
	disk      *truth
	partition int
	by        string
}

// hits returns all that a device name could mean once target has the image.
func (w *world) hits(device string, target *truth) (hits []blow) {
	for _, d := range w.disks {
		swaps := strings.HasPrefix(device, "/dev/"+d.Name[:2]) // sd or nv
		kernelPart := strings.HasPrefix(device, "/dev/sd") && len(device) > 8 || strings.HasPrefix(device, "/dev/nvme") && len(device) > 12
		if slices.Contains(d.Links, device) || swaps && !kernelPart || slices.Contains(d.volumeNames(inspect.Partition{Volume: d.Volume}), device) {
			hits = append(hits, blow{d, 0, device})
		}
		for _, p := range d.Partitions {
			gone := d == target && (!w.save || p.Label != "data1")
			if !gone && (slices.Contains(d.volumeNames(p), device) || swaps && kernelPart && strings.HasSuffix(device, fmt.Sprint(p.Number))) {
				hits = append(hits, blow{d, p.Number, device})
			}
		}
	}
	return hits
}

func (b blow) fsType() string {
	if b.partition > 0 {
		return b.disk.Partitions[b.partition-1].FSType
	}
	return b.disk.FSType
}

// configBlows reads a config as Ignition would.
func (w *world) configBlows(t *testing.T, config []byte, target *truth) (blows []blow) {
	type entry struct {
		Device, Format, Name                  string
		Devices, Options                      []string
		WipeTable, WipeFilesystem, WipeVolume bool
		Partitions                            []struct{ Number int }
	}
	var c struct {
		Storage struct{ Disks, Raid, Luks, Filesystems []entry }
	}
	check(t, json.Unmarshal(config, &c))
	add := func(device string, writes func(*blow) bool) {
		for _, b := range w.hits(device, target) {
			if writes(&b) {
				blows = append(blows, b)
			}
		}
	}
	for _, e := range c.Storage.Disks {
		add(e.Device, func(b *blow) bool {
			if e.WipeTable || b.partition > 0 {
				return true
			}
			b.partition = -1
			deletesNothing := strings.Contains(w.storage, "should_exist") && len(b.disk.Partitions) == 0
			return !deletesNothing
		})
	}
	for _, e := range c.Storage.Raid {
		for _, member := range e.Devices {
			add(member, func(*blow) bool { return true })
		}
	}
	for _, e := range c.Storage.Luks {
		inner := slices.ContainsFunc(slices.Concat(c.Storage.Filesystems, c.Storage.Luks), func(above entry) bool {
			return above.Device == "/dev/mapper/"+e.Name && (above.WipeFilesystem || above.WipeVolume)
		})
		add(e.Device, func(b *blow) bool { return e.WipeVolume || inner || b.fsType() == "" })
	}
	for _, e := range c.Storage.Filesystems {
		add(e.Device, func(b *blow) bool { return e.WipeFilesystem || b.fsType() == "" })
		for _, device := range e.Options {
			add(device, func(*blow) bool { return true })
		}
	}
	return blows
}

// forbids says why a disk in that role may not be written to, or is empty.
func (w *world) forbids(d *truth, roleName string) string {
	role, hasRole := w.roles[roleName]
	holds := d.holds
	if len(d.Partitions) == 5 && !w.save {
		holds = "data"
	}
	switch {
	case d.Live:
		return "it is the live medium"
	case d.ReadOnly:
		return "it is read-only"
	case w.protect && strings.HasPrefix(d.Model, "PERC"):
		return "it is protected"
	case !role.asks && slices.Contains([]string{"usb", "fc", "iscsi"}, d.Transport):
		return "nobody asked for a USB or SAN disk"
	case d.owner == "machine", d.owner == "rival" && !w.takeOver:
		return "another's stamp is on it"
	case holds == "nothing", hasRole && d.owner == "us", role.erase == "any":
	case role.erase == "coreos" && holds == "coreos":
	case role.erase == "own" && d.listedAs == roleName:
	default:
		return "it holds " + holds + " beyond its erase"
	}
	return ""
}

// judge returns what is wrong with a plan to install.
func (w *world) judge(t *testing.T, p *Plan) string {
	byName := func(name string) *truth {
		return w.disks[slices.IndexFunc(w.disks, func(d *truth) bool { return d.Name == name })]
	}
	device := p.InstallerArgs[len(p.InstallerArgs)-1]
	hits := w.hits(device, nil)
	if len(hits) != 1 || !strings.HasPrefix(device, "/dev/disk/") {
		return device + " does not name one disk for good"
	}
	target := hits[0].disk
	blows := append(w.configBlows(t, p.Config.Ignition, target), blow{target, -1, "the installer"})
	if !slices.Contains(p.InstallerArgs, "--save-partlabel") {
		blows = append(blows, blow{target, 0, "the installer"})
	}
	cleared := diskNames(slices.Concat(p.work.clearBefore, p.work.clearAfter))
	for _, name := range cleared {
		blows = append(blows, blow{byName(name), 0, "piezo"})
	}
	roles := map[*truth]string{}
	for role, disks := range p.Disks {
		for _, d := range disks {
			if roles[byName(d.Name)] != "" {
				return d.Name + " has two roles"
			}
			roles[byName(d.Name)] = role
		}
	}
	for _, b := range blows {
		if why := w.forbids(b.disk, roles[b.disk]); why != "" {
			return fmt.Sprintf("%s writes to %s, but %s", b.by, b.disk.Name, why)
		}
		if w.save && len(b.disk.Partitions) == 5 && (b.partition == 0 || b.partition == 5) {
			return fmt.Sprintf("%s destroys the saved partition of %s", b.by, b.disk.Name)
		}
	}
	// A disk that is mounted or held has one partition, which the configs resize or delete by number.
	lost := func(d *truth) bool {
		return d == target || slices.ContainsFunc(blows, func(b blow) bool {
			return b.disk == d && (b.partition == 0 || b.partition == 1 || strings.Contains(w.storage, "number: 1"))
		})
	}
	groupLost := slices.ContainsFunc(w.disks, func(d *truth) bool { return d.inGroup() && lost(d) })
	for _, d := range w.disks {
		if d.owner == "us" && !w.again {
			return "an installed machine is installed again"
		}
		for _, part := range d.Partitions {
			switch {
			case part.FSLabel == "boot" && d != target && !slices.Contains(cleared, d.Name):
				return part.Name + " stays as a second boot filesystem"
			case len(part.Mounts) > 0 && lost(d):
				return part.Name + " is mounted"
			case d.inGroup() && (groupLost || len(p.work.release) > 0) && !lost(d):
				return "the holder of " + part.Name + " is stopped, or loses a disk"
			}
		}
	}
	return ""
}

func TestNoPlanWritesWhereItMayNot(t *testing.T) {
	worlds := uint64(10_000)
	if testing.Short() {
		worlds = 1_000
	}
	dir, actions := t.TempDir(), map[rules.Action]uint64{}
	for seed := range worlds {
		w := newWorld(seed)
		files := w.files()
		writeFiles(t, dir, files)
		p := planIn(t, dir, w.facts())
		actions[p.Action]++
		fault := ""
		if p.Problems.ExitCode() == 2 && !strings.Contains(p.Problems.Error(), "t.bu") {
			fault = "the generated fleet is invalid"
		} else if p.Action == rules.Install {
			fault = w.judge(t, p)
		}
		if fault != "" {
			disks, _ := json.Marshal(w.disks)
			t.Fatalf("seed %d: %s\n%s\n%s\n%s\n%v", seed, fault, files["rules/all.yaml"], files["t.bu"], disks, p.Problems)
		}
	}
	t.Log(actions)
	if actions[rules.Install] < worlds/10 {
		t.Errorf("only %d plans install, which proves little", actions[rules.Install])
	}
}
