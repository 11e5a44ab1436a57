package rules

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/guard"
	"example.com/piezo/rules/internal/match"
)

// A Retirement says how a machine is taken out of service: its disks are erased, and it is powered off.
type Retirement struct {
	Scope  RetireScope `json:"disks"`
	Method EraseMethod `json:"method"`
	// Erase has the disks to erase, in physical order.
	Erase []inspect.Disk `json:"erase"`
	Pos   Pos            `json:"-"` // of the rule's key retire

	terms []string // the protect entries, and the rule's matches: they decide which disks it can reach
}

// SameTerms reports whether two retirements would erase the same disks in the same way,
// whatever disks the machine turns out to have.
func (r *Retirement) SameTerms(other *Retirement) bool {
	return r.Scope == other.Scope && r.Method == other.Method && slices.Equal(r.terms, other.terms)
}

// A RetireScope says which disks a retirement erases.
type RetireScope string

// The scopes.
const (
	StampedDisks RetireScope = "stamped" // those that the machine's stamp lists
	AllDisks     RetireScope = "all"     // those that a role could take without naming them
)

// An EraseMethod says how much of a disk a retirement overwrites.
type EraseMethod string

// The methods.
const (
	Signatures EraseMethod = "signatures" // partition tables, and the ends of each volume
	Full       EraseMethod = "full"       // every byte
)

// decideRetirement replaces [evaluation.resolve] for a machine that a retire rule matches.
func (e *evaluation) decideRetirement() {
	r := e.resolver
	// These two only identify the machine and connect it, so a problem with them changes nothing.
	scratch := newResolver(r.machine, r.layers)
	scratch.resolve("hostname")
	e.Hostname = scratch.hostname
	e.resolveNetwork(scratch)
	if e.Installed != nil {
		e.Hostname = cmp.Or(e.Installed.Stamp.Hostname, e.Hostname)
	}

	set := mergeValue(r, "retire", (*layer).retire)
	retirement := e.Retirement
	retirement.Scope, retirement.Method, retirement.Pos = set.value.Disks.or(StampedDisks), set.value.Method.or(Signatures), set.value.pos
	for _, rule := range r.layers {
		if rule.retire() == nil {
			continue
		}
		if guard.On(guard.RetireOwnCell) && !e.Fleet.names(rule, r.facts, r.row) && (!r.facts.Assumed() || !e.Fleet.mayName(rule, r.facts, r.row)) {
			r.invalid(rule.retire().pos, "%s matches this machine without naming it: the value comes from the defaults, or other machines have the same id; "+
				"fill in the machine's own cell, or match an id that only it has", rule)
		}
		e.checkRequirement(rule)
	}
	switch {
	case !guard.On(guard.RetireAllNeedsID) || retirement.Scope != AllDisks:
	case !r.row.HasSerialOrUUIDOf(r.facts):
		r.unsafe(retirement.Pos, "disks: all needs a row in machines.csv with this machine's own serial or UUID, because a network card can move to another machine")
	case e.Fleet.names(set.layer, r.facts, r.row) && !e.Fleet.names(set.layer, r.row.WithoutOtherPorts(r.facts), r.row):
		r.unsafe(retirement.Pos, "disks: all needs the MAC address that %s matches to be in this machine's row, because a network card can move to another machine", set.layer)
	}
	if !r.listDisks() {
		r.unsafe(retirement.Pos, "a protect entry cannot be resolved for this machine, so no disk is known to be safe to erase")
	}
	if guard.On(guard.RetireProtectOfAnyRule) {
		e.Fleet.checkEarlierProtects(r)
		retirement.terms = e.Fleet.applyEveryProtect(r)
	}
	for _, role := range set.layer.Disks {
		retirement.terms = append(retirement.terms, "role "+scratch.nodeText(role.Match.node, role.Match.templates))
	}
	for _, id := range set.layer.spec.Match.IDs {
		retirement.terms = append(retirement.terms, "names "+id.Text)
	}
	retirement.terms = slices.Compact(slices.Sorted(slices.Values(retirement.terms)))
	e.chooseDisksToErase(set.layer)
}

const foreignInstall = "it belongs to the install of another fleet or machine, or its stamp cannot be read"

func (e *evaluation) chooseDisksToErase(rule *layer) {
	r, retirement := e.resolver, e.Retirement
	e.writeRefusals = map[string]error{}
	for i, dev := range r.disks.devices {
		disk := r.facts.Disks[i]
		own := e.Fleet.hasOwnStamp(r.machine, disk) || e.Installed != nil && listsDisk(e.Installed.Stamp, "", disk, r.facts)
		var spared string
		switch {
		case guard.On(guard.RetireStampedOnly) && retirement.Scope == StampedDisks && !own:
			spared = "this machine's stamp does not list it"
		case dev.excluded != "":
			spared = dev.excluded
		case guard.On(guard.RetireForeignInstall) && e.isForeign(disk):
			spared = foreignInstall
		case dev.mustBeNamed != "" && guard.On(guard.RetireUSBAndSAN) && !r.namesDiskID(rule, dev.subject):
			spared = "a disk on " + disk.Transport + " is erased only if the retire rule names its serial or wwn"
		case dev.almostProtected != nil:
			r.problems = append(r.problems, dev.almostProtected...)
			spared = "a protect entry almost matches it"
		case dev.maybeProtected != "":
			spared = dev.maybeProtected
		case disk.Unprobed:
			spared = "it cannot be read"
			r.unsafe(retirement.Pos, "%s cannot be read, so it could hold anything; check the disk, or list it under protect to retire the machine without it", dev.name)
		default:
			retirement.Erase, e.writeRefusals[disk.Name] = append(retirement.Erase, disk), nil
			continue
		}
		dev.excluded, e.writeRefusals[disk.Name] = spared, fmt.Errorf("%s is not erased: %s", dev.name, spared)
		if own {
			r.warn(retirement.Pos, "%s belongs to this machine's install, but is NOT erased: %s", dev.name, spared)
		} else if !disk.Live && e.isForeign(disk) {
			r.warn(retirement.Pos, "%s is NOT erased: %s; after a board swap put the old serial in the `was` column of machines.csv, and otherwise wipe the disk manually", dev.name, foreignInstall)
		} else if disk.Unprobed && retirement.Scope == StampedDisks {
			r.warn(retirement.Pos, "%s cannot be read, so it could hold this machine's install, and it is NOT erased", dev.name)
		}
	}
	e.warnOfUnknownDisks()
}

func (e *evaluation) warnOfUnknownDisks() {
	r, retirement := e.resolver, e.Retirement
	if e.Installed == nil {
		if retirement.Scope == StampedDisks && (r.facts.Assumed() || !slices.ContainsFunc(r.facts.Disks, func(d inspect.Disk) bool { return d.Stamp != nil })) {
			r.warn(retirement.Pos, "these facts show no stamp, so no disk is erased; if the machine was installed after they were recorded, the disks of its roles will be erased")
		}
		return
	}
	for _, role := range sortedKeys(e.Installed.Stamp.Disks) {
		for _, listed := range e.Installed.Stamp.Disks[role] {
			if !slices.ContainsFunc(r.facts.Disks, func(d inspect.Disk) bool { return isStampedDisk(listed, d, r.facts) }) {
				r.warn(retirement.Pos, "the stamp lists %s (role %s), which is no longer in the machine and is NOT erased", cmp.Or(listed.Serial, listed.WWN, listed.Path), role)
			}
		}
	}
}

// isForeign reports whether a stamp that is not this machine's own is on the disk, or lists it.
func (e *evaluation) isForeign(disk inspect.Disk) bool {
	return slices.ContainsFunc(e.Facts.Disks, func(other inspect.Disk) bool {
		return other.Stamp != nil && !e.Fleet.hasOwnStamp(e.resolver.machine, other) && (other.Name == disk.Name || listsDisk(other.Stamp, "", disk, e.Facts))
	})
}

// namesDiskID reports whether the rule's match, or the match of one of its disk roles, has the disk's serial or WWN.
func (r *resolver) namesDiskID(rule *layer, disk *match.Subject) bool {
	// An included repository must not add a disk by setting a var.
	permitted, _ := r.withoutUnpermitted(mayRetire)
	scratch := newResolver(r.machine, cmp.Or(permitted, r).layers)
	for _, role := range rule.Disks {
		if m, ok := role.Match.get(scratch); ok && m.Holds(disk) && m.NamesDiskID(disk) {
			return true
		}
	}
	return rule.spec.Match.NamesDiskID(disk)
}
