package bmc

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/source"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// useReportedFacts replaces each machine's facts with those that it reported to watch, if these are newer.
func (b *boot) useReportedFacts() error {
	reported, err := b.reports.all()
	if err != nil {
		return problem.Invalidf("--reports: %v", err)
	}
	var changed map[string]time.Time
	if !b.fleet.Fetched { // the files of a fetched fleet are as new as the download
		files, _ := inventory.FactsFiles(b.fleet.Dir) // New has already read them
		changed = source.FileTimes(b.fleet.Dir, files)
	}
	for i, m := range b.machines {
		report, found := latest(reported, idsOfRow(m.Row))
		if !found {
			continue
		}
		if m.Recorded() && !m.Facts.Assumed() && changed[m.File].After(report.Seen) {
			continue
		}
		b.outdated[m.Row.Pos] = report.State.MayHaveWritten()
		if facts, err := report.Facts(); err == nil {
			b.machines[i].Facts = inventory.AtNextBoot(facts)
		}
	}
	return nil
}

// pending reports whether a machine has not been seen yet, or its plan would write to a disk.
func (b *boot) pending(m inventory.Machine) bool {
	if m.Facts == nil || m.Facts.Source == inspect.SourceSample {
		return true
	}
	plan := install.NewPlan(b.fleet, b.renderer, m.Facts)
	if plan.Problems.Fatal() {
		b.paragraph("%s is left out, because its plan is refused: %v", cmp.Or(m.Hostname, m.Where()), plan.Problems.Errors()[0])
	}
	if len(plan.RetireRefused) > 0 {
		b.paragraph("%s is left out, because retiring it is refused: %v", cmp.Or(m.Hostname, m.Where()), plan.RetireRefused[0])
	}
	// A refusal without an error means that the BMC's facts were not enough to make a plan.
	return plan.Action != rules.Keep && (!plan.Retired() || b.outdated[m.Row.Pos]) && !plan.Problems.Fatal()
}

// isDue reports whether the fleet asks to reinstall or to retire an installed machine.
func (b *boot) isDue(t *target) bool {
	if t.Facts == nil {
		return false
	}
	plan := install.NewPlan(b.fleet, b.renderer, t.Facts)
	return plan.Action != rules.Keep && plan.Decision.Installed != nil
}

// shouldRetire reports whether a retire rule matches a machine.
func (b *boot) shouldRetire(t *target) bool {
	if t.Facts == nil {
		return slices.Contains(b.fleet.RowsToRetire(), t.Row.Pos)
	}
	return b.fleet.Decide(t.Facts).Retirement != nil
}

var mayErase = map[rules.Erase]string{
	rules.EraseNever:  "takes only empty disks",
	rules.EraseOwn:    "may erase this machine's own earlier install",
	rules.EraseCoreOS: "may erase any CoreOS install",
	rules.EraseAny:    "may erase a disk WHATEVER it contains",
}

// consequences says what the live system would do to a machine's disks.
func (b *boot) consequences(facts *inspect.Facts) (lines []string) {
	plan := install.NewPlan(b.fleet, b.renderer, facts)
	switch retirement := plan.Decision.Retirement; {
	case len(plan.RetireRefused) > 0:
		return []string{"keep: no disk is changed, because retiring it is refused: " + plan.RetireRefused[0].Error()}
	case plan.Action == rules.Keep:
		return []string{"keep: it is installed, and no disk is changed"}
	case !facts.Assumed() && plan.Action == rules.Refuse:
		return []string{"refuse: " + plan.Problems.Errors().Error()}
	case retirement != nil && !plan.Problems.Fatal() && (facts.Assumed() || len(plan.Writes) == 0):
		return []string{fmt.Sprintf("retire: its disks are ERASED (disks: %s, method: %s); these facts do not show which", retirement.Scope, retirement.Method)}
	case !facts.Assumed():
		for _, effect := range plan.Effects {
			lines = append(lines, fmt.Sprintf("%s: %s: %s", plan.Action, effect.Disk, effect.Text))
		}
		return lines
	}
	lines = []string{"what its disks contain is unknown"}
	for _, role := range slices.Sorted(maps.Keys(plan.Decision.Erase)) {
		erase := plan.Decision.Erase[role]
		lines = append(lines, fmt.Sprintf("the role %s has erase: %s, so it %s", role, erase, mayErase[erase]))
	}
	for _, p := range plan.Problems[:min(len(plan.Problems), 3)] {
		lines = append(lines, p.Error())
	}
	return lines
}
