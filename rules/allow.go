package rules

import (
	"fmt"
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
)

// An included party may loosen a guard only where its include allows that. It
// could do so by a var or by moving a role as well as outright, so each machine
// is decided again without the party, and the outcomes are compared.

func notAllowed(l *layer, p permission, pos problem.Pos, what string) problem.Problem {
	return problem.New(problem.Invalid, pos, "%s, included from %s, %s; to let it, add `allow: [%s]` at %s",
		l, l.party.Source, what, p, l.party.barrier(p).pos)
}

// checkAllowed reports on loading what no machine could make right.
func (l *loader) checkAllowed() {
	layers := slices.Concat(l.defaults, l.rules)
	guard := func(p permission, what string, uses func(*layer) []problem.Pos) {
		if slices.ContainsFunc(layers, func(own *layer) bool { return own.party.barrier(p) == nil && uses(own) != nil }) {
			return
		}
		for _, other := range layers {
			for _, pos := range uses(other) {
				l.Problems = append(l.Problems, notAllowed(other, p, pos, what))
			}
		}
	}
	guard(mayErase, "loosens erase", func(one *layer) (uses []problem.Pos) {
		for _, role := range one.Disks {
			if e := role.Erase; e != nil && (e.template != nil || e.ok && e.val != EraseNever) {
				uses = append(uses, e.pos)
			}
		}
		return uses
	})
	guard(mayTakeOver, "loosens take_over", func(one *layer) (uses []problem.Pos) {
		for _, fleet := range one.Install.TakeOver {
			uses = append(uses, fleet.pos)
		}
		return uses
	})
	guard(mayReinstall, "raises generation", func(one *layer) []problem.Pos {
		if g := one.Install.Generation; g != nil && (g.template != nil || g.val > 1) {
			return []problem.Pos{g.pos}
		}
		return nil
	})
}

// without returns the scope that the layers with a permission give, and the last layer that lacks it.
func (s *scope) without(p permission) (*scope, *layer) {
	var layers []*layer
	var barred *layer
	for _, l := range s.layers {
		switch {
		case l.party.barrier(p) == nil:
			layers = append(layers, l)
		case p == mayErase: // to protect a disk loosens nothing
			layers = append(layers, &layer{RuleInfo: l.RuleInfo, settings: &settings{Protect: l.Protect}, party: l.party})
			fallthrough
		default:
			barred = l
		}
	}
	if barred == nil {
		return nil, nil
	}
	return newScope(s.machine, layers), barred
}

func (d *Decision) checkAllowed() {
	s := d.scope
	// blame prefers the layer that wrote the value to the last one that might have caused it.
	blame := func(p permission, wrote, last *layer, pos problem.Pos, format string, args ...any) {
		if wrote == nil || wrote.party.barrier(p) == nil {
			wrote, pos = last, last.Pos
		}
		s.problems = append(s.problems, notAllowed(wrote, p, pos, fmt.Sprintf(format, args...)))
	}
	if own, last := s.without(mayReinstall); own != nil && d.Settings.Generation > own.generation() {
		g := s.generationSetter()
		blame(mayReinstall, g.layer, last, g.value.pos, "raises generation")
	}
	if own, last := s.without(mayTakeOver); own != nil {
		allowed := own.takeOver()
		for _, l := range s.layers {
			for i := range l.Install.TakeOver {
				v := &l.Install.TakeOver[i]
				if fleet, ok := v.get(s); ok && !slices.Contains(allowed, string(fleet)) {
					blame(mayTakeOver, l, last, v.pos, "loosens take_over")
				}
			}
		}
	}
	if own, last := s.without(mayUnprotect); own != nil {
		own.offerDisks()
		for i, it := range own.disks.items {
			if it.barred != "" && s.disks.items[i].barred == "" {
				blame(mayUnprotect, nil, last, problem.Pos{}, "loosens protect: %s is no longer %s", it.name, it.barred)
			}
		}
	}
	own, last := s.without(mayErase)
	if own != nil {
		for _, glob := range own.savePartitions() {
			if !slices.Contains(d.Settings.SavePartitions, glob) {
				blame(mayErase, nil, last, problem.Pos{}, "loosens erase: save_partitions loses %s", quote(glob))
			}
		}
	}
	for name, role := range d.Disks {
		if own == nil || role.Erase == EraseNever {
			continue
		}
		own.need("disks")
		for _, disk := range role.Disks {
			if !own.erases(disk, role.Erase) {
				spec := s.diskSpecs[name]
				blame(mayErase, spec.layer, last, spec.value.pos, "loosens erase: it puts %s under erase: %s", diskName(disk), role.Erase)
			}
		}
	}
}

// erases reports whether the disk has a role with that erase or a looser one.
func (s *scope) erases(disk inspect.Disk, erase Erase) bool {
	for _, role := range s.diskRoles {
		if slices.ContainsFunc(role.Disks, func(other inspect.Disk) bool { return other.Name == disk.Name }) {
			return role.Erase == erase || role.Erase == EraseAny
		}
	}
	return false
}
