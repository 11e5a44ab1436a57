package check

import (
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// afterDiskLoss warns of disks that only the stamp protects. The stamp dies with
// the os disk, and the machine is then installed as if it were new.
func afterDiskLoss(plan *install.Plan, r *render.Renderer) problem.List {
	var problems problem.List
	os := plan.Disks[rules.OS]
	if len(os) == 1 { // either half of a mirror has the stamp
		problems = whenReplaced(plan, r)
	}
	for _, lost := range os {
		problems = append(problems, whenMissing(plan.Decision, lost)...)
	}
	return problems.Sorted()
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
			plan = install.NewPlan(d.Fleet, r, survivors(d, ""))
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
func whenMissing(d *rules.Decision, lost inspect.Disk) problem.List {
	if erase := d.Disks[rules.OS].Erase; erase != rules.EraseAny && erase != rules.EraseCoreOS {
		return nil
	}
	next := d.Fleet.Decide(survivors(d, lost.Name))
	if next.Action != rules.Install {
		return nil
	}
	role := next.Disks[rules.OS]
	i := slices.IndexFunc(role.Disks, func(disk inspect.Disk) bool { return disk.Content != inspect.Empty })
	if i < 0 {
		return nil
	}
	event := "the os disk died"
	if len(role.Disks) > 1 {
		event = "half of the mirror died before a reinstall"
	}
	return problem.List{problem.New(problem.Advice, role.Pos,
		`if %s, %s would be erased to take its place; narrow the role's match, or list the disk under "protect"`, event, role.Disks[i].Name)}
}

// survivors is the machine once the disks of other roles are in use, with blank os disks and without the lost one.
func survivors(d *rules.Decision, lost string) *inspect.Facts {
	roles := map[string]string{}
	for name, role := range d.Disks {
		for _, disk := range role.Disks {
			roles[disk.Name] = name
		}
	}
	facts := *d.Facts
	facts.Disks = nil
	for _, disk := range d.Facts.Disks {
		if roles[disk.Name] == rules.OS {
			disk.Content, disk.Stamp, disk.Busy = inspect.Empty, nil, false
			disk.Volume, disk.Partitions = inspect.Volume{}, nil
		} else if roles[disk.Name] != "" && disk.Content == inspect.Empty {
			disk.Content = inspect.Data
		}
		if disk.Name != lost {
			facts.Disks = append(facts.Disks, disk)
		}
	}
	return &facts
}
