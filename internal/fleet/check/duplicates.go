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
func (f *findings) addDuplicates(results []result) {
	recordings := map[string][]string{}
	rows := map[problem.Pos][]string{}
	owners := map[inventory.ID][]string{}
	uuids := map[string]string{}
	for _, res := range results {
		if res.fingerprint != "" {
			recordings[res.fingerprint] = append(recordings[res.fingerprint], res.File)
			if len(recordings[res.fingerprint]) > 1 {
				continue // a second file of the same machine is reported only once
			}
		}
		uuids[res.File] = res.uuid
		if res.row.File != "" {
			rows[res.row] = append(rows[res.row], res.File)
		}
		for _, id := range res.ids {
			owners[id] = append(owners[id], res.File)
		}
	}

	report := func(kind problem.Kind, pos problem.Pos, files []string, format string, args ...any) {
		f.add(problem.New(kind, pos, format, args...), files...)
	}
	second := func(files []string) problem.Pos { return problem.Pos{File: files[1]} }
	for _, files := range recordings {
		if len(files) > 1 {
			report(problem.Invalid, second(files), files, "this file has the same serials, UUID and MACs as %s; keep only one file for each machine", files[0])
		}
	}
	for row, files := range rows {
		if len(files) > 1 {
			report(problem.Invalid, row, files, "%d machines match this row; give each machine its own row, with a mac or uuid", len(files))
		}
	}
	for id, files := range owners {
		if len(files) < 2 {
			continue
		}
		if id.Kind == "UUID" {
			id.Value = uuids[files[1]]
		}
		shared := fmt.Sprintf("%d machines have the %s %s", len(files), id.Kind, id.Value)
		switch id.Kind {
		case "hostname", "address":
			report(problem.Invalid, second(files), files, "%s; it must be different for each machine", shared)
		default:
			// Sleds in one chassis can share an id. Their other ids tell them apart.
			report(problem.Advice, second(files), files, "%s; use a different id for them in machines.csv and in rules", shared)
		}
	}
}
