package rules

import "example.com/piezo/internal/text/kargs"

func (r *resolver) settings() Settings {
	set := Settings{
		Kargs:          r.kargs(),
		Console:        unique(joinLists(r, func(l *layer) []value[console] { return l.Install.Console })),
		SavePartitions: r.savePartitions(),
		IgnitionSpec:   string(mergeValue(r, "install.ignition_spec", func(l *layer) *value[ignitionSpec] { return l.Install.IgnitionSpec }).value.getOr(r, "")),
		TakeOver:       r.takeOver(),
		Generation:     r.generation(),
		After:          string(mergeValue(r, "install.after", func(l *layer) *value[afterInstall] { return l.Install.After }).value.getOr(r, "reboot")),
		Confirm:        bool(mergeValue(r, "install.confirm", func(l *layer) *value[boolean] { return l.Install.Confirm }).value.getOr(r, false)),
	}
	if spec := mergeValue(r, "install.image", func(l *layer) *imageSpec { return l.Install.Image }).value; spec != nil {
		set.Image = &Image{
			URL: string(spec.URL.getOr(r, "")), File: string(spec.File.getOr(r, "")),
			SHA256: string(spec.SHA256.getOr(r, "")), Insecure: bool(spec.Insecure.getOr(r, false)), Pos: spec.pos,
		}
	}
	return set
}

func (r *resolver) kargs() []string {
	lists := make([][]string, len(r.layers))
	for i, l := range r.layers {
		lists[i] = validTexts(r, l.Install.Kargs)
	}
	return kargs.Join(lists...)
}

func (r *resolver) savePartitions() []string {
	return unique(joinLists(r, func(l *layer) []value[partitionGlob] { return l.Install.SavePartitions }))
}

func (r *resolver) takeOver() []string {
	return joinLists(r, func(l *layer) []value[name] { return l.Install.TakeOver })
}

func (r *resolver) generationSetter() setter[*value[generation]] {
	return mergeValue(r, "install.generation", func(l *layer) *value[generation] { return l.Install.Generation })
}

func (r *resolver) generation() int {
	v := r.generationSetter().value
	if r.row != nil && r.row.Generation != 0 {
		return r.row.Generation
	}
	return int(v.getOr(r, 1))
}
