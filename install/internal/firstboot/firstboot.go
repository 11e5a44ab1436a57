// Package firstboot predicts what CoreOS and Ignition will do with a config at
// the machine's first boot. It takes a decision and the rendered config. It returns
// the disks that the config writes to, and the problems that would lose data or
// stop the boot. It does no I/O. Start with [Simulate].
//
// A check refuses only what is sure to fail, and warns about what is likely to.
package firstboot

import (
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// A simulation holds the state of the machine while the config is applied to it.
type simulation struct {
	decision *rules.Decision
	config   *render.Config
	storage  storage
	disks    []*Disk
	// stacked has the arrays and LUKS volumes of the config, by device name.
	// The value is the device below a LUKS volume that is reused, or else nil.
	stacked  map[string]*device
	problems problem.List
}

// Simulate applies the config to a model of the machine, in Ignition's order.
// The decision must be complete.
func Simulate(d *rules.Decision, config *render.Config) ([]*Disk, problem.List) {
	s := &simulation{
		decision: d, config: config, storage: mergeStorage(config.Storage),
		disks: disksAfterInstall(d), stacked: map[string]*device{},
	}
	for _, disk := range s.storage.Disks {
		s.partitionDisk(s.storage.reference(disk.Device), disk)
	}
	for _, raid := range s.storage.Raid {
		s.createRAID(raid)
	}
	for _, luks := range s.storage.Luks {
		s.createLUKS(s.storage.reference(value(luks.Device)), luks)
	}
	for _, fs := range s.storage.Filesystems {
		s.createFilesystem(s.storage.reference(fs.Device), fs)
	}
	s.checkTPM()
	s.checkBootFilesystem()
	return s.disks, s.problems
}

func (s *simulation) refuse(pos problem.Pos, format string, args ...any) {
	s.problems.Add(problem.Unsafe, pos, format, args...)
}

func (s *simulation) warn(pos problem.Pos, format string, args ...any) {
	s.problems.Add(problem.Advice, pos, format, args...)
}

func value(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
