package check

import (
	"fmt"
	"slices"
	"strings"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// claims lists the machine's ids, and the name and addresses that the fleet gives it.
func claims(d *rules.Decision) []claim {
	all := ids(d.Facts)
	if d.Hostname != "" {
		all = append(all, claim{"hostname", strings.ToLower(d.Hostname)})
	}
	for _, link := range d.Network {
		if hostOnly(link, d.Network) {
			continue
		}
		for _, prefix := range link.Addresses {
			if address := (claim{"address", prefix.Addr().String()}); !prefix.Addr().IsLinkLocalUnicast() && !slices.Contains(all, address) {
				all = append(all, address)
			}
		}
	}
	return all
}

// hostOnly reports whether link is a bridge that no cable reaches, whose address any host may use.
func hostOnly(link rules.Interface, network []rules.Interface) bool {
	return link.Type == "bridge" && len(link.Ports) == 0 &&
		!slices.ContainsFunc(network, func(other rules.Interface) bool { return other.Bridge == link.Name })
}

// repeats finds what several machines share and should not.
func (f *findings) repeats(results []result) {
	recordings := map[string][]string{}
	rows := map[problem.Pos][]string{}
	holders := map[claim][]string{}
	uuids := map[string]string{}
	for _, res := range results {
		if res.identity != "" {
			recordings[res.identity] = append(recordings[res.identity], res.File)
			if len(recordings[res.identity]) > 1 {
				continue // of course it shares all the rest with itself
			}
		}
		uuids[res.File] = res.uuid
		if res.row.File != "" {
			rows[res.row] = append(rows[res.row], res.File)
		}
		for _, c := range res.claims {
			holders[c] = append(holders[c], res.File)
		}
	}

	report := func(kind problem.Kind, pos problem.Pos, files []string, format string, args ...any) {
		f.add(problem.New(kind, pos, format, args...), files...)
	}
	second := func(files []string) problem.Pos { return problem.Pos{File: files[1]} }
	for _, files := range recordings {
		if len(files) > 1 {
			report(problem.Invalid, second(files), files, "has the same serials, UUID and MACs as %s; keep one recording of a machine", files[0])
		}
	}
	for row, files := range rows {
		if len(files) > 1 {
			report(problem.Invalid, row, files, "%d machines land on this row; give each its own, by mac or uuid", len(files))
		}
	}
	for c, files := range holders {
		if len(files) < 2 {
			continue
		}
		if c.kind == "UUID" {
			c.value = uuids[files[1]]
		}
		shared := fmt.Sprintf("%d machines have the %s %s", len(files), c.kind, c.value)
		switch c.kind {
		case "hostname", "address":
			report(problem.Invalid, second(files), files, "%s; give each its own", shared)
		default:
			// The sleds of one chassis do this, and are told apart by their other ids.
			report(problem.Advice, second(files), files, "%s; identify them by something else", shared)
		}
	}
}

// unused warns of rules and rows that no recorded machine puts to the test.
func (f *findings) unused(fleet *rules.Fleet, results []result) {
	if len(results) == 0 {
		f.addFleet(problem.New(problem.Advice, problem.Pos{},
			`no machine is recorded, so no rule was tried; save "piezo inspect -o json" as facts/NAME.json`))
		return
	}
	matched, landed := map[string]bool{}, map[problem.Pos]bool{}
	for _, res := range results {
		if !res.read {
			return // it might have been the one
		}
		landed[res.row] = true
		for _, name := range res.Rules {
			matched[name] = true
		}
	}
	for _, rule := range fleet.RuleList() {
		if !matched[rule.Name] {
			f.add(problem.New(problem.Advice, rule.Pos, `rule %q matches no recorded machine; "piezo plan --facts FILE" says why`, rule.Name))
		}
	}
	for _, row := range fleet.Rows() {
		if !landed[row] {
			f.add(problem.New(problem.Advice, row, "no file in facts/ is this row's machine, so it is not checked; record it"))
		}
	}
}
