package check

import (
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/explain"
	"example.com/piezo/internal/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// afterDiskLoss warns of disks that only the stamp protects. The stamp dies with
// the os disk, and the machine is then installed as if it were new.
func afterDiskLoss(plan *install.Plan, r *render.Renderer) problem.List {
	if len(plan.Disks[rules.OS]) != 1 {
		return nil // either half of a mirror has the stamp
	}
	return append(whenReplaced(plan, r), whenMissing(plan.Decision)...)
}

// whenReplaced finds the other disks that an install to a new os disk would write over.
func whenReplaced(plan *install.Plan, r *render.Renderer) problem.List {
	d := plan.Decision
	var problems problem.List
	for name, role := range d.Disks {
		if name == rules.OS || role.Erase != rules.EraseAny {
			continue
		}
		if plan.Action == rules.Keep {
			blank := d.Disks[rules.OS].Disks[0]
			blank.Content, blank.Stamp, blank.Busy = inspect.Empty, nil, false
			blank.Volume, blank.Partitions = inspect.Volume{}, nil
			facts := survivors(d)
			facts.Disks = append(facts.Disks, blank)
			slices.SortFunc(facts.Disks, inspect.CompareDisks)
			plan = install.NewPlan(d.Fleet, r, facts)
		}
		var written []string
		for _, disk := range role.Disks {
			if slices.ContainsFunc(plan.Writes, func(w inspect.Disk) bool { return w.Name == disk.Name }) {
				written = append(written, disk.Name)
			}
		}
		if len(written) > 0 {
			problems.Add(problem.Advice, role.Pos,
				`if the os disk died and was replaced, %s (role %q) would be erased by the new install; use "erase: own", or a template that reuses the filesystem`,
				explain.Some(written, 3), name)
		}
	}
	return problems
}

// whenMissing finds the disk that the os role would take instead.
func whenMissing(d *rules.Decision) problem.List {
	if erase := d.Disks[rules.OS].Erase; erase != rules.EraseAny && erase != rules.EraseCoreOS {
		return nil
	}
	next := d.Fleet.Decide(survivors(d))
	if next.Action != rules.Install {
		return nil
	}
	role := next.Disks[rules.OS]
	if role.Disks[0].Content == inspect.Empty {
		return nil
	}
	return problem.List{problem.New(problem.Advice, role.Pos,
		`if the os disk died, %s would be erased to take its place; narrow the role's match, or list the disk under "protect"`, role.Disks[0].Name)}
}

// survivors is the machine without its os disk, once the disks of other roles are in use.
func survivors(d *rules.Decision) *inspect.Facts {
	roles := map[string]string{}
	for name, role := range d.Disks {
		for _, disk := range role.Disks {
			roles[disk.Name] = name
		}
	}
	facts := *d.Facts
	facts.Disks = nil
	for _, disk := range d.Facts.Disks {
		if roles[disk.Name] != "" && disk.Content == inspect.Empty {
			disk.Content = inspect.Data
		}
		if roles[disk.Name] != rules.OS {
			facts.Disks = append(facts.Disks, disk)
		}
	}
	return &facts
}
