package install

import (
	"fmt"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/rules"
)

// A retirement is a scenario with a retire rule added, and the truth about that rule.
type retirement struct {
	*scenario
	match      string
	row        string // under the header serial,mac,state
	named      bool   // the rule names this machine
	all        bool
	namedDisk  string // a serial that the rule has
	farProtect bool   // a rule for other machines protects the model MZ7LH
	broken     bool   // a template has a syntax error
}

var retiredPort = inspect.NIC{Name: "eno1", MAC: "52:54:00:12:34:56"}

func (r *retirement) facts() *inspect.Facts {
	facts := r.scenario.facts()
	facts.NICs = []inspect.NIC{retiredPort}
	return facts
}

func (w *scenario) newRetirement() *retirement {
	r := &retirement{scenario: w, match: "vars.state: retired", named: true, all: w.chance(60), farProtect: w.chance(30), broken: w.chance(5)}
	serial, mac := w.facts().System.Serial, retiredPort.MAC
	r.row = oneOf(w, serial+",", serial+",", serial+",", serial+",", ","+mac) + ",retired"
	switch w.IntN(12) {
	case 0: // the value comes from the defaults
		r.row, r.named = strings.TrimSuffix(r.row, "retired"), false
	case 1:
		r.match, r.named = oneOf(w, "system.serial: '*'", "cpu.arch: x86_64", "vars.state: 'ret*'", "not: {vars.state: active}"), false
	case 2:
		r.match = "system.serial: " + serial
	}
	if w.chance(40) {
		r.namedDisk = oneOf(w, w.disks...).Serial
	}
	return r
}

func (r *retirement) files() map[string]string {
	files := r.scenario.files()
	files["fleet.yaml"] += "defaults: {vars: {state: retired}}\n"
	files["machines.csv"] = "serial,mac,state\n" + r.row + "\n"
	rule := fmt.Sprintf("---\nname: retired\nmatch: {%s}\nretire: {disks: %s}\n", r.match, map[bool]string{true: "all", false: "stamped"}[r.all])
	if r.namedDisk != "" {
		rule += "disks: {external: {match: {serial: " + r.namedDisk + "}}}\n"
	}
	if r.farProtect {
		rule += "---\nname: far\nmatch: {system.product: Other}\nprotect: [{model: MZ7LH}]\n"
	}
	files["rules/all.yaml"] += rule
	if r.broken {
		files["t.bu"] += "{{ end }}\n"
	}
	return files
}

// findViolation returns what is wrong with a plan for a machine that the retire rule matches.
func (r *retirement) findViolation(p *Plan) string {
	switch {
	case p.Action == rules.Install:
		return "a machine that a retire rule matches is installed"
	case len(p.Writes) == 0:
		return ""
	case !r.named:
		return "the rule retires a machine that it does not name"
	case r.broken:
		return "a broken fleet retires a machine"
	case r.all && strings.HasPrefix(r.row, ","):
		return "all disks are erased of a machine that is known only by a MAC address"
	}
	erased := diskNames(p.Retire.Erase)
	groupLost := len(p.diskPlan.stopHolders) > 0 || slices.ContainsFunc(r.disks, func(d *generatedDisk) bool { return d.inGroup() && slices.Contains(erased, d.Name) })
	for _, d := range r.disks {
		switch why, isErased := r.spares(d), slices.Contains(erased, d.Name); {
		case isErased && why != "":
			return fmt.Sprintf("retiring erases %s, but %s", d.Name, why)
		case !isErased && why == "":
			return "retiring leaves out " + d.Name
		case !isErased && d.inGroup() && groupLost:
			return "the volume group of " + d.Name + " is stopped, or loses a disk"
		case isErased && len(d.Partitions) == 1 && len(d.Partitions[0].Mounts) > 0:
			return "retiring erases " + d.Name + ", which is mounted"
		}
	}
	return ""
}

// spares says why a disk must not be erased, or is empty.
func (r *retirement) spares(d *generatedDisk) string {
	switch {
	case d.Live || d.ReadOnly:
		return "it is the live medium, or read-only"
	case r.protect && strings.HasPrefix(d.Model, "PERC"), r.farProtect && d.Model == "MZ7LH":
		return "it is protected"
	case d.owner == "rival" || d.owner == "machine":
		return "another's stamp is on it"
	case slices.Contains([]string{"usb", "fc", "iscsi"}, d.Transport) && d.Serial != r.namedDisk:
		return "the rule does not name this USB or SAN disk"
	case !r.all && d.owner != "us" && d.listedAs == "":
		return "the stamp does not list it"
	}
	return ""
}
