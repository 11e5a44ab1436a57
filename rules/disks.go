package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/piezo/inspect"
)

// inspect lists no such devices, but a facts file may.
var notADisk = regexp.MustCompile(`^(sr|scd|fd|loop|ram|zram|nbd|dm-|md)\d`)

// guardedTransports may reach another machine's data, or a stick that someone left in.
var guardedTransports = []string{"usb", "fc", "fcoe", "iscsi", "nvme-of", "srp", "aoe"}

var transports = append([]string{"nvme", "sata", "sas", "scsi", "virtio", "xen", "mmc", "dasd", "pmem"}, guardedTransports...)

// unusable says why nothing may ever be written to a disk.
func unusable(disk inspect.Disk) string {
	switch {
	case disk.Live:
		return "the live medium"
	case disk.Size == 0:
		return "size 0, an empty slot"
	case disk.ReadOnly:
		return "read-only"
	case notADisk.MatchString(disk.Name) && len(disk.Paths) == 0:
		return "an optical or virtual device"
	}
	return ""
}

// diskName adds to the kernel's name what a person can find the disk by.
func diskName(disk inspect.Disk) string {
	if disk.Serial == "" || len(disk.Serial) > 40 {
		return disk.Name
	}
	return fmt.Sprintf("%s (%s)", disk.Name, disk.Serial)
}

// offerDisks bars the disks that no role may take. It is not ok where a protect cannot be worked out.
func (s *scope) offerDisks() bool {
	s.disks = assignment{noun: "disk", key: "disks"}
	for i, subject := range s.subject.read(machineFacts.facts["disks"]).items {
		disk := s.facts.Disks[i]
		it := &item{subject: subject, name: diskName(disk), measure: float64(disk.Size), barred: unusable(disk)}
		if slices.Contains(guardedTransports, strings.ToLower(disk.Transport)) {
			it.guarded = "a disk on " + disk.Transport + " needs a match that names its transport, serial, wwn or path"
		}
		s.disks.items = append(s.disks.items, it)
	}
	all := true
	for _, l := range s.layers {
		for i := range l.Protect {
			m, ok := l.Protect[i].get(s)
			all = all && ok
			for _, it := range s.disks.items {
				if ok && it.barred == "" && m.holds(it.subject) {
					it.barred = strings.TrimSuffix(fmt.Sprintf("protected at %s: %s", l.Protect[i].pos, m.explain(it.subject)), ": ")
				}
			}
		}
	}
	return all
}

func (s *scope) resolveDisks() bool {
	all := s.offerDisks()
	s.diskSpecs = byKey(s, "the disk role ", func(l *layer) map[string]*diskRoleSpec { return l.Disks })
	if _, ok := s.diskSpecs[OS]; !ok {
		spec := &diskRoleSpec{}
		spec.pos = s.defaultPos()
		s.diskSpecs[OS] = setter[*diskRoleSpec]{s.layers[0], spec}
	}
	s.diskRoles = map[string]DiskRole{}
	others := slices.DeleteFunc(sortedKeys(s.diskSpecs), func(name string) bool { return name == OS })
	for _, name := range append([]string{OS}, others...) {
		spec := s.diskSpecs[name].value
		chosen, ok := s.assign(&s.disks, name, &spec.roleSpec, &spec.Match.roleMatch)
		role := DiskRole{Erase: spec.Erase.getOr(s, EraseNever), LUKS: s.luks(spec.LUKS), Pos: spec.pos}
		for _, i := range chosen {
			role.Disks = append(role.Disks, s.facts.Disks[i])
		}
		if ok && name == OS && len(chosen) == 0 {
			s.unsafe(spec.pos, "the role os needs a disk and none matches; change its match, or check the hardware")
			ok = false
		}
		if ok {
			s.diskRoles[name] = role
		}
		all = all && ok
	}
	return all
}

func (s *scope) luks(spec *luksSpec) *LUKS {
	if spec == nil {
		return nil
	}
	before := s.misses
	luks := &LUKS{TPM2: bool(spec.TPM2.getOr(s, false)), Discard: bool(spec.Discard.getOr(s, false)), Threshold: int(spec.Threshold.getOr(s, 0))}
	for _, t := range spec.Tang {
		luks.Tang = append(luks.Tang, Tang{string(t.URL.getOr(s, "")), string(t.Thumbprint.getOr(s, "")), string(t.Advertisement.getOr(s, ""))})
	}
	pins := len(luks.Tang)
	if luks.TPM2 {
		pins++
	}
	switch {
	case s.misses > before:
	case pins == 0:
		s.invalid(spec.pos, "luks has nothing to unlock the disk with; set tpm2: true or add a tang server")
	case luks.Threshold > pins:
		s.invalid(spec.Threshold.pos, "the threshold %d is more than the %d that can answer; lower it", luks.Threshold, pins)
	}
	return luks
}
