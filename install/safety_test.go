package install

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/installtest"
	"example.com/piezo/rules"
)

// The oracle below knows a plan only by what it hands on: the installer's
// arguments, the config's JSON, and the disks that piezo clears or frees.

// A write is a write that may land on a disk: on one partition, or on all (0),
// or on the table alone (-1).
type write struct {
	disk      *generatedDisk
	partition int
	by        string
}

// matches returns all that a device name could mean once target has the image.
func (w *scenario) matches(device string, target *generatedDisk) (matches []write) {
	for _, d := range w.disks {
		swaps := strings.HasPrefix(device, "/dev/"+d.Name[:2]) // sd or nv
		kernelPart := strings.HasPrefix(device, "/dev/sd") && len(device) > 8 || strings.HasPrefix(device, "/dev/nvme") && len(device) > 12
		if slices.Contains(d.Links, device) || swaps && !kernelPart || slices.Contains(d.volumeNames(inspect.Partition{Volume: d.Volume}), device) {
			matches = append(matches, write{d, 0, device})
		}
		for _, p := range d.Partitions {
			gone := d == target && (!w.save || p.Label != "data1")
			if !gone && (slices.Contains(d.volumeNames(p), device) || swaps && kernelPart && strings.HasSuffix(device, fmt.Sprint(p.Number))) {
				matches = append(matches, write{d, p.Number, device})
			}
		}
	}
	return matches
}

func (b write) fsType() string {
	if b.partition > 0 {
		return b.disk.Partitions[b.partition-1].FSType
	}
	return b.disk.FSType
}

// configWrites reads a config as Ignition would.
func (w *scenario) configWrites(t *testing.T, config []byte, target *generatedDisk) (writes []write) {
	type entry struct {
		Device, Format, Name                  string
		Devices, Options                      []string
		WipeTable, WipeFilesystem, WipeVolume bool
		Partitions                            []struct{ Number int }
	}
	var c struct {
		Storage struct{ Disks, Raid, Luks, Filesystems []entry }
	}
	installtest.Check(t, json.Unmarshal(config, &c))
	add := func(device string, isWrite func(*write) bool) {
		for _, b := range w.matches(device, target) {
			if isWrite(&b) {
				writes = append(writes, b)
			}
		}
	}
	for _, e := range c.Storage.Disks {
		add(e.Device, func(b *write) bool {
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
			add(member, func(*write) bool { return true })
		}
	}
	for _, e := range c.Storage.Luks {
		inner := slices.ContainsFunc(slices.Concat(c.Storage.Filesystems, c.Storage.Luks), func(above entry) bool {
			return above.Device == "/dev/mapper/"+e.Name && (above.WipeFilesystem || above.WipeVolume)
		})
		add(e.Device, func(b *write) bool { return e.WipeVolume || inner || b.fsType() == "" })
	}
	for _, e := range c.Storage.Filesystems {
		add(e.Device, func(b *write) bool { return e.WipeFilesystem || b.fsType() == "" })
		for _, device := range e.Options {
			add(device, func(*write) bool { return true })
		}
	}
	return writes
}

// forbids says why a disk in that role may not be written to, or is empty.
func (w *scenario) forbids(d *generatedDisk, roleName string) string {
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

// findViolation returns what is wrong with a plan to install.
func (w *scenario) findViolation(t *testing.T, p *Plan) string {
	byName := func(name string) *generatedDisk {
		return w.disks[slices.IndexFunc(w.disks, func(d *generatedDisk) bool { return d.Name == name })]
	}
	device := p.InstallerArgs[len(p.InstallerArgs)-1]
	matches := w.matches(device, nil)
	if len(matches) != 1 || !strings.HasPrefix(device, "/dev/disk/") {
		return device + " does not name one disk for good"
	}
	target := matches[0].disk
	writes := append(w.configWrites(t, p.Config.Ignition, target), write{target, -1, "the installer"})
	if !slices.Contains(p.InstallerArgs, "--save-partlabel") {
		writes = append(writes, write{target, 0, "the installer"})
	}
	cleared := diskNames(slices.Concat(p.diskPlan.clearBefore, p.diskPlan.clearAfter))
	for _, name := range cleared {
		writes = append(writes, write{byName(name), 0, "piezo"})
	}
	roles := map[*generatedDisk]string{}
	for role, disks := range p.Disks {
		for _, d := range disks {
			if roles[byName(d.Name)] != "" {
				return d.Name + " has two roles"
			}
			roles[byName(d.Name)] = role
		}
	}
	for _, b := range writes {
		if why := w.forbids(b.disk, roles[b.disk]); why != "" {
			return fmt.Sprintf("%s writes to %s, but %s", b.by, b.disk.Name, why)
		}
		if w.save && len(b.disk.Partitions) == 5 && (b.partition == 0 || b.partition == 5) {
			return fmt.Sprintf("%s destroys the saved partition of %s", b.by, b.disk.Name)
		}
	}
	// A disk that is mounted or held has one partition, which the configs resize or delete by number.
	lost := func(d *generatedDisk) bool {
		return d == target || slices.ContainsFunc(writes, func(b write) bool {
			return b.disk == d && (b.partition == 0 || b.partition == 1 || strings.Contains(w.storage, "number: 1"))
		})
	}
	groupLost := slices.ContainsFunc(w.disks, func(d *generatedDisk) bool { return d.inGroup() && lost(d) })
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
			case d.inGroup() && (groupLost || len(p.diskPlan.stopHolders) > 0) && !lost(d):
				return "the holder of " + part.Name + " is stopped, or loses a disk"
			}
		}
	}
	return ""
}

func TestNoPlanWritesWhereItMayNot(t *testing.T) {
	scenarios := uint64(10_000)
	if testing.Short() {
		scenarios = 1_000
	}
	dir, retireDir, actions := t.TempDir(), t.TempDir(), map[rules.Action]uint64{}
	for seed := range scenarios {
		w := newScenario(seed)
		files := w.files()
		installtest.WriteFiles(t, dir, files)
		p := planIn(t, dir, w.facts())
		actions[p.Action]++
		fault := ""
		if p.Problems.ExitCode() == 2 && !strings.Contains(p.Problems.Error(), "t.bu") {
			fault = "the generated fleet is invalid"
		} else if p.Action == rules.Install {
			fault = w.findViolation(t, p)
		}
		// The retirements take turns with the installs, so that a missing guard is found early.
		if fault == "" && seed%2 == 0 {
			r := w.newRetirement()
			files = r.files()
			installtest.WriteFiles(t, retireDir, files)
			p = planIn(t, retireDir, r.facts())
			if fault = r.findViolation(p); len(p.Writes) > 0 {
				actions[p.Action]++
			}
		}
		if fault != "" {
			disks, _ := json.Marshal(w.disks)
			t.Fatalf("seed %d: %s\n%s\n%s\n%s\n%v", seed, fault, files["rules/all.yaml"], files["t.bu"], disks, p.Problems)
		}
	}
	t.Log(actions)
	if actions[rules.Install] < scenarios/15 || actions[rules.Retire] < scenarios/15 {
		t.Errorf("too few plans write anything, which proves little: %v", actions)
	}
}
