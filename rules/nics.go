package rules

func (r *resolver) listNICs() {
	r.nics = devicePool{noun: "port", key: "nics"}
	for i, subject := range r.subject.Devices("nics") {
		nic := r.facts.NICs[i]
		dev := &device{subject: subject, name: nic.Name, measure: float64(nic.Speed)}
		if nic.BMC {
			dev.excluded = "the BMC's own port"
		}
		r.nics.devices = append(r.nics.devices, dev)
	}
}

func (r *resolver) resolveNICs() bool {
	r.listNICs()
	r.nicRoles = map[string]NICRole{}
	specs := mergeMap(r, "the NIC role ", func(l *layer) map[string]*nicRoleSpec { return l.NICs })
	all := true
	for _, name := range sortedKeys(specs) {
		spec := specs[name].value
		chosen, ok := r.assign(&r.nics, name, &spec.roleSpec, &spec.Match.deviceMatch)
		role := NICRole{Pos: spec.pos}
		for _, i := range chosen {
			role.NICs = append(role.NICs, r.facts.NICs[i])
		}
		if ok {
			r.nicRoles[name] = role
		}
		all = all && ok
	}
	return all
}
