package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/guard"
	"example.com/piezo/rules/internal/match"
)

// Package inspect never lists these devices, but a facts file may.
var notADisk = regexp.MustCompile(`^(sr|scd|fd|loop|ram|zram|nbd|dm-|md)\d`)

// unusable says why nothing may ever be written to a disk.
func unusable(disk inspect.Disk) string {
	switch {
	case guard.On(guard.LiveMedium) && disk.Live:
		return "the live medium"
	case disk.Size == 0:
		return "size 0, an empty slot"
	case guard.On(guard.ReadOnly) && disk.ReadOnly:
		return "read-only"
	case notADisk.MatchString(disk.Name) && len(disk.Paths) == 0:
		return "an optical or virtual device"
	}
	return ""
}

// unbootable says why CoreOS cannot start from a disk that may still serve for data.
func unbootable(disk inspect.Disk, firmware inspect.Firmware) string {
	switch {
	case disk.Zoned == "host-managed":
		return "a host-managed zoned disk, which cannot be partitioned"
	// UEFI can boot a namespace in sector mode, which the kernel names pmem0s.
	case disk.Transport == "pmem" && (!strings.HasSuffix(disk.Name, "s") || firmware.Mode == "bios"):
		return "persistent memory, which firmware cannot boot from"
	case disk.SectorSize != 0 && disk.SectorSize != 512 && disk.SectorSize != 4096:
		return fmt.Sprintf("a disk with %d-byte sectors, and CoreOS has images only for 512 and 4096", disk.SectorSize)
	}
	return ""
}

// diskName returns the kernel name with the serial, by which a person can find the disk.
func diskName(disk inspect.Disk) string {
	if disk.Serial == "" || len(disk.Serial) > 40 {
		return disk.Name
	}
	return disk.Name + " (" + disk.Serial + ")"
}

// listDisks fills the pool of disks and excludes those that no role may take.
// It reports whether every protect entry could be resolved.
func (r *resolver) listDisks() bool {
	r.disks = devicePool{noun: "disk", key: "disks", systemRoles: []string{OS}}
	for i, subject := range r.subject.Devices("disks") {
		disk := r.facts.Disks[i]
		dev := &device{subject: subject, name: diskName(disk), measure: float64(disk.Size), excluded: unusable(disk), unfit: unbootable(disk, r.facts.Firmware)}
		if guard.On(guard.USBAndSAN) && slices.Contains(match.USBAndSAN, strings.ToLower(disk.Transport)) {
			dev.mustBeNamed = "a disk on " + disk.Transport + " needs a match that names its transport, serial, wwn or path"
		}
		r.disks.devices = append(r.disks.devices, dev)
	}
	all := true
	for _, l := range r.layers {
		all = r.applyProtect(l) && all
	}
	for _, dev := range r.disks.devices {
		if dev.excluded == "" {
			r.problems = append(r.problems, dev.almostProtected...)
		}
	}
	return all
}

func (r *resolver) resolveDisks() bool {
	all := r.listDisks()
	r.diskSpecs = mergeMap(r, "the disk role ", func(l *layer) map[string]*diskRoleSpec { return l.Disks })
	if _, ok := r.diskSpecs[OS]; !ok {
		spec := &diskRoleSpec{}
		spec.pos = r.layers[len(r.layers)-1].Pos // no layer defines the role, so its problems point to the last one
		r.diskSpecs[OS] = setter[*diskRoleSpec]{r.layers[0], spec}
	}
	r.diskRoles, r.erase = map[string]DiskRole{}, map[string]Erase{}
	others := slices.DeleteFunc(sortedKeys(r.diskSpecs), func(name string) bool { return name == OS })
	for _, name := range append([]string{OS}, others...) {
		spec := r.diskSpecs[name].value
		chosen, ok := r.assign(&r.disks, name, &spec.roleSpec, &spec.Match.deviceMatch)
		role := DiskRole{Erase: spec.Erase.getOr(r, EraseNever), LUKS: r.luks(spec.LUKS), Pos: spec.pos}
		r.erase[name] = role.Erase
		role.Disks = slices.Grow(role.Disks, len(chosen))
		for _, i := range chosen {
			role.Disks = append(role.Disks, r.facts.Disks[i])
		}
		if ok && name == OS && len(chosen) == 0 {
			r.unsafe(spec.pos, "the role os needs a disk and none matches; change its match, or check the hardware")
			ok = false
		}
		if ok {
			r.diskRoles[name] = role
		}
		all = all && ok
	}
	return all
}

func (r *resolver) luks(spec *luksSpec) *LUKS {
	if spec == nil {
		return nil
	}
	before := r.failures
	luks := &LUKS{TPM2: bool(spec.TPM2.getOr(r, false)), Discard: bool(spec.Discard.getOr(r, false)), Threshold: int(spec.Threshold.getOr(r, 0))}
	for _, t := range spec.Tang {
		luks.Tang = append(luks.Tang, Tang{string(t.URL.getOr(r, "")), string(t.Thumbprint.getOr(r, "")), string(t.Advertisement.getOr(r, ""))})
	}
	pins := len(luks.Tang)
	if luks.TPM2 {
		pins++
	}
	switch {
	case r.failures > before:
	case pins == 0:
		r.invalid(spec.pos, "luks has nothing to unlock the disk with; set tpm2: true or add a tang server")
	case luks.Threshold > pins:
		r.invalid(spec.Threshold.pos, "the threshold %d is higher than the number of ways to unlock the disk (%d); lower it", luks.Threshold, pins)
	}
	return luks
}
