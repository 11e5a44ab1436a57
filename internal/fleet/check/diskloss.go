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

// diskLossWarnings warns about data that only the stamp protects. If the os disk
// fails, the stamp is lost with it, and the machine is installed as a new one.
func diskLossWarnings(plan *install.Plan, r *render.Renderer) problem.List {
	var problems problem.List
	os := plan.Disks[rules.OS]
	if len(os) == 1 { // both disks of a mirror have the stamp
		problems = erasedAfterReplacement(plan, r)
	}
	for _, lost := range os {
		problems = append(problems, erasedAsSubstitute(plan.Decision, lost)...)
	}
	return problems.Sorted()
}

// erasedAfterReplacement finds the other disks that an install to a new os disk would overwrite.
func erasedAfterReplacement(plan *install.Plan, r *render.Renderer) problem.List {
	d := plan.Decision
	var problems problem.List
	for name, role := range d.Disks {
		if name == rules.OS || role.Erase != rules.EraseAny {
			continue
		}
		if plan.Action == rules.Keep {
			plan = install.NewPlan(d.Fleet, r, factsAfterLoss(d, ""))
		}
		var written []string
		for _, disk := range role.Disks {
			if slices.ContainsFunc(plan.Writes, func(w inspect.Disk) bool { return w.Name == disk.Name }) {
				written = append(written, disk.Name)
			}
		}
		if len(written) > 0 {
			problems.Add(problem.Advice, role.Pos,
				`if the os disk failed and was replaced, %s (role %q) would be erased by the new install; use "erase: own", or a template that reuses the filesystem`,
				explain.List(written, 3), name)
		}
	}
	return problems
}

// erasedAsSubstitute finds the disk that the os role would take in place of the lost one.
func erasedAsSubstitute(d *rules.Decision, lost inspect.Disk) problem.List {
	if erase := d.Disks[rules.OS].Erase; erase != rules.EraseAny && erase != rules.EraseCoreOS {
		return nil
	}
	next := d.Fleet.Decide(factsAfterLoss(d, lost.Name))
	if next.Action != rules.Install {
		return nil
	}
	role := next.Disks[rules.OS]
	i := slices.IndexFunc(role.Disks, func(disk inspect.Disk) bool { return disk.Content != inspect.Empty })
	if i < 0 {
		return nil
	}
	event := "the os disk failed"
	if len(role.Disks) > 1 {
		event = "one disk of the mirror failed before a reinstall"
	}
	return problem.List{problem.New(problem.Advice, role.Pos,
		`if %s, %s would be erased to take its place; narrow the role's match, or list the disk under "protect"`, event, role.Disks[i].Name)}
}

// factsAfterLoss returns the machine as it would be later: its data disks are in
// use, its os disks are blank, and the disk named lost is gone.
func factsAfterLoss(d *rules.Decision, lost string) *inspect.Facts {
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
