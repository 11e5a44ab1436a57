// Package check implements "piezo check". A fleet goes in and a [Report] comes
// out. It plans every machine, then looks for problems between machines, such as
// a duplicate address. Start with [Fleet].
package check

import (
	"context"
	"slices"

	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// A Report is the outcome of a check.
type Report struct {
	Version  int    `json:"version"`
	Fleet    string `json:"fleet"`
	ExitCode int    `json:"exit_code"`
	// UncheckedRows counts the rows of machines.csv that have neither facts nor a sample.
	UncheckedRows int       `json:"unchecked_rows"`
	Machines      []Machine `json:"machines"`
	Problems      []Finding `json:"problems"`
}

// A Machine is what would happen to a recorded machine, or to a row's sample.
type Machine struct {
	File        string       `json:"file"`
	Sample      bool         `json:"sample,omitempty"`
	Row         string       `json:"row,omitempty"` // as in machines.csv:7
	Action      rules.Action `json:"action"`
	Hostname    string       `json:"hostname,omitempty"`
	InstallDisk string       `json:"install_disk,omitempty"`
	Erases      []string     `json:"erases,omitempty"` // the disks that retiring it erases
	Rules       []string     `json:"rules,omitempty"`
	ExitCode    int          `json:"exit_code"`
}

// key identifies the machine in a finding. Many rows share one sample file.
func (m Machine) key() string {
	if m.Sample {
		return m.Row
	}
	return m.File
}

// A Finding is a problem and the machines that have it: their facts files, or their
// rows if they are planned on a sample. Machines is empty for a problem of the whole fleet.
type Finding struct {
	problem.Problem
	Machines []string `json:"machines,omitempty"`
}

// Fleet checks a fleet, its recorded machines, and the samples for its other rows.
// It fails only if ctx is cancelled.
func Fleet(ctx context.Context, fleet *rules.Fleet, r *render.Renderer) (*Report, error) {
	files, problems := inventory.FactsFiles(fleet.Dir)
	found := newFindings(slices.Concat(fleet.Problems, fleet.SkippedIncludes(), r.Check(fleet), problems))
	summaries, err := inventory.Map(ctx, files, func(file string) Summary { return checkMachine(fleet, r, inventory.Read(fleet, file)) })
	if err != nil {
		return nil, err
	}
	recorded := map[problem.Pos]bool{}
	for _, s := range summaries {
		recorded[s.row] = true
	}
	unchecked := inventory.RowsExcept(fleet, recorded)
	if fleet.HasSamples() {
		samples := inventory.NewSamples(fleet)
		sampled, err := inventory.Map(ctx, unchecked, func(row rules.Pos) Summary { return checkMachine(fleet, r, samples.Machine(row)) })
		if err != nil {
			return nil, err
		}
		summaries, unchecked = append(summaries, sampled...), nil
	}

	warnOfUnusedIDs(summaries)
	found.addMachines(summaries)
	if !fleet.Problems.Fatal() {
		found.addUntested(fleet, summaries, unchecked)
		found.addFleet(unlistedEraseWarnings(fleet)...)
		for _, row := range fleet.RowsToRetire() {
			if !recorded[row] {
				found.addFleet(problem.New(problem.Advice, row, "this machine will be RETIRED, but it has no facts file, so the disks to erase cannot be shown"))
			}
		}
	}
	report := &Report{Version: 1, Fleet: fleet.Name, UncheckedRows: len(unchecked), Machines: make([]Machine, len(summaries))}
	for i, s := range summaries {
		report.Machines[i] = s.Machine
	}
	report.Problems, report.ExitCode = found.sorted()
	return report, nil
}

func checkMachine(fleet *rules.Fleet, r *render.Renderer, m inventory.Machine) Summary {
	if m.Facts == nil {
		return Summarize(m, nil)
	}
	plan := install.NewPlan(fleet, r, m.Facts)
	s := Summarize(m, plan)
	s.protectedIDs = plan.Decision.ProtectedIDs
	if plan.Retire != nil {
		for _, disk := range plan.Writes {
			s.Erases = append(s.Erases, explain.IdentifyDisk(disk))
		}
	}
	if plan.InstallDisk != nil {
		s.InstallDisk = plan.InstallDisk.Name
		s.problems = slices.Concat(s.problems, diskLossWarnings(plan, r), loginWarnings(plan))
	}
	return s
}
