package render

import (
	"path"
	"weak"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// Check reports what is wrong with a fleet's inputs whatever the machine.
func (r *Renderer) Check(fleet *rules.Fleet) problem.List {
	j := &job{Renderer: r, fleet: weak.Make(fleet)}
	templates, machineConfigs, bases, pools := fleet.Inputs()
	for _, in := range templates {
		j.checkTemplate(in)
	}
	for role, inputs := range map[string][]rules.Input{machineConfigRole: machineConfigs, baseRole: bases, poolRole: pools} {
		for _, in := range inputs {
			j.literal(in, role)
		}
	}
	return j.problems.Sorted()
}

// checkTemplate goes as far as is possible without a machine.
func (j *job) checkTemplate(in rules.Input) {
	t := j.parse(in)
	if t == nil {
		return
	}
	if t.Static() {
		if f := j.template(in, nil); f != nil {
			j.inlineSize = 0
			j.inlineConfigs(f.config, []*fragment{f}, 0)
		}
		return
	}
	f := &fragment{input: in, out: t.Outline()}
	if f.out != nil && j.shape(t, f) != nil {
		d := decoder{files: &localFiles{root: in.Root, folder: path.Dir(in.Path)}}
		d.document(f.root)
		j.adopt(f, d.problems)
	}
}
