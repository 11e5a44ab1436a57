// Package firstboot predicts what CoreOS and Ignition will do with a config at
// the machine's first boot. It takes a decision and the rendered config. It returns
// the disks that the config writes to, and the problems that would lose data or
// stop the boot. Start with [Simulate].
//
// A check refuses only what is sure to fail, and warns about what is likely to.
package firstboot

import (
	"slices"

	"github.com/dustin/go-humanize"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// Conditions are what the first boot depends on, besides the decision and the config.
type Conditions struct {
	Image Image
	// Clears reports whether piezo removes a disk's old signatures before the first
	// boot. It is asked about the target, and about disks that the config wipes.
	Clears func(inspect.Disk) bool
}

// A simulation holds the state of the machine while the config is applied to it.
type simulation struct {
	Conditions
	decision *rules.Decision
	config   *render.Config
	storage  storage

	disks    []*Disk
	links    map[string][]*Disk // an index of disks, built when it is first needed
	stacked  []*device          // the arrays and LUKS volumes of the config
	rootSize uint64             // of the image's root partition
	problems problem.List
	// failures stop the first boot if the image has the layout that this simulation assumes.
	failures problem.List
	// incomplete is set when the state of the disks can no longer be predicted.
	incomplete bool
}

// Simulate applies the config to a model of the machine. The decision must be complete.
func Simulate(d *rules.Decision, config *render.Config, conditions Conditions) ([]*Disk, problem.List) {
	s := simulateStorage(simulation{Conditions: conditions, decision: d, config: config, storage: mergeStorage(config.Storage)})
	s.checkSpec()
	s.checkUnlocking()
	s.checkSANRoot()
	s.checkSectorSize()
	s.checkZonedDisks()
	return s.disks, s.problems
}

// simulateStorage runs the disks stage for each layout that the image may have.
// A config that fails with all of them is refused, and one that fails with some gets a warning.
func simulateStorage(start simulation) *simulation {
	run := func(layout []inspect.Partition) *simulation {
		s := start
		s.disks, s.rootSize = disksAfterInstall(s.decision, layout, s.Clears), layout[len(layout)-1].Size
		s.runDisksStage()
		return &s
	}
	likely, unlikely := start.Image.possibleLayouts(start.decision)
	var passed, failed []*simulation
	for _, layout := range likely {
		switch s := run(layout); {
		case s.failures != nil:
			failed = append(failed, s)
		case failed == nil && passed == nil && s.leavesImageAlone():
			return s
		default:
			passed = append(passed, s)
		}
	}
	if passed == nil && unlikely != nil {
		if s := run(unlikely); s.failures == nil {
			passed = append(passed, s)
		}
	}
	if passed == nil {
		failed[0].problems = append(failed[0].problems, failed[0].failures...)
		return failed[0]
	}
	s := passed[0]
	for _, other := range passed[1:] {
		s.problems = append(s.problems, other.problems.Errors()...)
	}
	if failed != nil {
		for _, failure := range failed[0].failures {
			s.warn(failure.Pos, "if the OS image has a root partition of %s, as some releases do: %s", humanize.IBytes(failed[0].rootSize), failure.Message)
		}
	}
	return s
}

// leavesImageAlone reports whether root stays where the installer put it, with nothing after it. Its size then cannot matter.
func (s *simulation) leavesImageAlone() bool {
	return !s.target().Written && !slices.ContainsFunc(s.devices(), func(dev *device) bool {
		return !dev.fromImage && (dev.FSLabel == "root" || slices.Contains(s.target().partitions, dev))
	})
}

// runDisksStage follows Ignition's order. Like Ignition, it stops after a step that fails.
func (s *simulation) runDisksStage() {
	for _, step := range []func(){s.createPartitions, s.createArrays, s.createLUKSVolumes, s.createFilesystems, s.checkMounts, s.checkBootable} {
		if step(); s.incomplete {
			return
		}
	}
}

// fail records why Ignition or CoreOS would stop.
func (s *simulation) fail(pos problem.Pos, format string, args ...any) {
	s.failures.Add(problem.Unsafe, pos, format, args...)
	s.incomplete = true
}

func (s *simulation) refuse(pos problem.Pos, format string, args ...any) {
	s.problems.Add(problem.Unsafe, pos, format, args...)
}

func (s *simulation) warn(pos problem.Pos, format string, args ...any) {
	s.problems.Add(problem.Advice, pos, format, args...)
}

// target is the disk that the installer writes the image to.
func (s *simulation) target() *Disk {
	return s.disks[slices.IndexFunc(s.disks, func(d *Disk) bool { return d.Target })]
}

// devices returns every device that exists at this point.
func (s *simulation) devices() []*device {
	var all []*device
	for _, d := range s.disks {
		all = append(all, d.all()...)
	}
	return append(all, s.stacked...)
}

// value returns what p points to, or the zero value for nil.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
