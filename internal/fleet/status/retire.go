package status

import (
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/internal/source"
)

// retirement returns the state of a machine that a retire rule matches.
func (j *job) retirement(r Record, plan *install.Plan) (State, string) {
	var toErase []string
	for _, disk := range plan.Writes {
		if !wasErased(disk, r.Report.Erasures) {
			toErase = append(toErase, disk.Name)
		}
	}
	switch {
	case len(plan.RetireRefused) > 0:
		return Refused, "it is kept, because retiring it is refused: " + firstError(plan.RetireRefused)
	case r.reportedKeep() && j.reportedAfterRule(r, plan):
		return Refused, report.KeptInsteadOfRetired
	case r.Report.State == report.Failed:
		return Retire, "" // the caller adds the failure
	case r.Report.State == report.Retiring:
		return Retire, "it has begun to erase, but has not reported the end"
	case len(r.Report.Erasures) > 0 && len(toErase) == 0:
		return Retired, "it reported the erase of " + explain.Count(len(r.Report.Erasures), "disk") + notErased(plan)
	case r.Facts.Assumed() || r.Report.State.MayHaveWritten() && plan.Decision.Installed == nil:
		return Retire, "its facts do not show what its disks hold now"
	case plan.Retired() && r.Report.State == report.Retired:
		return Retired, "it found nothing to erase" + notErased(plan)
	case plan.Retired():
		return Retired, "its facts show nothing to erase, which is wrong if it was installed after they were recorded" + notErased(plan)
	}
	return Retire, "to erase: " + strings.Join(toErase, ", ") + notErased(plan)
}

// notErased names the disks whose data would leave with the machine.
func notErased(plan *install.Plan) string {
	var names []string
	for _, disk := range plan.Decision.Facts.Disks {
		if disk.Content != inspect.Empty && disk.Size > 0 && !disk.Live && plan.Decision.MayWrite(disk) != nil {
			names = append(names, disk.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "; NOT erased, and not empty: " + strings.Join(names, ", ")
}

// reportedKeep includes a machine that was kept, but whose firmware could not be told to start it.
func (r Record) reportedKeep() bool {
	return r.Report.State == report.Kept || strings.HasPrefix(r.Report.Message, install.ErrStuck.Error())
}

func wasErased(disk inspect.Disk, record []install.Erasure) bool {
	return slices.ContainsFunc(record, func(e install.Erasure) bool {
		return e.Result == install.Erased && e.Disk == disk.Name && e.Serial == disk.Serial && e.WWN == disk.WWN
	})
}

// reportedAfterRule reports whether the fleet already retired a machine when it sent its report.
func (j *job) reportedAfterRule(r Record, plan *install.Plan) bool {
	if strings.Contains(r.Report.Message, `"retire"`) { // an older release does not know the key
		return true
	}
	if then := j.History.At(r.Report.Commit); then != nil && then.Decide(r.Facts).Retirement != nil {
		return true
	}
	for _, changed := range source.FileTimes(j.Fleet.Dir, []string{plan.Decision.Retirement.Pos.File, r.Row.Pos.File}) {
		if changed.After(r.reportedAt) {
			return false
		}
	}
	return true
}
