// Package status implements "piezo status". A fleet and the machines' latest facts go
// in, and a [Report] of how each machine differs from the fleet comes out. Start with [Fleet].
package status

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/fleet/diff"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// A State says where a machine is in its life.
type State string

// The states.
const (
	Unseen    State = "unseen"    // a row without facts
	Pending   State = "pending"   // it would be installed
	Current   State = "current"   // installed with the config that it would get today
	Drifted   State = "drifted"   // installed with another config
	Installed State = "installed" // installed, with a config that cannot be compared
	Reinstall State = "reinstall" // at its next boot of the live system
	Retire    State = "retire"    // at its next boot of the live system
	Retired   State = "retired"
	Refused   State = "refused"
)

var states = []State{Unseen, Pending, Current, Drifted, Installed, Reinstall, Retire, Retired, Refused}

// A Report has every row and every recorded machine.
type Report struct {
	Version  int       `json:"version"`
	Fleet    string    `json:"fleet"`
	Machines []Machine `json:"machines"`
}

// A Machine is the state of one machine, and where that knowledge comes from.
type Machine struct {
	Hostname string    `json:"hostname"`
	State    State     `json:"state"`
	Reason   string    `json:"reason,omitempty"`
	Serial   string    `json:"serial,omitempty"`
	Row      string    `json:"row,omitempty"`
	File     string    `json:"file,omitempty"` // the facts that were used
	Seen     time.Time `json:"seen,omitzero"`  // when they were recorded
	// These four are from the stamp.
	Generation int    `json:"generation,omitempty"`
	Commit     string `json:"commit,omitempty"`
	OS         string `json:"os,omitempty"`
	Installed  string `json:"installed,omitempty"`
	// Changes names what has changed for a drifted machine since Commit, if git has that commit.
	Changes []string `json:"changes,omitempty"`
}

// Options are the inputs of [Fleet].
type Options struct {
	diff.Side          // the fleet, with its renderer and its history
	Reports   []Record // from piezo watch
}

type job struct {
	Options
	rowsToRetire []rules.Pos
}

// Fleet returns the state of every machine. An invalid fleet is an error.
func Fleet(ctx context.Context, o Options) (*Report, error) {
	if err := slices.Concat(o.Fleet.Problems, o.Renderer.Check(o.Fleet)).Errors().Sorted().Err(); err != nil {
		return nil, err
	}
	records, err := newestRecords(ctx, o.Fleet, o.Reports)
	if err != nil {
		return nil, err
	}
	j := &job{Options: o, rowsToRetire: o.Fleet.RowsToRetire()}
	machines, err := inventory.Map(ctx, records, j.machine)
	return &Report{Version: 1, Fleet: o.Fleet.Name, Machines: machines}, err
}

func (j *job) machine(r Record) Machine {
	m := Machine{Hostname: r.Hostname, Serial: r.Row.Serial, Row: r.Row.Pos.String(), State: Unseen}
	if !r.Recorded() {
		if slices.Contains(j.rowsToRetire, r.Row.Pos) {
			m.State, m.Reason = Retire, "it has no facts, so its disks are unknown"
		}
		return m
	}
	if m.File, m.Seen = r.File, r.Seen.UTC().Truncate(time.Second); r.Facts == nil {
		m.State, m.Reason = Refused, firstError(r.Problems)
		return m
	}
	plan := install.NewPlan(j.Fleet, j.Renderer, r.Facts)
	m.Serial = cmp.Or(r.Facts.Serial(), m.Serial)
	var stamp *inspect.Stamp
	if disk := plan.Decision.Installed; disk != nil {
		stamp = disk.Stamp
		m.Generation, m.Commit, m.OS, m.Installed = stamp.Generation, stamp.Commit, stamp.OS, stamp.Installed
	}
	switch {
	case plan.Action == rules.Refuse && plan.Problems.Fatal():
		m.State, m.Reason = Refused, firstError(plan.Problems)
	case plan.Decision.Retirement != nil:
		m.State, m.Reason = j.retirement(r, plan)
	case stamp == nil && r.reportedInstall():
		m.State, m.Reason = Installed, "it reported an install, but its facts are from before that"
	case stamp == nil:
		m.State = Pending
	case plan.Action == rules.Install:
		m.State, m.Reason = Reinstall, fmt.Sprintf("generation %d replaces %d", plan.Decision.Settings.Generation, stamp.Generation)
	case len(plan.ReinstallRefused) > 0:
		m.State, m.Reason = Refused, "it is kept, because its reinstall is refused: "+firstError(plan.ReinstallRefused)
	default:
		j.compareConfig(&m, stamp, plan)
	}
	if m.State != Refused && m.State != Retired {
		m.Reason = join("; ", m.Reason, r.failure())
	}
	return m
}

// compareConfig sets the state of a machine that is kept.
func (j *job) compareConfig(m *Machine, stamp *inspect.Stamp, plan *install.Plan) {
	if plan.Config == nil || stamp.ConfigDigest != "" && stamp.ConfigDigest != plan.ConfigDigest() {
		// A match such as content: empty no longer holds after the install has filled the disk.
		switch first := install.NewPlan(j.Fleet, j.Renderer, beforeInstall(plan.Decision.Facts, stamp)); {
		case first.Config == nil:
		case plan.Config == nil:
			plan, m.Reason = first, "the fleet accepts its disks only when they are empty, so a reinstall would be refused"
		case first.ConfigDigest() == stamp.ConfigDigest:
			plan, m.Reason = first, "its disks are no longer empty, so a reinstall would give it another config"
		}
	}
	switch {
	case plan.Config == nil:
		m.State, m.Reason = Refused, "it is kept, but the fleet has no config for it: "+firstError(plan.Problems)
	case stamp.ConfigDigest == "":
		m.State, m.Reason = Installed, join("; ", "its stamp has no config digest", m.Reason)
	case stamp.ConfigDigest == plan.ConfigDigest():
		m.State = Current
	default:
		m.State = Drifted
		for _, change := range j.ChangesSince(stamp.Commit, plan) {
			m.Changes = append(m.Changes, change.Item)
		}
	}
}

// beforeInstall returns a copy of the facts in which the disks that the stamp lists are empty.
func beforeInstall(facts *inspect.Facts, stamp *inspect.Stamp) *inspect.Facts {
	before := *facts
	before.Disks = slices.Clone(facts.Disks)
	listed := slices.Concat(slices.Collect(maps.Values(stamp.Disks))...)
	for i, disk := range facts.Disks {
		if disk.Stamp == stamp || slices.ContainsFunc(listed, func(then inspect.StampedDisk) bool {
			return then.Serial == disk.Serial && then.WWN == disk.WWN && (then.Serial+then.WWN != "" || then.Path == disk.Path)
		}) {
			inventory.AssumeEmpty(&before.Disks[i])
		}
	}
	return &before
}

// join puts the separator between two texts, unless one of them is empty.
func join(separator, first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + separator + second
}

// firstError also finds an error that has become a warning because the machine is installed.
func firstError(problems problem.List) string {
	for _, one := range problems {
		if one.Kind != problem.Advice {
			one.Warning = false
			return one.Error()
		}
	}
	return `run "piezo plan" to see why`
}
