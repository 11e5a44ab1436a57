package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/rules/internal/match"
	"example.com/piezo/rules/internal/scalar"
)

// Saves reports whether save_partitions names the partition.
func (s Settings) Saves(p inspect.Partition) bool {
	return p.Label != "" && slices.ContainsFunc(s.SavePartitions, func(glob string) bool {
		ok, _ := path.Match(match.GoGlob(glob), p.Label)
		return ok
	})
}

// almostSaved returns an error for a partition that save_partitions was evidently meant to keep, but does not.
func (e *evaluation) almostSaved(disk inspect.Disk) error {
	repair := func(text string) string { return strings.ToLower(scalar.Clean(text)) }
	var repaired Settings
	for _, glob := range e.Settings.SavePartitions {
		repaired.SavePartitions = append(repaired.SavePartitions, repair(glob))
	}
	for _, p := range disk.Partitions {
		for _, label := range []string{p.Label, p.FSLabel} {
			if !e.Settings.Saves(p) && repaired.Saves(inspect.Partition{Label: repair(label)}) {
				return fmt.Errorf("%s is labelled %s but would not be saved, since save_partitions matches only GPT partition names, exactly as they are written; correct the pattern, or name the partition",
					p.Name, scalar.Quote(label))
			}
		}
	}
	return nil
}

// warnOfUnusedSaves warns of a pattern that saves nothing, if a role may erase partitions that hold data.
func (e *evaluation) warnOfUnusedSaves() {
	var partitions []inspect.Partition
	var atRisk []string
	for _, name := range sortedKeys(e.Disks) {
		for _, disk := range e.Disks[name].Disks {
			partitions = append(partitions, disk.Partitions...)
			if len(disk.Partitions) > 0 && disk.ContentWithout(e.Settings.Saves) == inspect.Data && e.MayWrite(disk) == nil {
				atRisk = append(atRisk, diskName(disk))
			}
		}
	}
	for _, glob := range e.Settings.SavePartitions {
		if atRisk != nil && !slices.ContainsFunc(partitions, Settings{SavePartitions: []string{glob}}.Saves) {
			e.resolver.warn(e.Disks[OS].Pos, "save_partitions has %s, which is not the GPT name of any partition, so it saves nothing on %s", scalar.Quote(glob), scalar.List(atRisk))
		}
	}
}
