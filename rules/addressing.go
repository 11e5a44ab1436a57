package rules

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules/internal/scalar"
)

const minIPv6MTU = 1280

// resolveIP sets the IP settings of an interface, and reports those that cannot work.
func (r *resolver) resolveIP(l *link, earlier []Interface) {
	spec, before := l.spec, r.failures
	for i := range spec.Addresses {
		if p, ok := spec.Addresses[i].get(r); ok {
			r.checkAddress(p.Prefix, spec.Addresses[i].pos, append(slices.Clip(earlier), l.Interface))
			l.Addresses = append(l.Addresses, p.Prefix)
		}
	}
	r.resolveMethods(l)
	// If an address is invalid, errors that follow from it would only distract.
	addressesValid := r.failures == before
	for i := range spec.Routes {
		r.addRoute(l, &spec.Routes[i], addressesValid)
	}
	for _, hop := range l.nextHops {
		r.checkHop(l, "next hop", hop.address, hop.pos)
	}
	for i := range spec.Gateway {
		if gateway, ok := spec.Gateway[i].get(r); ok && addressesValid {
			r.checkGateway(l, gateway.Addr, spec.Gateway[i].pos)
			l.Gateways = append(l.Gateways, gateway.Addr)
		}
	}
	for i := range spec.DNS {
		if server, ok := spec.DNS[i].get(r); ok && addressesValid && r.checkFamily(l, server.Addr, spec.DNS[i].pos) {
			l.DNS = append(l.DNS, server.Addr)
		}
	}
	l.Search = validTexts(r, spec.Search)
	switch off := l.IPv4 == Off && l.IPv6 == Off; {
	case !addressesValid:
	case l.Bridge != "" && !off:
		r.invalid(l.Pos, "%s is a port of %s and cannot have an address; move its IP settings to the bridge", l.Name, l.Bridge)
	case off && l.Search != nil:
		r.invalid(spec.Search[0].pos, "%s has neither IPv4 nor IPv6, so search has no effect; move it to an interface with an address", l.Name)
	case l.IPv6 != Off && l.MTU != 0 && l.MTU < minIPv6MTU:
		r.invalid(spec.MTU.pos, "IPv6 needs an MTU of at least %d; raise it or set ipv6: off", minIPv6MTU)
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

func (r *resolver) resolveMethods(l *link) {
	spec, before := l.spec, r.failures
	l.IPv4, l.IPv6 = Off, Off
	if len(spec.Addresses) == 0 && !l.isParent && l.Bridge == "" {
		l.IPv4, l.IPv6 = DHCP, Auto
	}
	if on, ok := spec.DHCP.get(r); ok && bool(on) {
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
	l.IPv4, l.IPv6 = spec.IPv4.getOr(r, l.IPv4), spec.IPv6.getOr(r, l.IPv6)
	if l.IPv4 == Auto {
		l.IPv4 = DHCP
	}
	if r.failures > before || len(l.Addresses) < len(spec.Addresses) {
		return
	}
	for is4, method := range map[bool]Method{true: l.IPv4, false: l.IPv6} {
		switch {
		case method == Static && !l.hasStatic(is4):
			r.invalid(l.Pos, "%s of %s is static and has no address; add one to addresses", family(is4), l.Name)
		case method == Off && l.hasStatic(is4):
			r.invalid(l.Pos, "%s of %s is off and has an address; remove one or the other", family(is4), l.Name)
		}
	}
}

func (r *resolver) checkAddress(p netip.Prefix, pos problem.Pos, interfaces []Interface) {
	a := p.Addr()
	if a.IsUnspecified() || a.IsMulticast() || a.IsLoopback() || p.Bits() == 0 || isNetworkOrBroadcast(p, a) {
		r.invalid(pos, "%s is not a valid host address; check it and its prefix length", p)
	}
	for _, other := range interfaces {
		if !a.IsLinkLocalUnicast() && slices.ContainsFunc(other.Addresses, func(q netip.Prefix) bool { return q.Addr() == a }) {
			r.invalid(pos, "%s is already used on %s; give each interface its own address", a, other.Name)
		}
	}
}

// isNetworkOrBroadcast reports whether a is the network or broadcast address of an IPv4 subnet.
func isNetworkOrBroadcast(subnet netip.Prefix, a netip.Addr) bool {
	if !a.Is4() || subnet.Bits() > 30 {
		return false
	}
	mask := ^uint32(0) >> subnet.Bits()
	host := binary.BigEndian.Uint32(a.AsSlice()) & mask
	return host == 0 || host == mask
}

func (r *resolver) checkFamily(l *link, a netip.Addr, pos problem.Pos) bool {
	if l.method(a) == Off {
		r.invalid(pos, "%s needs %s, which is off on %s; give the interface such an address, or move this setting to another interface", a, family(a.Is4()), l.Name)
	}
	return l.method(a) != Off
}

func (r *resolver) checkGateway(l *link, gateway netip.Addr, pos problem.Pos) {
	switch is4 := gateway.Is4(); {
	case !l.hasStatic(is4):
		r.invalid(pos, "the gateway %s needs a static %s address on %s; add one to addresses", gateway, family(is4), l.Name)
	case slices.ContainsFunc(l.Gateways, func(other netip.Addr) bool { return other.Is4() == is4 }):
		r.invalid(pos, "%s has a second %s gateway; keep one, and put the other under routes with a metric", l.Name, family(is4))
	default:
		r.checkHop(l, "gateway", gateway, pos)
	}
}

// checkHop refuses a router outside the interface's subnets, which is nearly always a typo.
// NetworkManager would look for it on the link, so it is accepted where that is clearly meant.
func (r *resolver) checkHop(l *link, what string, hop netip.Addr, pos problem.Pos) {
	var subnets []string
	reached := hop.IsLinkLocalUnicast() || slices.ContainsFunc(l.Routes, func(route Route) bool { return !route.Via.IsValid() && route.To.Contains(hop) })
	for _, p := range l.Addresses {
		if p.Addr() == hop {
			r.invalid(pos, "the %s %s is this machine's own address; give the router's address", what, hop)
			return
		}
		reached = reached || p.Contains(hop) && !isNetworkOrBroadcast(p, hop) || p.IsSingleIP() && p.Addr().Is4() == hop.Is4()
		subnets = append(subnets, p.Masked().String())
	}
	if !reached {
		r.invalid(pos, "the %s %s is outside the subnet of %s (%s); correct one of them or, if it is on the same link, add routes: [{to: %s}]",
			what, hop, l.Name, scalar.List(subnets), netip.PrefixFrom(hop, hop.BitLen()))
	}
}

func (r *resolver) addRoute(l *link, spec *routeSpec, addressesValid bool) {
	to, ok := spec.To.get(r)
	route := Route{To: to.Prefix, Via: spec.Via.getOr(r, address{}).Addr, Metric: int(spec.Metric.getOr(r, 0)), Table: int(spec.Table.getOr(r, 0))}
	switch {
	case !ok || !addressesValid || !r.checkFamily(l, to.Addr(), spec.To.pos):
		return
	case route.To != route.To.Masked():
		r.invalid(spec.To.pos, "%s is not a network address; did you mean %s?", route.To, route.To.Masked())
	case !route.Via.IsValid():
	case route.Via.Is4() != to.Addr().Is4():
		r.invalid(spec.Via.pos, "the route to %s needs a next hop of the same family", route.To)
	case l.method(route.Via) == Static:
		l.nextHops = append(l.nextHops, nextHop{route.Via, spec.Via.pos})
	}
	l.Routes = append(l.Routes, route)
}
