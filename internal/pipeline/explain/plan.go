// Package explain turns a plan or a machine's facts into text that fits a serial
// console. Start with [Text] for a plan and [Facts] for facts. Other commands
// lay out their reports with [Page].
package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// Text explains a plan. The verdict comes last, because the top scrolls away. Unless
// all is set, many rules that fail to match on the same fact are summarized.
func Text(plan *install.Plan, all bool) string {
	var p Page
	d := plan.Decision
	why := d.Explain()
	p.machine(d)
	p.rules(why.Rules, all)
	p.disks(why.Disks, plan.Effects)
	p.ports(why.NICs)
	if d.Action == rules.Install {
		p.settings(plan)
	}
	if len(plan.Problems) > 0 {
		p.Heading("Problems")
		for _, one := range plan.Problems {
			p.wrap("  ", "      ", one.Error())
		}
	}
	p.Gap()
	p.verdict(plan)
	return p.String()
}

func (p *Page) machine(d *rules.Decision) {
	system, cpu := d.Facts.System, d.Facts.CPU
	serial := d.Facts.Serial()
	p.Line("Machine  ", join(", ", cmp.Or(join(" ", system.Vendor, system.Product), "unknown model"), prefixed("serial ", serial)))
	cores, memory := textIf(cpu.Cores > 0, Count(cpu.Cores, "core")), textIf(d.Facts.Memory > 0, humanize.IBytes(d.Facts.Memory))
	if hardware := join(", ", cpu.Arch, d.Facts.Firmware.Mode, cores, memory); hardware != "" {
		p.Line("         ", hardware)
	}
	if d.Facts.Assumed() {
		p.Line("         ", "ASSUMED facts (source: "+d.Facts.Source+"); the real disks may hold data")
	}
	fleet := d.Fleet
	source := fleet.Source
	if source == "." && fleet.Name != "" {
		source = ""
	}
	p.Line("Fleet    ", join(", ",
		join(" ", fleet.Name, prefixed("from ", source), prefixed("at ", fleet.Commit[:min(len(fleet.Commit), 12)])),
		prefixed("row ", d.Row.String())))
}

func (p *Page) settings(plan *install.Plan) {
	d := plan.Decision
	var rows []entry
	add := func(name string, lines ...string) {
		if lines = nonEmpty(lines...); len(lines) > 0 {
			rows = append(rows, entry{name, lines})
		}
	}
	var inputs, network []string
	for _, input := range slices.Concat(d.Templates, d.MachineConfigs) {
		inputs = append(inputs, input.Name)
	}
	for _, link := range d.Network {
		network = append(network, describeInterface(link))
	}
	if d.Base != nil {
		add("base", d.Base.Name)
	}
	add("templates", join(", ", inputs...))
	add("network", network...)
	add("preflight", Preflight(d)...)
	if plan.Config != nil {
		add("kargs", join(" ", plan.Config.Kargs...))
	}
	if image := d.Settings.Image; image != nil {
		add("image", cmp.Or(image.File, PublicURL(image.URL)))
	}
	if d.Disks[rules.OS].LUKS != nil {
		add("root", "encrypted with LUKS")
	}
	add("saves", prefixed("partitions named ", join(", ", d.Settings.SavePartitions...)))
	if len(rows) > 0 {
		p.Heading("Config")
		p.entries(rows)
	}
}

var refusals = map[problem.Kind]string{
	problem.Failed:  "an operation failed",
	problem.Invalid: "the fleet is invalid",
	problem.Unknown: "the fleet does not know this machine",
	problem.Unsafe:  "installing would be unsafe or ambiguous",
}

func (p *Page) verdict(plan *install.Plan) {
	d := plan.Decision
	switch d.Action {
	case rules.Install:
		label := "INSTALL  "
		if d.Installed != nil {
			label = "REINSTALL  "
		}
		margin := strings.Repeat(" ", len(label))
		p.Line(label, join(" ", cmp.Or(d.Hostname, "this machine"), prefixed("by rules ", List(d.Rules, 5))))
		if d.Installed != nil && d.Installed.Stamp != nil {
			p.Line(margin, fmt.Sprintf("generation %d replaces %d", d.Settings.Generation, d.Installed.Stamp.Generation))
		}
		os, place := d.Disks[rules.OS].Disks, "on "
		for _, disk := range os {
			notice := eraseNotice(disk, d.Settings)
			if d.Facts.Assumed() {
				notice = ", which is assumed to be empty"
			}
			p.Line(margin, place+IdentifyDisk(disk)+notice)
			place = "mirrored to "
		}
		var others []string
		for _, disk := range plan.Writes {
			if !slices.ContainsFunc(os, func(o inspect.Disk) bool { return o.Name == disk.Name }) {
				others = append(others, disk.Name)
			}
		}
		if len(others) > 0 {
			p.Line(margin, "also WRITING to "+List(others, 8))
		} else if len(d.Facts.Disks) > len(os) {
			p.Line(margin, "no other disk is written")
		}
	case rules.Keep:
		name := d.Hostname
		if d.Installed.Stamp != nil {
			name = d.Installed.Stamp.Hostname
		}
		p.Line("KEEP  ", cmp.Or(name, "this machine")+" is already installed; nothing is written")
		p.Line("      ", "on "+IdentifyDisk(*d.Installed))
		p.refused(fmt.Sprint("the REINSTALL for generation ", d.Settings.Generation), plan.ReinstallRefused)
		p.refused("RETIRING it", plan.RetireRefused)
	case rules.Retire:
		p.retirement(plan)
	default:
		code := plan.Problems.ExitCode()
		if code == 0 {
			p.Line("UNDECIDED  ", "the assumed facts are not enough for a plan; see the warnings")
			return
		}
		why := refusals[problem.Kind(code)]
		if d.Retirement != nil {
			why = strings.Replace(why, "installing", "retiring", 1)
		}
		p.Line("REFUSE  ", fmt.Sprintf("%s; nothing is written (exit %d)", why, code))
	}
}

func (p *Page) refused(what string, reasons problem.List) {
	if len(reasons) > 0 {
		p.Line("      ", fmt.Sprintf("%s is REFUSED: %v", what, reasons[0]))
	}
	if len(reasons) > 1 {
		p.Line("      ", `the other reasons are under "Problems"`)
	}
}

// retirement lists every disk to erase, however many there are.
func (p *Page) retirement(plan *install.Plan) {
	const margin = "        "
	d := plan.Decision
	p.Line("RETIRE  ", fmt.Sprintf("%s by the rule at %s, then power off", cmp.Or(d.Hostname, "this machine"), plan.Retire.Pos))
	for _, disk := range plan.Writes {
		p.Line(margin, fmt.Sprintf("ERASING %s, method %s", IdentifyDisk(disk), plan.Retire.Method))
	}
	if len(plan.Writes) == 0 {
		p.Line(margin, "these facts show no disk to erase")
	} else if len(d.Facts.Disks) > len(plan.Writes) {
		p.Line(margin, "no other disk is written")
	}
}

func eraseNotice(disk inspect.Disk, settings rules.Settings) string {
	text := ", ERASING the data on it"
	switch disk.ContentWithout(settings.Saves) {
	case inspect.Empty:
		text = ", which is empty"
	case inspect.CoreOS:
		text = ", ERASING the CoreOS on it"
	}
	if slices.ContainsFunc(disk.Partitions, settings.Saves) {
		text += " except for the saved partitions"
	}
	return text
}
