package render

import (
	"weak"

	"example.com/piezo/render/internal/butane"
	"example.com/piezo/rules"
)

// Check reports the mistakes in a fleet's inputs that do not depend on any machine.
func (r *Renderer) Check(fleet *rules.Fleet) rules.Problems {
	j := &job{Renderer: r, fleet: weak.Make(fleet)}
	templates, machineConfigs, bases, pools := fleet.Inputs()
	for _, in := range templates {
		j.checkTemplate(in)
	}
	for kind, inputs := range map[string][]rules.Input{machineConfigKind: machineConfigs, baseKind: bases, poolKind: pools} {
		for _, in := range inputs {
			j.readStatic(in, kind)
		}
	}
	return j.problems.Sorted()
}

// checkTemplate checks as much as is possible without a machine.
func (j *job) checkTemplate(in rules.Input) {
	t := j.parseTemplate(in)
	if t == nil {
		return
	}
	if t.Static() {
		if f := j.renderTemplate(in, nil); f != nil {
			j.inlineSize = 0
			j.inlineConfigs(f.config, []*fragment{f}, 0)
		}
		return
	}
	if f := (&fragment{input: in, out: t.Outline()}); f.out != nil {
		if doc := j.parseOutput(t, f); doc != nil {
			j.addProblems(f, butane.Check(doc, filesDirOf(in)))
		}
	}
}
