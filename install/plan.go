// Package install turns a fleet and a machine's facts into a [Plan], and
// carries it out. Start with [NewPlan], which changes nothing; then call
// [Execute] and [Result.After]. This is the only package that writes to a disk
// or to firmware, and it tries everything that can fail before it does.
package install

import (
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/install/internal/firstboot"
	"example.com/piezo/install/internal/firstboot/rootfs"
	"example.com/piezo/internal/guard"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// A Plan is what is to happen to one machine.
type Plan struct {
	Version  int          `json:"version"`
	Action   rules.Action `json:"action"`
	Hostname string       `json:"hostname,omitempty"`
	Rules    []string     `json:"rules"`
	// InstallDisk is the disk to install to or, for a kept machine, to start.
	InstallDisk *inspect.Disk             `json:"install_disk,omitempty"`
	Disks       map[string][]inspect.Disk `json:"disks"`
	NICs        map[string][]inspect.NIC  `json:"nics"`
	// InstallerArgs lacks only the arguments forwarded from the live system's kernel.
	InstallerArgs []string       `json:"installer_args,omitempty"`
	Effects       []Effect       `json:"effects,omitempty"`
	Problems      rules.Problems `json:"problems"`
	// ReinstallRefused is set if the machine is kept although its generation was raised.
	// It has the reasons, as errors. In Problems they are warnings, since the machine still boots.
	ReinstallRefused rules.Problems `json:"reinstall_refused,omitempty"`
	// Retire is set if the action is retire.
	Retire *rules.Retirement `json:"retire,omitempty"`
	// RetireRefused is like ReinstallRefused, for a machine that is kept although a retire rule matches it.
	RetireRefused rules.Problems `json:"retire_refused,omitempty"`

	Decision *rules.Decision `json:"-"`
	Config   *render.Config  `json:"-"` // nil unless the config could be rendered
	// Writes has every disk that an install, its config or a retirement writes to.
	Writes []inspect.Disk `json:"-"`

	diskPlan diskPlan
	stuck    error // set only by Run
}

// An Effect is something that an install or a retirement does to a disk. A disk without one is left as it is.
type Effect struct {
	Disk string `json:"disk"` // the kernel's name
	Text string `json:"text"`
}

// NewPlan decides what to do with a machine, renders its config, and checks
// what that config does to its disks. It reads only the fleet's folders.
func NewPlan(fleet *rules.Fleet, r *render.Renderer, facts *inspect.Facts) *Plan {
	d := fleet.Decide(facts)
	if d.Action == rules.Retire {
		disks, problems := planRetirement(d)
		if guard.On(guard.RetireBrokenInputs) { // nothing is rendered, but only a valid fleet erases
			problems = append(problems, r.Check(fleet).Errors()...)
		}
		return assemblePlan(withProblems(d, problems...), nil, disks)
	}
	var config *render.Config
	// An invalid fleet's draft is rendered too, so that one run shows all problems.
	if d.Complete || d.Data != nil {
		rendered, problems := r.Render(d)
		if d.Complete && !problems.Fatal() {
			config = rendered
		}
		d = withProblems(d, problems...)
	}
	var disks diskPlan
	// A kept machine's config never runs, so it is not checked against its disks.
	if config != nil && d.Action != rules.Keep {
		var problems problem.List
		if reusing, err := firstboot.ReuseSavedPartitions(d, config); err != nil {
			problems.Add(problem.Failed, problem.Pos{}, "adapting the config to the saved partitions: %v", err)
		} else {
			config = reusing
			disks, problems = planDisks(d, config)
			problems = append(explainTemplateMirror(d, config, problems), rootfs.Check(d, config.FirstBoot, rootfs.StockImage())...)
		}
		d = withProblems(d, problems...)
	}
	return assemblePlan(d, config, disks)
}

// withProblems returns a copy of a decision with more problems, and with the action that follows from them.
func withProblems(d *rules.Decision, problems ...problem.Problem) *rules.Decision {
	next := *d
	next.Problems = slices.Clone(d.Problems)
	next.Add(problems...)
	return &next
}

func assemblePlan(d *rules.Decision, config *render.Config, disks diskPlan) *Plan {
	p := &Plan{
		Version:  1,
		Action:   d.Action,
		Hostname: d.Hostname,
		Rules:    append([]string{}, d.Rules...),
		Disks:    map[string][]inspect.Disk{},
		NICs:     map[string][]inspect.NIC{},
		Problems: d.Problems.Sorted(),
		Decision: d,
		Config:   config,
		diskPlan: disks,
	}
	for name, role := range d.Disks {
		p.Disks[name] = append([]inspect.Disk{}, role.Disks...)
	}
	for name, role := range d.NICs {
		p.NICs[name] = append([]inspect.NIC{}, role.NICs...)
	}
	switch d.Action {
	case rules.Install:
		p.InstallDisk = &disks.target
		p.InstallerArgs = installerArgs(d.Settings, config, disks)
		p.Effects, p.Writes = disks.effects, disks.written
	case rules.Retire:
		retirement := *d.Retirement
		retirement.Erase = append([]inspect.Disk{}, retirement.Erase...)
		p.Retire, p.Effects, p.Writes = &retirement, disks.effects, disks.written
	case rules.Keep:
		p.InstallDisk = d.Installed
		if p.Hostname == "" && d.Installed.Stamp != nil {
			p.Hostname = d.Installed.Stamp.Hostname
		}
		var reasons problem.List
		for _, reason := range p.Problems {
			if reason.Warning = false; reason.Kind != problem.Advice {
				reasons = append(reasons, reason)
			}
		}
		if d.Retirement != nil {
			p.RetireRefused = reasons
		} else if d.Installed.Stamp != nil && d.Settings.Generation > d.Installed.Stamp.Generation {
			p.ReinstallRefused = reasons
		}
	}
	return p
}

// DisksAfter predicts how the live system would find the disks in Writes, after
// the install and its first boot. It is empty unless the action is Install.
func (p *Plan) DisksAfter() []inspect.Disk {
	if p.Action != rules.Install {
		return nil
	}
	stamp := p.Decision.Stamp()
	var disks []inspect.Disk
	for _, disk := range p.diskPlan.disks {
		if !disk.Target && !disk.Written {
			continue
		}
		after := disk.After()
		if hasDisk(p.Disks[rules.OS], disk.Disk) {
			after.Content, after.Stamp = inspect.CoreOS, &stamp
		}
		disks = append(disks, after)
	}
	return disks
}
