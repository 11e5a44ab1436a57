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
		for _, arg := range validValues(r, l.Install.Kargs) {
			lists[i] = append(lists[i], string(arg))
		}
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

// inputs joins the lists of files. A file that several layers name counts once, for the last of them.
func (r *resolver) inputs(get func(*layer) []value[fleetPath]) []Input {
	var all []Input
	for i, l := range r.layers {
		for j := range get(l) {
			if in := r.input(setter[*value[fleetPath]]{l, &get(l)[j]}, r.layers[:i]); in != nil {
				all = appendInput(all, *in)
			}
		}
	}
	return all
}

func (r *resolver) input(named setter[*value[fleetPath]], below []*layer) *Input {
	file, ok := named.value.get(r)
	if !ok {
		return nil
	}
	in := named.layer.input(file, named.value.pos)
	for _, other := range below {
		if other.rank == named.layer.rank {
			break
		}
		in.Overrides = append(in.Overrides, other.Name)
	}
	in.Overrides = append(in.Overrides, names(named.layer.overrides)...)
	return &in
}
