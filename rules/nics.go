package rules

func (s *scope) offerNICs() {
	s.nics = assignment{noun: "port", key: "nics"}
	for i, subject := range s.subject.read(machineFacts.facts["nics"]).items {
		nic := s.facts.NICs[i]
		it := &item{subject: subject, name: nic.Name, measure: float64(nic.Speed)}
		if nic.BMC {
			it.barred = "the BMC's own port"
		}
		s.nics.items = append(s.nics.items, it)
	}
}

func (s *scope) resolveNICs() bool {
	s.offerNICs()
	s.nicRoles = map[string]NICRole{}
	specs := byKey(s, "the NIC role ", func(l *layer) map[string]*nicRoleSpec { return l.NICs })
	all := true
	for _, name := range sortedKeys(specs) {
		spec := specs[name].value
		chosen, ok := s.assign(&s.nics, name, &spec.roleSpec, &spec.Match.roleMatch)
		role := NICRole{Pos: spec.pos}
		for _, i := range chosen {
			role.NICs = append(role.NICs, s.facts.NICs[i])
		}
		if ok {
			s.nicRoles[name] = role
		}
		all = all && ok
	}
	return all
}
