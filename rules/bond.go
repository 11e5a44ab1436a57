package rules

import (
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules/internal/scalar"
)

// A bondOption says which values NetworkManager and the kernel accept for an
// option. NetworkManager rejects the whole profile for one bad value.
type bondOption struct {
	parse func(string) (string, error) // returns the value as NetworkManager spells it
	modes []string                     // the modes in which it has an effect; nil means all
}

var (
	lacpModes = []string{"802.3ad"}
	arpModes  = []string{"balance-rr", "active-backup", "balance-xor", "broadcast"}
)

// bondOptions has every option except the mode and those that name a port.
var bondOptions = map[string]bondOption{
	"ad_actor_sys_prio": {numberIn(1, 65535), lacpModes},
	"ad_actor_system":   {parseActorSystem, lacpModes},
	"ad_select":         {oneOf("stable", "bandwidth", "count"), nil},
	"ad_user_port_key":  {numberIn(0, 1023), lacpModes},
	"all_slaves_active": {parseSwitch, nil},
	"arp_all_targets":   {oneOf("any", "all"), nil},
	"arp_interval":      {numberIn(0, math.MaxInt32), arpModes},
	"arp_ip_target":     {monitorTargets(true), arpModes},
	"arp_missed_max":    {numberIn(0, 255), arpModes},
	"arp_validate":      {oneOf("none", "active", "backup", "all", "filter", "filter_active", "filter_backup"), arpModes},
	"balance-slb":       {parseSwitch, []string{"balance-xor"}},
	"downdelay":         {numberIn(0, math.MaxInt32), nil},
	"fail_over_mac":     {oneOf("none", "active", "follow"), nil},
	"lacp_active":       {parseSwitch, lacpModes},
	"lacp_rate":         {oneOf("slow", "fast"), lacpModes},
	"lp_interval":       {numberIn(1, math.MaxInt32), nil},
	"miimon":            {numberIn(0, math.MaxInt32), nil},
	"min_links":         {numberIn(0, math.MaxInt32), nil},
	"ns_ip6_target":     {monitorTargets(false), arpModes},
	"num_grat_arp":      {numberIn(0, 255), nil},
	"num_unsol_na":      {numberIn(0, 255), nil},
	"packets_per_slave": {numberIn(0, 65535), []string{"balance-rr"}},
	"peer_notif_delay":  {numberIn(0, 300_000), nil},
	"primary_reselect":  {oneOf("always", "better", "failure"), nil},
	"resend_igmp":       {numberIn(0, 255), nil},
	"tlb_dynamic_lb":    {parseSwitch, []string{"balance-tlb", "balance-alb"}},
	"updelay":           {numberIn(0, math.MaxInt32), nil},
	"use_carrier":       {parseSwitch, nil},
	"xmit_hash_policy":  {oneOf("layer2", "layer3+4", "layer2+3", "encap2+3", "encap3+4", "vlan+srcmac"), nil},
}

func numberIn(low, high int) func(string) (string, error) {
	return func(s string) (string, error) {
		n, err := scalar.Int[int](s, low, high)
		return strconv.Itoa(n), err
	}
}

// oneOf accepts a name, or the kernel's number for it, which is its index.
func oneOf(names ...string) func(string) (string, error) {
	return func(s string) (string, error) {
		if i, err := strconv.Atoi(s); err == nil && 0 <= i && i < len(names) {
			return names[i], nil
		}
		if name := strings.ToLower(s); slices.Contains(names, name) {
			return name, nil
		}
		return "", fmt.Errorf("%s is not a valid value; %s", scalar.Quote(s), problem.Suggest(s, names))
	}
}

// parseSwitch also accepts the words that nmstate uses. NetworkManager needs the number.
func parseSwitch(s string) (string, error) {
	switch on, ok := yamldoc.Bool(s); {
	case on, strings.EqualFold(s, "delivered"):
		return "1", nil
	case ok, strings.EqualFold(s, "dropped"):
		return "0", nil
	}
	return "", fmt.Errorf("%s is not a valid value; use 1 or 0", scalar.Quote(s))
}

func parseActorSystem(s string) (string, error) {
	mac, err := net.ParseMAC(s)
	if err != nil || len(mac) != 6 || mac[0]&1 != 0 {
		return "", fmt.Errorf("%s is not a unicast MAC; write it as 02:00:5e:10:00:01", scalar.Quote(s))
	}
	return mac.String(), nil
}

func monitorTargets(is4 bool) func(string) (string, error) {
	const maxTargets = 16 // the kernel's limit
	return func(s string) (string, error) {
		targets := strings.Split(s, ",")
		for i, target := range targets {
			a, err := address{}.parse(target)
			if err != nil || a.Is4() != is4 || a.Addr == netip.AddrFrom4([4]byte{255, 255, 255, 255}) {
				return "", fmt.Errorf("%s is not the %s address of a host; separate several addresses with commas", scalar.Quote(target), family(is4))
			}
			targets[i] = a.String()
		}
		if len(targets) > maxTargets {
			return "", fmt.Errorf("%d addresses are more than the kernel's limit of %d", len(targets), maxTargets)
		}
		return strings.Join(targets, ","), nil
	}
}

// bond resolves a bond's mode and options.
func (r *resolver) bond(l *link) {
	before := r.failures
	l.Mode = string(l.spec.Mode.getOr(r, "active-backup"))
	for key, v := range l.spec.Options {
		option, known := bondOptions[key]
		typed, ok := v.get(r)
		if !known || !ok {
			r.failures++
			continue
		}
		parsed, err := option.parse(string(typed))
		if err != nil {
			r.invalid(v.pos, "the bond option %s: %v", key, err)
			r.failures++
		}
		if l.Options == nil {
			l.Options = map[string]string{}
		}
		l.Options[key] = parsed
	}
	if r.failures == before && !r.rejectBondOptions(l) {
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

// rejectBondOptions reports the first combination for which NetworkManager rejects the profile.
func (r *resolver) rejectBondOptions(l *link) bool {
	if len(l.Options) == 0 {
		return false
	}
	const defaultMIIMon = 100
	o, miimon, arp := l.Options, l.number("miimon", defaultMIIMon), l.number("arp_interval", 0) > 0
	wrongMode := func(key string) string {
		return fmt.Sprintf("does not work in the mode %s; it is for %s", l.Mode, strings.Join(bondOptions[key].modes, ", "))
	}
	const needsMIIMon, needsInterval = "needs link monitoring; remove it, or set miimon above 0", "needs an arp_interval above 0; add one"
	for _, c := range []struct {
		key      string
		rejected bool
		message  string
	}{
		{"lacp_rate", o["lacp_rate"] == "fast" && l.Mode != "802.3ad", wrongMode("lacp_rate")},
		{"balance-slb", o["balance-slb"] == "1" && l.Mode != "balance-xor", wrongMode("balance-slb")},
		{"xmit_hash_policy", o["balance-slb"] == "1" && o["xmit_hash_policy"] != "vlan+srcmac", "must be vlan+srcmac with balance-slb; change or remove it"},
		{"arp_interval", arp && (l.Mode == "balance-tlb" || l.Mode == "balance-alb"), wrongMode("arp_interval")},
		{"arp_interval", arp && o["arp_ip_target"] == "" && o["ns_ip6_target"] == "", "needs arp_ip_target or ns_ip6_target; add one"},
		{"arp_ip_target", !arp, needsInterval},
		{"ns_ip6_target", !arp, needsInterval},
		{"updelay", miimon == 0 && o["updelay"] != "0", needsMIIMon},
		{"downdelay", miimon == 0 && o["downdelay"] != "0", needsMIIMon},
		{"peer_notif_delay", miimon == 0 && o["peer_notif_delay"] != "0", needsMIIMon},
		{"peer_notif_delay", miimon > 0 && !arp && l.number("peer_notif_delay", 0)%miimon != 0, fmt.Sprintf("must be a multiple of miimon, which is %d", miimon)},
		{"num_unsol_na", o["num_grat_arp"] != "" && o["num_grat_arp"] != o["num_unsol_na"], "is the same kernel setting as num_grat_arp; keep one of them"},
	} {
		if c.rejected && o[c.key] != "" {
			r.invalid(l.spec.Options[c.key].pos, "the bond option %s %s", c.key, c.message)
			return true
		}
	}
	return false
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
		if modes := bondOptions[key].modes; modes != nil && !slices.Contains(modes, l.Mode) {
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
