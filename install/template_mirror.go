package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"example.com/piezo/internal/text/problem"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// explainTemplateMirror turns the errors about the disks of a template's own
// boot_device.mirror into one, which shows how to let piezo choose those disks.
func explainTemplateMirror(d *rules.Decision, config *render.Config, problems problem.List) problem.List {
	storage := config.Storage[0]
	isRootMirror := func(r types.Raid) bool {
		return r.Name == "md-root" && slices.Contains(r.Devices, "/dev/disk/by-partlabel/root-1")
	}
	if !problems.Fatal() || len(d.Disks[rules.OS].Disks) > 1 || !slices.ContainsFunc(storage.Raid, isRootMirror) {
		return problems
	}
	var members []problem.Pos
	for _, disk := range storage.Disks {
		if slices.ContainsFunc(disk.Partitions, func(p types.Partition) bool { return p.Label != nil && strings.HasPrefix(*p.Label, "root-") }) {
			members = append(members, storage.Pos(disk.Device))
		}
	}
	var explained problem.List
	told := false
	for _, p := range problems {
		switch {
		case p.Warning || !slices.Contains(members, p.Pos):
			explained = append(explained, p)
		case !told:
			cause, _, _ := strings.Cut(p.Message, "; ")
			p.Message = fmt.Sprintf("%s; remove boot_device.mirror from the template, and mirror the os role in a rule: disks: {os: {count: %d}}", cause, len(members))
			explained, told = append(explained, p), true
		}
	}
	return explained
}
