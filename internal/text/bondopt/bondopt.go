// Package bondopt knows which bond options NetworkManager accepts. See [Options] and [Conflict].
package bondopt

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
)

// An Option says which values NetworkManager and the kernel accept for an
// option. NetworkManager rejects the whole profile for one bad value.
type Option struct {
	Parse func(string) (string, error) // returns the value as NetworkManager spells it
	Modes []string                     // the modes in which it has an effect; nil means all
}

var (
	lacpModes = []string{"802.3ad"}
	arpModes  = []string{"balance-rr", "active-backup", "balance-xor", "broadcast"}
)

// Options has every option except the mode and those that name a port.
var Options = map[string]Option{
	"ad_actor_sys_prio": {numberIn(1, 65535), lacpModes},
	"ad_actor_system":   {parseActorSystem, lacpModes},
	"ad_select":         {oneOf("stable", "bandwidth", "count"), nil},
	"ad_user_port_key":  {numberIn(0, 1023), lacpModes},
	"all_slaves_active": {parseSwitch, nil},
	"arp_all_targets":   {oneOf("any", "all"), nil},
	"arp_interval":      {numberIn(0, math.MaxInt32), arpModes},
	"arp_ip_target":     {monitorTargets("IPv4"), arpModes},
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
	"ns_ip6_target":     {monitorTargets("IPv6"), arpModes},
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
		// A spreadsheet may save 2 as 2.0.
		n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSuffix(s, ".0"), ".00"))
		if err != nil || n < low || n > high {
			return "", fmt.Errorf("%s is not a whole number from %d to %d", quote(s), low, high)
		}
		return strconv.Itoa(n), nil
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
		return "", fmt.Errorf("%s is not a valid value; %s", quote(s), problem.Suggest(s, names))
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
	return "", fmt.Errorf("%s is not a valid value; use 1 or 0", quote(s))
}

func parseActorSystem(s string) (string, error) {
	mac, err := net.ParseMAC(s)
	if err != nil || len(mac) != 6 || mac[0]&1 != 0 {
		return "", fmt.Errorf("%s is not a unicast MAC; write it as 02:00:5e:10:00:01", quote(s))
	}
	return mac.String(), nil
}

func monitorTargets(family string) func(string) (string, error) {
	const maxTargets = 16 // the kernel's limit
	return func(s string) (string, error) {
		targets := strings.Split(s, ",")
		for i, target := range targets {
			a, err := netip.ParseAddr(strings.TrimSpace(target))
			if err != nil || a.Is4() != (family == "IPv4") || a.Zone() != "" || a.Is4In6() || a.IsUnspecified() || a.IsMulticast() || a == netip.AddrFrom4([4]byte{255, 255, 255, 255}) {
				return "", fmt.Errorf("%s is not the %s address of a host; separate several addresses with commas", quote(target), family)
			}
			targets[i] = a.String()
		}
		if len(targets) > maxTargets {
			return "", fmt.Errorf("%d addresses are more than the kernel's limit of %d", len(targets), maxTargets)
		}
		return strings.Join(targets, ","), nil
	}
}

func quote(text string) string {
	if len(text) > 80 {
		return fmt.Sprintf("%.77q...", text)
	}
	return strconv.Quote(text)
}

// Conflict returns the first of the parsed options o for which NetworkManager rejects the profile, or "".
func Conflict(mode string, o map[string]string) (key, reason string) {
	if len(o) == 0 {
		return "", ""
	}
	number := func(key string, fallback int) int {
		if n, err := strconv.Atoi(o[key]); err == nil {
			return n
		}
		return fallback
	}
	const defaultMIIMon = 100
	miimon, arp := number("miimon", defaultMIIMon), number("arp_interval", 0) > 0
	wrongMode := func(key string) string {
		return fmt.Sprintf("does not work in the mode %s; it is for %s", mode, strings.Join(Options[key].Modes, ", "))
	}
	const needsMIIMon, needsInterval = "needs link monitoring; remove it, or set miimon above 0", "needs an arp_interval above 0; add one"
	for _, c := range []struct {
		key      string
		rejected bool
		message  string
	}{
		{"lacp_rate", o["lacp_rate"] == "fast" && mode != "802.3ad", wrongMode("lacp_rate")},
		{"balance-slb", o["balance-slb"] == "1" && mode != "balance-xor", wrongMode("balance-slb")},
		{"xmit_hash_policy", o["balance-slb"] == "1" && o["xmit_hash_policy"] != "vlan+srcmac", "must be vlan+srcmac with balance-slb; change or remove it"},
		{"arp_interval", arp && (mode == "balance-tlb" || mode == "balance-alb"), wrongMode("arp_interval")},
		{"arp_interval", arp && o["arp_ip_target"] == "" && o["ns_ip6_target"] == "", "needs arp_ip_target or ns_ip6_target; add one"},
		{"arp_ip_target", !arp, needsInterval},
		{"ns_ip6_target", !arp, needsInterval},
		{"updelay", miimon == 0 && o["updelay"] != "0", needsMIIMon},
		{"downdelay", miimon == 0 && o["downdelay"] != "0", needsMIIMon},
		{"peer_notif_delay", miimon == 0 && o["peer_notif_delay"] != "0", needsMIIMon},
		{"peer_notif_delay", miimon > 0 && !arp && number("peer_notif_delay", 0)%miimon != 0, fmt.Sprintf("must be a multiple of miimon, which is %d", miimon)},
		{"num_unsol_na", o["num_grat_arp"] != "" && o["num_grat_arp"] != o["num_unsol_na"], "is the same kernel setting as num_grat_arp; keep one of them"},
	} {
		if c.rejected && o[c.key] != "" {
			return c.key, c.message
		}
	}
	return "", ""
}
