package explain

import "example.com/piezo/rules"

// Preflight lists the checks that an install makes before its first write, one a line.
func Preflight(d *rules.Decision) (lines []string) {
	checks := d.Preflight
	if checks.Network && len(d.Network) > 0 {
		lines = append(lines, "activate this machine's network")
	}
	add := func(verb string, targets []rules.PreflightTarget) {
		for _, target := range targets {
			lines = append(lines, verb+" "+target.Address)
		}
	}
	add("resolve", checks.Resolve)
	add("reach", checks.Reach)
	add("get the time from", checks.NTP)
	return lines
}
