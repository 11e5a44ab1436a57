package check

import (
	"fmt"
	"slices"
	"strings"

	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// uniqueIDs lists the machine's hardware ids, and the hostname and addresses that the fleet gives it.
func uniqueIDs(d *rules.Decision) []inventory.ID {
	all := inventory.HardwareIDs(d.Facts)
	if d.Retirement != nil { // its replacement may take over its name and addresses
		return all
	}
	if d.Hostname != "" {
		all = append(all, inventory.ID{Kind: "hostname", Value: strings.ToLower(d.Hostname)})
	}
	for _, link := range d.Network {
		if isInternalBridge(link, d.Network) {
			continue
		}
		for _, prefix := range link.Addresses {
			if address := (inventory.ID{Kind: "address", Value: prefix.Addr().String()}); !prefix.Addr().IsLinkLocalUnicast() && !slices.Contains(all, address) {
				all = append(all, address)
			}
		}
	}
	return all
}

// isInternalBridge reports whether link is a bridge without ports. Every machine may give it the same address.
func isInternalBridge(link rules.Interface, network []rules.Interface) bool {
	return link.Type == "bridge" && len(link.Ports) == 0 &&
		!slices.ContainsFunc(network, func(other rules.Interface) bool { return other.Bridge == link.Name })
}

// addDuplicates reports ids, hostnames, addresses and rows that several machines share.
func (f *findings) addDuplicates(summaries []Summary) {
	recordings := map[string][]*Summary{}
	rows := map[problem.Pos][]*Summary{}
	owners := map[inventory.ID][]*Summary{}
	for i := range summaries {
		s := &summaries[i]
		if s.fingerprint != "" {
			recordings[s.fingerprint] = append(recordings[s.fingerprint], s)
			if len(recordings[s.fingerprint]) > 1 {
				continue // a second file of the same machine is reported only once
			}
		}
		if s.row.File != "" {
			rows[s.row] = append(rows[s.row], s)
		}
		for _, id := range s.ids {
			owners[id] = append(owners[id], s)
		}
	}

	report := func(kind problem.Kind, pos problem.Pos, machines []*Summary, format string, args ...any) {
		one := problem.New(kind, pos, format, args...)
		for _, s := range machines {
			f.add(one, s.key())
		}
	}
	for _, same := range recordings {
		if len(same) > 1 {
			report(problem.Invalid, same[1].pos(), same, "this file has the same serials, UUID and MACs as %s; keep only one file for each machine", same[0].File)
		}
	}
	for row, same := range rows {
		if len(same) > 1 {
			report(problem.Invalid, row, same, "%d machines match this row; give each machine its own row, with a mac or uuid", len(same))
		}
	}
	for id, same := range owners {
		if len(same) < 2 {
			continue
		}
		retires := slices.ContainsFunc(same, func(s *Summary) bool { return slices.Contains(s.retiredBy, id) })
		if id.Kind == "UUID" {
			id.Value = same[1].uuid
		}
		shared := fmt.Sprintf("%d machines have the %s %s", len(same), id.Kind, id.Value)
		switch {
		case retires:
			report(problem.Invalid, same[1].pos(), same, "%s, so a retire rule that matches it does not name one machine; match an id that only that machine has, or a cell of its row", shared)
		case id.Kind == "hostname", id.Kind == "address":
			report(problem.Invalid, same[1].pos(), same, "%s; it must be different for each machine", shared)
		default:
			// Sleds in one chassis can share an id. Their other ids tell them apart.
			report(problem.Advice, same[1].pos(), same, "%s; use a different id for them in machines.csv and in rules", shared)
		}
	}
}

// pos is where a problem of this machine is reported.
func (s *Summary) pos() problem.Pos {
	if s.Sample {
		return s.row
	}
	return problem.Pos{File: s.File}
}
