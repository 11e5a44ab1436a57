package render

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"

	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/render/internal/butane"
	"example.com/piezo/render/internal/repo"
	"example.com/piezo/render/internal/yamlpath"
	"example.com/piezo/rules"
)

// bootTemplate is the Butane config for the os role's mirror and encryption.
// Both go in one boot_device: two that are merged pass validation but do not boot.
type bootTemplate struct {
	Variant    string `json:"variant"`
	Version    string `json:"version"`
	BootDevice struct {
		Layout string `json:"layout,omitempty"`
		Mirror struct {
			Devices []string `json:"devices"`
		} `json:"mirror,omitzero"`
		LUKS struct {
			TPM2      bool   `json:"tpm2,omitempty"`
			Tang      []tang `json:"tang,omitempty"`
			Threshold int    `json:"threshold,omitempty"`
			Discard   bool   `json:"discard,omitempty"`
		} `json:"luks,omitzero"`
	} `json:"boot_device"`
}

type tang struct {
	URL           string `json:"url"`
	Thumbprint    string `json:"thumbprint,omitempty"`
	Advertisement string `json:"advertisement,omitempty"`
}

var butaneForSpec = map[string]string{"3.2.0": "1.3.0", "3.3.0": "1.4.0", "3.4.0": "1.5.0", "3.5.0": "1.6.0", "3.6.0": "1.6.0"}

// bootDevice returns nil if the os role is one plain disk.
func (j *job) bootDevice(d *rules.Decision, fragments []*fragment, spec string) *fragment {
	role := d.Disks[rules.OS]
	arch := cmp.Or(d.Facts.CPU.Arch, "x86_64")
	fromRole := len(role.Disks) > 1 || role.LUKS != nil
	j.checkBootDevices(fragments, role, fromRole, arch)
	if !fromRole {
		return nil
	}
	source, ok := j.bootTemplate(role, arch, spec)
	if !ok {
		return nil
	}
	text, _ := json.Marshal(source) // it is all strings, numbers and booleans
	doc := j.document(nil, string(text))
	result := butane.Result{Problems: doc.Problems}
	if len(doc.Problems) == 0 {
		result = j.translator.Translate(doc, butane.Values{}, repo.Folder{})
	}
	for _, p := range result.Problems {
		j.fail(role.Pos, "the os role's mirror or luks is not valid: %s", p.Message)
	}
	f := &fragment{config: result.Config, kind: generatedKind, fixedPos: role.Pos}
	f.config.Storage.Disks = slices.Clone(f.config.Storage.Disks)
	for i := range f.config.Storage.Disks {
		f.config.Storage.Disks[i].Device = role.Disks[i].Path
	}
	return f
}

func (j *job) bootTemplate(role rules.DiskRole, arch, spec string) (t bootTemplate, ok bool) {
	t.Variant, t.Version = "fcos", butaneForSpec[spec]
	b := &t.BootDevice
	if len(role.Disks) > 1 {
		if b.Layout = arch; arch != "x86_64" && arch != "aarch64" && arch != "ppc64le" {
			j.fail(role.Pos, "CoreOS cannot mirror the boot disk on %s; set count: 1 in the os role", arch)
			return t, false
		}
		// The real paths are put in after Butane, so that machines share its result.
		for i, disk := range role.Disks {
			if disk.Path == "" {
				j.fail(role.Pos, "the disk %s has no stable path, so a mirror could take the wrong disk at first boot; choose other disks", disk.Name)
				return t, false
			}
			b.Mirror.Devices = append(b.Mirror.Devices, "/dev/disk/by-id/mirror-"+strconv.Itoa(i))
		}
	}
	luks := role.LUKS
	if luks == nil {
		return t, true
	}
	b.LUKS.TPM2, b.LUKS.Threshold, b.LUKS.Discard = luks.TPM2, luks.Threshold, luks.Discard
	for _, server := range luks.Tang {
		b.LUKS.Tang = append(b.LUKS.Tang, tang(server))
	}
	switch {
	case !luks.TPM2 && len(luks.Tang) == 0:
		j.fail(role.Pos, "luks has no way to unlock the disk; add tpm2 or tang")
	case arch == "s390x" && slices.ContainsFunc(role.Disks, func(d inspect.Disk) bool { return d.Transport != "virtio" }):
		j.fail(role.Pos, "on s390x, luks works only on a virtio disk; write a boot_device with its layout in a template")
	case spec < "3.4.0" && (luks.Discard || slices.ContainsFunc(luks.Tang, func(t rules.Tang) bool { return t.Advertisement != "" })):
		j.fail(role.Pos, "discard and advertisement need Ignition spec 3.4.0, and this machine's inputs declare %s; add a template of fcos 1.5.0 or later", spec)
	default:
		return t, true
	}
	return t, false
}

// checkBootDevices allows only one boot_device among all inputs.
func (j *job) checkBootDevices(fragments []*fragment, role rules.DiskRole, fromRole bool, arch string) {
	var first *fragment
	for _, f := range fragments {
		n := yamldoc.Get(f.root, "boot_device")
		if len(f.bootDeviceSettings()) == 0 {
			if fromRole {
				j.checkBootVolumes(f, role)
			}
			continue
		}
		switch {
		case fromRole:
			j.fail(f.pos(n), "this boot_device cannot be combined with the mirror or luks of the os role at %s; keep one of the two", role.Pos)
		case first != nil && !reflect.DeepEqual(first.bootDeviceSettings(), f.bootDeviceSettings()):
			j.fail(f.pos(n), "there is another boot_device at %s, and a machine with two does not boot; keep only one, or use count and luks in the os role",
				first.pos(yamldoc.Get(first.root, "boot_device")))
		case yamldoc.Get(n, "mirror") != nil && yamldoc.Get(n, "layout") == nil && arch != "x86_64":
			j.fail(f.pos(n), "this mirror uses the partition layout for x86_64, but the machine is %s; add layout: {{ .cpu.arch }}", arch)
		}
		first = cmp.Or(first, f)
	}
}

// checkBootVolumes finds a boot_device that is already translated, as in a base or a MachineConfig.
func (j *job) checkBootVolumes(f *fragment, role rules.DiskRole) {
	for e := range f.entries() {
		if e.kind == "LUKS volume" && e.name == "root" || e.kind == "RAID array" && (e.name == "md-root" || e.name == "md-boot") {
			j.fail(f.find(e.name), "the %s %s cannot be combined with the mirror or luks of the os role at %s; keep one of the two", e.kind, e.name, role.Pos)
		}
	}
}

// bootDeviceSettings lists the settings of a template's boot_device.
func (f *fragment) bootDeviceSettings() (settings []string) {
	for at, n := range yamlpath.Scalars(yamldoc.Get(f.root, "boot_device")) {
		if !at.IsKey && n.Tag != "!!null" {
			settings = append(settings, at.Path+"="+f.text(n))
		}
	}
	slices.Sort(settings)
	return settings
}

// withBootDevice lets templates refine the boot device as they could in a single
// Butane config, for example to size the root partitions.
func withBootDevice(boot, s types.Storage) types.Storage {
	refined := slices.ContainsFunc(s.Disks, func(d types.Disk) bool { return hasKey(boot.Disks, d.Key()) }) ||
		slices.ContainsFunc(s.Filesystems, func(f types.Filesystem) bool { return hasKey(boot.Filesystems, f.Key()) })
	if refined {
		return v3_5.Merge(types.Config{Storage: boot}, types.Config{Storage: s}).Storage
	}
	s.Disks, s.Raid = slices.Concat(boot.Disks, s.Disks), slices.Concat(boot.Raid, s.Raid)
	s.Luks, s.Filesystems = slices.Concat(boot.Luks, s.Luks), slices.Concat(boot.Filesystems, s.Filesystems)
	return s
}
