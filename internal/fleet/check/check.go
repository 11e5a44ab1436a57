// Package check plans and renders every recorded machine of a fleet, and looks
// for what only shows when they are seen together. Start with [Fleet].
package check

import (
	"context"
	"path"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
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

// A Finding is a problem and the facts files of the machines that have it. One
// of the fleet as such has none.
type Finding struct {
	problem.Problem
	Machines []string `json:"machines,omitempty"`
}

// A result is the little that is kept of a plan, so that memory does not grow with configs.
type result struct {
	Machine
	read     bool
	row      problem.Pos
	identity string
	uuid     string // as recorded; its claim has a key
	claims   []claim
	problems problem.List
}

// Fleet checks a fleet and the machines recorded in it. It fails only if ctx ends.
func Fleet(ctx context.Context, fleet *rules.Fleet, r *render.Renderer) (*Report, error) {
	found := findings{machines: map[problem.Problem][]string{}, fleet: map[placed]bool{}}
	found.addFleet(fleet.Problems...)
	found.addFleet(r.Check(fleet)...)

	var files []string
	if fleet.Dir != "" {
		var problems problem.List
		files, problems = Recorded(fleet.Dir)
		found.addFleet(problems...)
	}
	results, err := Each(ctx, files, func(file string) result {
		res := machine(fleet, r, file)
		// Every machine of a broken fleet repeats the fleet's problems.
		res.problems = slices.Clone(slices.DeleteFunc(res.problems, found.ofFleet))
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
	found.repeats(results)
	if !fleet.Problems.Fatal() {
		found.unused(fleet, results)
		found.addFleet(strangers(fleet)...)
	}
	report.Problems, report.ExitCode = found.sorted()
	return report, nil
}

func machine(fleet *rules.Fleet, r *render.Renderer, file string) result {
	facts, problems := ReadFacts(fleet.Dir, file)
	if facts == nil {
		return result{Machine: Machine{File: file, Action: rules.Refuse, ExitCode: int(problem.Invalid)}, problems: problems}
	}
	plan := install.NewPlan(fleet, r, facts)
	d := plan.Decision
	res := result{
		Machine:  Machine{File: file, Action: d.Action, Hostname: d.Hostname, Rules: d.Rules},
		read:     true,
		row:      d.Row,
		identity: Identity(facts),
		uuid:     facts.System.UUID,
		claims:   claims(d),
		problems: slices.Clone(plan.Problems),
	}
	for i, one := range res.problems {
		// A kept machine boots whatever is wrong with the fleet, but the fleet is still wrong.
		if one.Kind == problem.Invalid || one.Kind == problem.Failed {
			res.problems[i].Warning = false
		}
	}
	if disk := systemDisk(d); disk != nil {
		res.InstallDisk = disk.Name
		res.problems = append(res.problems, afterDiskLoss(plan, r)...)
	}
	res.ExitCode = res.problems.ExitCode()
	return res
}

// systemDisk is where the machine has or gets CoreOS, or nil.
func systemDisk(d *rules.Decision) *inspect.Disk {
	switch d.Action {
	case rules.Keep:
		return d.Installed
	case rules.Install:
		return &d.Disks[rules.OS].Disks[0]
	}
	return nil
}

// Name is what a machine is called in lists: its facts file, without the obvious.
func Name(file string) string {
	return strings.TrimSuffix(strings.TrimPrefix(file, factsFolder+"/"), path.Ext(file))
}
