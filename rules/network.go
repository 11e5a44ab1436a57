package rules

import (
	"net/netip"
	"slices"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules/internal/scalar"
)

const defaultMTU = 1500

// A link is an interface that is being resolved.
type link struct {
	Interface
	spec *interfaceSpec
	// isParent is set on a VLAN's parent, which needs no address of its own.
	isParent bool
	nextHops []nextHop // checked once all routes are known
}

type nextHop struct {
	address netip.Addr
	pos     problem.Pos
}

// A topology ties interfaces to ports and to each other.
type topology struct {
	*resolver
	links map[string]*link
	users map[string]string // the interface that has each NIC role
}

// network resolves the interfaces, and reports whether it found no problem.
func (r *resolver) network() ([]Interface, bool) {
	failures := r.failures
	specs := mergeMap(r, "the interface ", r.interfacesOf)
	if named := r.failures == failures; !named || len(specs) == 0 {
		return nil, named
	}
	before := len(r.problems)
	t := topology{r, map[string]*link{}, map[string]string{}}
	for name, one := range specs {
		t.links[name] = r.newLink(name, one.value)
	}
	for _, name := range sortedKeys(specs) {
		t.attachPorts(t.links[name])
	}
	for _, name := range sortedKeys(specs) {
		t.attachParent(t.links[name])
	}
	var all []Interface
	for _, name := range sortedKeys(t.links) {
		l := t.links[name]
		t.checkStack(l)
		r.checkMinLinks(l)
		r.resolveIP(l, all)
		all = append(all, l.Interface)
	}
	return all, !r.problems[before:].Fatal()
}

func (r *resolver) newLink(name string, spec *interfaceSpec) *link {
	l := &link{spec: spec, Interface: Interface{Name: name, Type: ethernet, MTU: int(spec.MTU.getOr(r, 0)), Pos: spec.pos}}
	switch {
	case spec.Parent != nil || spec.ID != nil:
		l.Type = vlan
	case spec.Mode != nil:
		l.Type = bond
	}
	l.Type = string(spec.Type.getOr(r, linkType(l.Type)))
	switch {
	case l.Type != ethernet && slices.Contains([]string{"lo", "all", "default", "bonding_masters"}, name):
		r.invalid(l.Pos, "the kernel reserves the interface name %s; choose another", name)
	case l.Type == vlan && (spec.Parent == nil || spec.ID == nil || spec.Ports != nil):
		r.invalid(l.Pos, "the VLAN %s needs parent and id, and cannot have ports", name)
	case l.Type != vlan && (spec.Parent != nil || spec.ID != nil):
		r.invalid(l.Pos, "parent and id are for a VLAN, and %s has the type %s", name, l.Type)
	case l.Type != bond && (spec.Mode != nil || spec.Options != nil):
		r.invalid(l.Pos, "mode and options are for a bond, and %s has the type %s", name, l.Type)
	case len(spec.Ports) == 0 && (l.Type == ethernet || l.Type == bond):
		r.invalid(l.Pos, "%s has no ports; name a role from nics", name)
	case l.Type == bond:
		r.bond(l)
	}
	l.ID = int(spec.ID.getOr(r, 0))
	return l
}

func (t topology) attachPorts(l *link) {
	for i := range l.spec.Ports {
		pos := l.spec.Ports[i].pos
		name, ok := l.spec.Ports[i].get(t.resolver)
		switch other := t.links[string(name)]; {
		case !ok:
		case l.Type != bridge || other == nil || other == l:
			t.attachRole(l, string(name), pos)
		case other.Type == bridge || other.Bridge != "":
			t.invalid(pos, "%s cannot be a port of %s: it is a bridge itself, or already a port of another bridge", name, l.Name)
		default:
			other.Bridge = l.Name
		}
	}
	if l.Type == ethernet && len(l.Ports) > 1 {
		t.invalid(l.Pos, "%s has %d ports and an ethernet interface can have only one; make it a bond, or use a role with count: 1", l.Name, len(l.Ports))
	}
}

func (t topology) attachRole(l *link, name string, pos problem.Pos) {
	role, filled := t.nicRoles[name]
	switch _, defined := t.section("nics")[name]; {
	case !defined:
		t.invalid(pos, "no NIC role or interface is named %s; %s", scalar.Quote(name), problem.Suggest(name, append(sortedKeys(t.section("nics")), sortedKeys(t.links)...)))
	case t.users[name] != "":
		t.invalid(pos, "the ports of the role %s already belong to %s; use that interface as the parent or port", name, t.users[name])
	case filled && len(role.NICs) == 0 && l.Type != bridge:
		t.unsafe(pos, "%s would have no port, since none matches the role %s; check the cabling", l.Name, name)
	}
	t.users[name] = l.Name
	for _, nic := range role.NICs {
		if nic.Type != "" {
			t.unsafe(pos, "%s is %s, so %s cannot use it; choose another port", nic.Name, notEthernet(nic), l.Name)
		} else if nic.MAC == "" {
			t.unsafe(pos, "%s has no permanent MAC to bind %s to; choose another port", nic.Name, l.Name)
		}
	}
	l.Ports = append(l.Ports, role.NICs...)
}

// attachParent lets a VLAN name a NIC role, and adds the interface that this implies.
func (t topology) attachParent(l *link) {
	name, ok := l.spec.Parent.get(t.resolver)
	if !ok {
		return
	}
	l.Parent = string(name)
	if user := t.links[t.users[l.Parent]]; t.links[l.Parent] == nil && user != nil && user.Type == ethernet {
		l.Parent = user.Name
	}
	if t.links[l.Parent] == nil {
		spec := &interfaceSpec{origin: l.spec.Parent.origin, Ports: []value[text]{*l.spec.Parent}}
		parent := t.newLink(l.Parent, spec)
		t.attachPorts(parent)
		t.links[l.Parent] = parent
	}
	t.links[l.Parent].isParent = true
	// Jumbo frames need the same MTU on every interface below, also through another VLAN.
	for below := t.links[l.Parent]; below != nil && below.spec.MTU == nil && l.MTU > max(below.MTU, defaultMTU); below = t.links[below.Parent] {
		below.MTU = l.MTU
	}
}

func (t topology) checkStack(l *link) {
	if parent := t.links[l.Parent]; parent != nil && parent.MTU != 0 && l.MTU > parent.MTU {
		pos := l.Pos // it may have its MTU from a VLAN on top of it
		if l.spec.MTU != nil {
			pos = l.spec.MTU.pos
		}
		t.invalid(pos, "the MTU of %s is above the %d of its parent %s; raise the parent's MTU", l.Name, parent.MTU, parent.Name)
	}
	for _, name := range sortedKeys(t.links) {
		if other := t.links[name]; name < l.Name && l.Parent != "" && other.Parent == l.Parent && other.ID == l.ID && l.ID != 0 {
			t.invalid(l.Pos, "%s and %s are both VLAN %d on %s; remove one", name, l.Name, l.ID, l.Parent)
		}
	}
	below := l
	for range len(t.links) {
		if below = t.links[below.Parent]; below == nil {
			return
		}
		if below == l || below.Name == l.Bridge {
			t.invalid(l.Pos, "%s is stacked on itself; give it another parent", l.Name)
			return
		}
	}
}

// interfacesOf returns a layer's interfaces by the names that they have on this machine.
func (r *resolver) interfacesOf(l *layer) map[string]*interfaceSpec {
	if len(l.Network) == 0 {
		return nil
	}
	named := make(map[string]*interfaceSpec, len(l.Network))
	for _, key := range sortedKeys(l.Network) {
		spec := l.Network[key]
		name, ok := interfaceName(key), true
		if spec.name.template != nil {
			name, ok = spec.name.get(r)
		}
		if other := named[string(name)]; other != nil {
			r.invalid(spec.pos, "this interface and the one at %s are both named %s on this machine; give them different names", other.pos, name)
		} else if ok {
			named[string(name)] = spec
		}
	}
	return named
}
