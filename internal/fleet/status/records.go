package status

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/internal/source"
	"example.com/piezo/rules"
)

// A Record is a machine's facts at one time.
type Record struct {
	inventory.Machine
	Seen   time.Time     // zero if it is unknown
	Report report.Status // what the machine told watch, unless newer facts show that its disks have changed since

	reportedAt time.Time // earlier than Seen if the facts are from a newer file
}

func (r Record) reportedInstall() bool {
	return r.Report.State == report.Installed || r.Report.State == report.Booted
}

// failure returns the reason if the machine's last report was a refusal or a failure.
func (r Record) failure() string {
	switch r.Report.State {
	case report.Failed:
		return join(": ", "its last boot failed", r.Report.Message)
	case report.Refused, report.Unknown:
		return join(": ", "it was refused at its last boot", r.Report.Message)
	}
	return ""
}

// newestRecords returns one record for each machine: its file in facts/ or its report,
// whichever is newer. Rows come first, in the order of machines.csv.
func newestRecords(ctx context.Context, fleet *rules.Fleet, reports []Record) ([]Record, error) {
	machines, err := inventory.List(ctx, fleet)
	if err != nil {
		return nil, err
	}
	var times map[string]time.Time
	if !fleet.Fetched { // the files of a fetched fleet are as new as the download
		files, _ := inventory.FactsFiles(fleet.Dir)
		times = source.FileTimes(fleet.Dir, files)
	}
	records, index := make([]Record, len(machines)), map[string]int{}
	for i, m := range machines {
		records[i] = Record{Machine: m}
		if m.Recorded() {
			records[i].Seen = times[m.File]
		}
		index[records[i].key()] = i
	}
	for _, reported := range slices.SortedFunc(slices.Values(reports), func(a, b Record) int { return a.Seen.Compare(b.Seen) }) {
		reported.reportedAt = reported.Seen
		reported.Facts = inventory.AtNextBoot(reported.Facts)
		reported.Machine = inventory.Identify(fleet, reported.Machine)
		switch i, known := index[reported.key()]; {
		case !known:
			index[reported.key()], records = len(records), append(records, reported)
		case records[i].Facts == nil || records[i].Facts.Assumed() || reported.Seen.After(records[i].Seen):
			records[i] = reported
		case reflect.DeepEqual(diskContents(records[i].Facts), diskContents(reported.Facts)):
			// The file is often a copy of the report's facts, and only the report says how the boot ended.
			records[i].Report, records[i].reportedAt = reported.Report, reported.Seen
		}
	}
	last := map[bool]int{true: 1}
	slices.SortStableFunc(records, func(a, b Record) int {
		return cmp.Or(last[a.Row.Pos.Line == 0]-last[b.Row.Pos.Line == 0], a.Row.Pos.Line-b.Row.Pos.Line)
	})
	return records, nil
}

// diskContents returns the part of the facts that an install or an erase changes.
func diskContents(facts *inspect.Facts) (disks []inspect.Disk) {
	for _, disk := range facts.Disks {
		if !disk.Live && disk.Size > 0 {
			disks = append(disks, inspect.Disk{Serial: disk.Serial, WWN: disk.WWN, Content: disk.Content, Stamp: disk.Stamp})
		}
	}
	return disks
}

// key is the same for two records of one machine.
func (r Record) key() string {
	key := r.Row.Pos.String()
	if key == "" && r.Facts != nil {
		key = inventory.Fingerprint(r.Facts)
	}
	return cmp.Or(key, r.File)
}
