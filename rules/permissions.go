package rules

import (
	"fmt"
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules/internal/scalar"
)

// An included repository may loosen a guard only if its include entry allows it.
// It could also do so indirectly, through a var or by moving a role. So each
// machine is resolved again without the repository, and the results are compared.

func notAllowed(l *layer, p permission, pos problem.Pos, what string) problem.Problem {
	return problem.New(problem.Invalid, pos, "%s, included from %s, %s; to permit this, add `allow: [%s]` at %s",
		l, l.repository.Source, what, p, l.repository.deniedBy(p).pos)
}

// checkPermissions reports the violations that do not depend on the machine.
func (l *loader) checkPermissions() {
	layers := slices.Concat(l.defaults, l.rules)
	check := func(p permission, what string, uses func(*layer) []problem.Pos) {
		if slices.ContainsFunc(layers, func(permitted *layer) bool { return permitted.repository.deniedBy(p) == nil && uses(permitted) != nil }) {
			return
		}
		for _, other := range layers {
			for _, pos := range uses(other) {
				l.Problems = append(l.Problems, notAllowed(other, p, pos, what))
			}
		}
	}
	check(mayErase, "loosens erase", func(one *layer) (uses []problem.Pos) {
		for _, role := range one.Disks {
			if e := role.Erase; e != nil && (e.template != nil || e.ok && e.val != EraseNever) {
				uses = append(uses, e.pos)
			}
		}
		return uses
	})
	check(mayTakeOver, "loosens take_over", func(one *layer) (uses []problem.Pos) {
		for _, fleet := range one.Install.TakeOver {
			uses = append(uses, fleet.pos)
		}
		return uses
	})
	check(mayReinstall, "raises generation", func(one *layer) []problem.Pos {
		if g := one.Install.Generation; g != nil && (g.template != nil || g.val > 1) {
			return []problem.Pos{g.pos}
		}
		return nil
	})
}

// withoutUnpermitted returns a resolver for only the layers that have a permission, and the last
// layer that lacks it. Both are nil if every layer has the permission.
func (r *resolver) withoutUnpermitted(p permission) (*resolver, *layer) {
	var layers []*layer
	var denied *layer
	for _, l := range r.layers {
		switch {
		case l.repository.deniedBy(p) == nil:
			layers = append(layers, l)
		case p == mayErase: // protecting a disk needs no permission
			layers = append(layers, &layer{RuleInfo: l.RuleInfo, settings: &settings{Protect: l.Protect}, repository: l.repository})
			fallthrough
		default:
			denied = l
		}
	}
	if denied == nil {
		return nil, nil
	}
	return newResolver(r.machine, layers), denied
}

func (e *evaluation) checkPermissions() {
	r := e.resolver
	// blame prefers the layer that wrote the value to the last one that might have caused it.
	blame := func(p permission, writer, last *layer, pos problem.Pos, format string, args ...any) {
		if writer == nil || writer.repository.deniedBy(p) == nil {
			writer, pos = last, last.Pos
		}
		r.problems = append(r.problems, notAllowed(writer, p, pos, fmt.Sprintf(format, args...)))
	}
	if permitted, last := r.withoutUnpermitted(mayReinstall); permitted != nil && e.Settings.Generation > permitted.generation() {
		g := r.generationSetter()
		blame(mayReinstall, g.layer, last, g.value.pos, "raises generation")
	}
	if permitted, last := r.withoutUnpermitted(mayTakeOver); permitted != nil {
		allowed := permitted.takeOver()
		for _, l := range r.layers {
			for i := range l.Install.TakeOver {
				v := &l.Install.TakeOver[i]
				if fleet, ok := v.get(r); ok && !slices.Contains(allowed, string(fleet)) {
					blame(mayTakeOver, l, last, v.pos, "loosens take_over")
				}
			}
		}
	}
	if permitted, last := r.withoutUnpermitted(mayUnprotect); permitted != nil {
		permitted.listDisks()
		for i, dev := range permitted.disks.devices {
			if dev.excluded != "" && r.disks.devices[i].excluded == "" {
				blame(mayUnprotect, nil, last, problem.Pos{}, "loosens protect: %s is no longer %s", dev.name, dev.excluded)
			}
		}
	}
	permitted, last := r.withoutUnpermitted(mayErase)
	if permitted == nil {
		return
	}
	for _, glob := range permitted.savePartitions() {
		if !slices.Contains(e.Settings.SavePartitions, glob) {
			blame(mayErase, nil, last, problem.Pos{}, "loosens erase: save_partitions loses %s", scalar.Quote(glob))
		}
	}
	for name, role := range e.Disks {
		if role.Erase == EraseNever {
			continue
		}
		permitted.resolve("disks")
		for _, disk := range role.Disks {
			if !permitted.erases(disk, role.Erase) {
				spec := r.diskSpecs[name]
				blame(mayErase, spec.layer, last, spec.value.pos, "loosens erase: it puts %s under erase: %s", diskName(disk), role.Erase)
			}
		}
	}
}

// erases reports whether the disk has a role with that erase or a looser one.
func (r *resolver) erases(disk inspect.Disk, erase Erase) bool {
	for _, role := range r.diskRoles {
		if slices.ContainsFunc(role.Disks, func(other inspect.Disk) bool { return other.Name == disk.Name }) {
			return role.Erase == erase || role.Erase == EraseAny
		}
	}
	return false
}
