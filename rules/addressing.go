package rules

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"example.com/piezo/internal/text/problem"
)

const minIPv6MTU = 1280

// address gives an interface its IP settings, and reports those that could not work.
func (s *scope) address(l *link, earlier []Interface) {
	spec, before := l.spec, s.misses
	for i := range spec.Addresses {
		if p, ok := spec.Addresses[i].get(s); ok {
			s.checkAddress(p.Prefix, spec.Addresses[i].pos, append(slices.Clip(earlier), l.Interface))
			l.Addresses = append(l.Addresses, p.Prefix)
		}
	}
	s.methods(l)
	// With an address missing, what follows from that would be noise.
	sound := s.misses == before
	for i := range spec.Gateway {
		if gateway, ok := spec.Gateway[i].get(s); ok && sound {
			s.checkGateway(l, gateway.Addr, spec.Gateway[i].pos)
			l.Gateways = append(l.Gateways, gateway.Addr)
		}
	}
	for i := range spec.DNS {
		if server, ok := spec.DNS[i].get(s); ok && sound && s.checkFamily(l, server.Addr, spec.DNS[i].pos) {
			l.DNS = append(l.DNS, server.Addr)
		}
	}
	for _, name := range list(s, spec.Search) {
		l.Search = append(l.Search, string(name))
	}
	for i := range spec.Routes {
		s.route(l, &spec.Routes[i], sound)
	}
	switch off := l.IPv4 == Off && l.IPv6 == Off; {
	case !sound:
	case l.Bridge != "" && !off:
		s.invalid(l.Pos, "%s is a port of %s and takes no address; move its IP settings to the bridge", l.Name, l.Bridge)
	case off && l.Search != nil:
		s.invalid(spec.Search[0].pos, "%s has neither IPv4 nor IPv6, so search has no effect; move it", l.Name)
	case l.IPv6 != Off && l.MTU != 0 && l.MTU < minIPv6MTU:
		s.invalid(spec.MTU.pos, "IPv6 needs an MTU of %d; raise it or set ipv6: off", minIPv6MTU)
	}
}

func (l *link) hasStatic(is4 bool) bool {
	return slices.ContainsFunc(l.Addresses, func(p netip.Prefix) bool { return p.Addr().Is4() == is4 })
}

func (l *link) method(a netip.Addr) Method {
	if a.Is4() {
		return l.IPv4
	}
	return l.IPv6
}

func family(is4 bool) string {
	if is4 {
		return "IPv4"
	}
	return "IPv6"
}

func (s *scope) methods(l *link) {
	spec, before := l.spec, s.misses
	l.IPv4, l.IPv6 = Off, Off
	if len(spec.Addresses) == 0 && !l.carries && l.Bridge == "" {
		l.IPv4, l.IPv6 = DHCP, Auto
	}
	if on, ok := spec.DHCP.get(s); ok && bool(on) {
		l.IPv4 = DHCP
	} else if ok {
		l.IPv4, l.IPv6 = Off, Off
	}
	if l.hasStatic(true) && l.IPv4 == Off {
		l.IPv4 = Static
	}
	if l.hasStatic(false) {
		l.IPv6 = Static
	}
	l.IPv4, l.IPv6 = spec.IPv4.getOr(s, l.IPv4), spec.IPv6.getOr(s, l.IPv6)
	if l.IPv4 == Auto {
		l.IPv4 = DHCP
	}
	if s.misses > before || len(l.Addresses) < len(spec.Addresses) {
		return
	}
	for is4, method := range map[bool]Method{true: l.IPv4, false: l.IPv6} {
		switch {
		case method == Static && !l.hasStatic(is4):
			s.invalid(l.Pos, "%s of %s is static and has no address; add one to addresses", family(is4), l.Name)
		case method == Off && l.hasStatic(is4):
			s.invalid(l.Pos, "%s of %s is off and has an address; remove one or the other", family(is4), l.Name)
		}
	}
}

func (s *scope) checkAddress(p netip.Prefix, pos problem.Pos, interfaces []Interface) {
	a := p.Addr()
	if a.IsUnspecified() || a.IsMulticast() || a.IsLoopback() || p.Bits() == 0 || isEdge(p, a) {
		s.invalid(pos, "%s is no address for a host; check it and its prefix length", p)
	}
	for _, other := range interfaces {
		if !a.IsLinkLocalUnicast() && slices.ContainsFunc(other.Addresses, func(q netip.Prefix) bool { return q.Addr() == a }) {
			s.invalid(pos, "%s is on %s already; give each interface its own address", a, other.Name)
		}
	}
}

// isEdge reports whether a is an IPv4 subnet's own or its broadcast address.
func isEdge(subnet netip.Prefix, a netip.Addr) bool {
	if !a.Is4() || subnet.Bits() > 30 {
		return false
	}
	mask := ^uint32(0) >> subnet.Bits()
	host := binary.BigEndian.Uint32(a.AsSlice()) & mask
	return host == 0 || host == mask
}

func (s *scope) checkFamily(l *link, a netip.Addr, pos problem.Pos) bool {
	if l.method(a) == Off {
		s.invalid(pos, "%s needs %s, which is off on %s; give the interface such an address, or move this", a, family(a.Is4()), l.Name)
	}
	return l.method(a) != Off
}

func (s *scope) checkGateway(l *link, gateway netip.Addr, pos problem.Pos) {
	switch is4 := gateway.Is4(); {
	case !l.hasStatic(is4):
		s.invalid(pos, "the gateway %s needs a static %s address on %s; add one to addresses", gateway, family(is4), l.Name)
	case slices.ContainsFunc(l.Gateways, func(other netip.Addr) bool { return other.Is4() == is4 }):
		s.invalid(pos, "%s has a second %s gateway; keep one, and put the other under routes with a metric", l.Name, family(is4))
	default:
		s.checkHop(l, "gateway", gateway, pos)
	}
}

func (s *scope) checkHop(l *link, what string, hop netip.Addr, pos problem.Pos) {
	var subnets []string
	reached := hop.Is6() && hop.IsLinkLocalUnicast()
	for _, p := range l.Addresses {
		if p.Addr() == hop {
			s.invalid(pos, "the %s %s is this machine's own address; name the router", what, hop)
			return
		}
		reached = reached || p.Contains(hop) && !isEdge(p, hop)
		subnets = append(subnets, p.Masked().String())
	}
	if !reached {
		s.invalid(pos, "the %s %s is outside the subnet of %s (%s); correct one of them", what, hop, l.Name, brief(subnets))
	}
}

func (s *scope) route(l *link, spec *routeSpec, sound bool) {
	to, ok := spec.To.get(s)
	r := Route{To: to.Prefix, Via: spec.Via.getOr(s, address{}).Addr, Metric: int(spec.Metric.getOr(s, 0)), Table: int(spec.Table.getOr(s, 0))}
	switch {
	case !ok || !sound || !s.checkFamily(l, to.Addr(), spec.To.pos):
		return
	case r.To != r.To.Masked():
		s.invalid(spec.To.pos, "%s is no network; did you mean %s?", r.To, r.To.Masked())
	case !r.Via.IsValid():
	case r.Via.Is4() != to.Addr().Is4():
		s.invalid(spec.Via.pos, "the route to %s needs a next hop of the same family", r.To)
	case l.method(r.Via) == Static:
		s.checkHop(l, "next hop", r.Via, spec.Via.pos)
	}
	l.Routes = append(l.Routes, r)
}
