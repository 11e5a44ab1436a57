package rules

import (
	"slices"
	"strconv"

	"example.com/piezo/internal/text/bondopt"
)

// bond resolves a bond's mode and options.
func (r *resolver) bond(l *link) {
	before := r.failures
	l.Mode = string(l.spec.Mode.getOr(r, "active-backup"))
	for key, v := range l.spec.Options {
		option, known := bondopt.Options[key]
		typed, ok := v.get(r)
		if !known || !ok {
			r.failures++
			continue
		}
		parsed, err := option.Parse(string(typed))
		if err != nil {
			r.invalid(v.pos, "the bond option %s: %v", key, err)
			r.failures++
		}
		if l.Options == nil {
			l.Options = map[string]string{}
		}
		l.Options[key] = parsed
	}
	if r.failures != before {
		return
	}
	if key, reason := bondopt.Conflict(l.Mode, l.Options); key != "" {
		r.invalid(l.spec.Options[key].pos, "the bond option %s %s", key, reason)
	} else {
		r.dropUnusedBondOptions(l)
	}
}

// number returns a numeric bond option, or fallback if it is not set.
func (l *link) number(option string, fallback int) int {
	if n, err := strconv.Atoi(l.Options[option]); err == nil {
		return n
	}
	return fallback
}

// dropUnusedBondOptions leaves out the options that NetworkManager or the kernel
// would ignore. It warns about them, and about settings that are likely to cut the link.
func (r *resolver) dropUnusedBondOptions(l *link) {
	warn := func(key, message string) {
		r.warn(l.spec.Options[key].pos, "the bond option %s %s", key, message)
	}
	drop := func(reason string, keys ...string) {
		for _, key := range keys {
			// Dumps of a running bond list every option, most of them switched off.
			if !slices.Contains([]string{"", "0", "none", "slow"}, l.Options[key]) {
				warn(key, "has no effect "+reason+"; remove it")
			}
			delete(l.Options, key)
		}
	}
	for key := range l.Options {
		if modes := bondopt.Options[key].Modes; modes != nil && !slices.Contains(modes, l.Mode) {
			drop("in the mode "+l.Mode, key)
		}
	}
	switch arp := l.number("arp_interval", 0) > 0; {
	case arp && l.number("miimon", 0) > 0:
		drop("together with miimon", "arp_interval", "arp_ip_target", "ns_ip6_target")
	case arp:
		drop("together with arp_interval", "updelay", "downdelay")
	case l.Options["miimon"] == "0":
		warn("miimon", "is 0, so the bond will not notice a failed link; remove it, or use arp_interval")
	}
	if l.Options["use_carrier"] == "0" {
		warn("use_carrier", "is 0, which newer kernels reject; remove it")
	}
}

// checkMinLinks refuses an LACP bond that can never have enough ports to come up.
func (r *resolver) checkMinLinks(l *link) {
	if least := l.number("min_links", 0); l.Mode == "802.3ad" && len(l.Ports) > 0 && least > len(l.Ports) {
		r.unsafe(l.spec.Options["min_links"].pos, "%s has %d ports and min_links is %d, so it would never come up; lower min_links", l.Name, len(l.Ports), least)
	}
}
