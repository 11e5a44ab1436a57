package rules

import "example.com/piezo/inspect"

func (r *resolver) listNICs() {
	r.nics = devicePool{noun: "port", key: "nics", systemRoles: r.networkRoles()}
	for i, subject := range r.subject.Devices("nics") {
		nic := r.facts.NICs[i]
		dev := &device{subject: subject, name: nic.Name, measure: float64(nic.Speed)}
		if nic.BMC {
			dev.excluded = "the BMC's own port"
		}
		if nic.Type != "" {
			dev.unfit = notEthernet(nic)
		}
		r.nics.devices = append(r.nics.devices, dev)
	}
}

func notEthernet(nic inspect.NIC) string {
	return "not an Ethernet port (its type is " + nic.Type + ")"
}

// networkRoles returns the names that interfaces give as ports or parents. A name that
// comes from a template action is not known yet, so attachRole checks the ports again.
func (r *resolver) networkRoles() (names []string) {
	for _, l := range r.layers {
		for _, spec := range l.Network {
			for _, port := range spec.Ports {
				names = append(names, string(port.val))
			}
			if spec.Parent != nil {
				names = append(names, string(spec.Parent.val))
			}
		}
	}
	return names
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
