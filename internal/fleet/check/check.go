// Package check implements "piezo check". A fleet goes in and a [Report] comes
// out. It plans every machine, then looks for problems between machines, such as
// a duplicate address. Start with [Fleet].
package check

import (
	"context"
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// A Report is the outcome of a check.
type Report struct {
	Version  int       `json:"version"`
	Fleet    string    `json:"fleet"`
	ExitCode int       `json:"exit_code"`
	Machines []Machine `json:"machines"`
	Problems []Finding `json:"problems"`
}

// A Machine is what would happen to one recorded machine.
type Machine struct {
	File        string       `json:"file"`
	Action      rules.Action `json:"action"`
	Hostname    string       `json:"hostname,omitempty"`
	InstallDisk string       `json:"install_disk,omitempty"`
	Rules       []string     `json:"rules,omitempty"`
	ExitCode    int          `json:"exit_code"`
}

// A Finding is a problem and the facts files of the machines that have it.
// Machines is empty for a problem of the whole fleet.
type Finding struct {
	problem.Problem
	Machines []string `json:"machines,omitempty"`
}

// A result summarizes one plan. Keeping every plan and its config would take too much memory.
type result struct {
	Machine
	readable    bool
	row         problem.Pos
	fingerprint string
	uuid        string // as recorded, for messages; ids has the normalized form
	ids         []inventory.ID
	problems    problem.List
}

// Fleet checks a fleet and the machines recorded in it. It fails only if ctx is cancelled.
func Fleet(ctx context.Context, fleet *rules.Fleet, r *render.Renderer) (*Report, error) {
	found := findings{machines: map[problem.Problem][]string{}, fleet: map[problemKey]bool{}}
	found.addFleet(fleet.Problems...)
	found.addFleet(r.Check(fleet)...)

	var files []string
	if fleet.Dir != "" {
		var problems problem.List
		files, problems = inventory.FactsFiles(fleet.Dir)
		found.addFleet(problems...)
	}
	results, err := inventory.Map(ctx, files, func(file string) result {
		res := planMachine(fleet, r, file)
		// Every machine of a broken fleet repeats the fleet's problems.
		res.problems = slices.Clone(slices.DeleteFunc(res.problems, found.isFleetProblem))
		return res
	})
	if err != nil {
		return nil, err
	}

	report := &Report{Version: 1, Fleet: fleet.Name, Machines: make([]Machine, len(results))}
	for i, res := range results {
		report.Machines[i] = res.Machine
		for _, one := range res.problems {
			found.add(one, res.File)
		}
	}
	found.addDuplicates(results)
	if !fleet.Problems.Fatal() {
		found.addUntested(fleet, results)
		found.addFleet(unlistedEraseWarnings(fleet)...)
	}
	report.Problems, report.ExitCode = found.sorted()
	return report, nil
}

func planMachine(fleet *rules.Fleet, r *render.Renderer, file string) result {
	facts, problems := inventory.ReadFacts(fleet.Dir, file)
	if facts == nil {
		return result{Machine: Machine{File: file, Action: rules.Refuse, ExitCode: int(problem.Invalid)}, problems: problems}
	}
	plan := install.NewPlan(fleet, r, facts)
	d := plan.Decision
	res := result{
		Machine:     Machine{File: file, Action: d.Action, Hostname: d.Hostname, Rules: d.Rules},
		readable:    true,
		row:         d.Row,
		fingerprint: inventory.Fingerprint(facts),
		uuid:        facts.System.UUID,
		ids:         uniqueIDs(d),
		problems:    slices.Clone(plan.Problems),
	}
	for i, one := range res.problems {
		// An installed machine gets these as warnings so that it still boots. In CI they are errors.
		if one.Kind == problem.Invalid || one.Kind == problem.Failed {
			res.problems[i].Warning = false
		}
	}
	if disk := systemDisk(d); disk != nil {
		res.InstallDisk = disk.Name
		res.problems = append(res.problems, diskLossWarnings(plan, r)...)
	}
	res.ExitCode = res.problems.ExitCode()
	return res
}

// systemDisk returns the disk that has or will get CoreOS, or nil for a refused machine.
func systemDisk(d *rules.Decision) *inspect.Disk {
	switch d.Action {
	case rules.Keep:
		return d.Installed
	case rules.Install:
		return &d.Disks[rules.OS].Disks[0]
	}
	return nil
}
