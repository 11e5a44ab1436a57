package rules

import "slices"

func (s *scope) settings() Settings {
	set := Settings{
		Kargs:          words(s, func(l *layer) []value[karg] { return l.Install.Kargs }),
		Console:        unique(words(s, func(l *layer) []value[console] { return l.Install.Console })),
		SavePartitions: s.savePartitions(),
		TakeOver:       s.takeOver(),
		Generation:     s.generation(),
		After:          string(single(s, "install.after", func(l *layer) *value[after] { return l.Install.After }).value.getOr(s, "reboot")),
	}
	if spec := single(s, "install.image", func(l *layer) *imageSpec { return l.Install.Image }).value; spec != nil {
		set.Image = &Image{
			URL: string(spec.URL.getOr(s, "")), File: string(spec.File.getOr(s, "")),
			SHA256: string(spec.SHA256.getOr(s, "")), Insecure: bool(spec.Insecure.getOr(s, false)), Pos: spec.pos,
		}
	}
	return set
}

func (s *scope) savePartitions() []string {
	return unique(words(s, func(l *layer) []value[partitionGlob] { return l.Install.SavePartitions }))
}

func (s *scope) takeOver() []string {
	return words(s, func(l *layer) []value[name] { return l.Install.TakeOver })
}

func (s *scope) generationSetter() setter[*value[generation]] {
	return single(s, "install.generation", func(l *layer) *value[generation] { return l.Install.Generation })
}

func (s *scope) generation() int {
	v := s.generationSetter().value
	if s.row != nil && s.row.generation != 0 {
		return int(s.row.generation)
	}
	return int(v.getOr(s, 1))
}

// inputs adds up a list of files. One that several layers name counts once, for the last of them.
func (s *scope) inputs(get func(*layer) []value[fleetPath]) []Input {
	var all []Input
	for i, l := range s.layers {
		for j := range get(l) {
			if in := s.input(setter[*value[fleetPath]]{l, &get(l)[j]}, s.layers[:i]); in != nil {
				all = append(slices.DeleteFunc(all, func(other Input) bool { return other.Path == in.Path && other.Root == in.Root }), *in)
			}
		}
	}
	return all
}

func (s *scope) input(named setter[*value[fleetPath]], below []*layer) *Input {
	file, ok := named.value.get(s)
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
