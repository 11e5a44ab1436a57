// Package install turns a fleet and a machine's facts into a [Plan], and
// carries it out. Start with [NewPlan], which touches nothing; then [Run] and
// [After]. This is the only package that writes to a disk, and all that can
// fail is tried before it does.
package install

import (
	"example.com/piezo/inspect"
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
	InstallerArgs []string     `json:"installer_args,omitempty"`
	Effects       []Effect     `json:"effects,omitempty"`
	Problems      problem.List `json:"problems"`

	Decision *rules.Decision `json:"-"`
	Config   *render.Config  `json:"-"` // nil unless the config could be rendered
	// Writes has every disk that an install or its config writes to.
	Writes []inspect.Disk `json:"-"`

	work  work
	stuck error
}

// An Effect is something that an install does to a disk. A disk without one is left as it is.
type Effect struct {
	Disk string `json:"disk"` // the kernel's name
	Text string `json:"text"`
}

// NewPlan decides what to do with a machine, renders its config, and checks
// what that config does to its disks. It reads only the fleet's folders.
func NewPlan(fleet *rules.Fleet, r *render.Renderer, facts *inspect.Facts) *Plan {
	d := fleet.Decide(facts)
	p := &Plan{
		Version:  1,
		Hostname: d.Hostname,
		Rules:    append([]string{}, d.Rules...),
		Disks:    map[string][]inspect.Disk{},
		NICs:     map[string][]inspect.NIC{},
		Decision: d,
	}
	for name, role := range d.Disks {
		p.Disks[name] = append([]inspect.Disk{}, role.Disks...)
	}
	for name, role := range d.NICs {
		p.NICs[name] = append([]inspect.NIC{}, role.NICs...)
	}
	// An invalid fleet's draft is rendered too, so that one run shows all problems.
	if d.Complete || d.Data != nil {
		config, problems := r.Render(d)
		if d.Complete && !problems.Fatal() {
			p.Config = config
		}
		d.Add(problems...)
	}
	// A kept machine's config never runs, so it is not held against its disks.
	if p.Config != nil && d.Action != rules.Keep {
		var problems problem.List
		p.work, problems = planWork(d, p.Config)
		d.Add(problems...)
	}
	p.settle()
	return p
}

// settle fills in what follows from the decision's action.
func (p *Plan) settle() {
	d := p.Decision
	p.Action, p.Problems = d.Action, d.Problems.Sorted()
	p.InstallDisk, p.InstallerArgs, p.Effects, p.Writes = nil, nil, nil, nil
	switch d.Action {
	case rules.Install:
		p.InstallDisk = &p.work.target
		p.InstallerArgs = installerArgs(d.Settings, p.Config, p.work)
		p.Effects, p.Writes = p.work.effects, p.work.written
	case rules.Keep:
		p.InstallDisk = d.Installed
		if p.Hostname == "" && d.Installed.Stamp != nil {
			p.Hostname = d.Installed.Stamp.Hostname
		}
	}
}
