package bmc

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/rack/bmc/redfish"
	"example.com/piezo/internal/text/problem"
)

// FillRows puts values into empty cells of machines.csv, by line and column.
type FillRows func(cells map[int]map[string]string) error

// RecordFacts writes a facts file for each named machine, or for each row that has
// none. It never replaces what an inspection recorded. Rows without an id get the BMC's.
func (r *Rack) RecordFacts(ctx context.Context, names []string, fill FillRows) error {
	if r.fleet.Fetched {
		return problem.Invalidf("this command writes into the fleet, so --fleet must be a folder; clone the repository first")
	}
	targets, err := r.targets(ctx, names, func(m inventory.Machine) bool { return !m.Recorded() })
	if err != nil {
		return err
	}
	r.forEach(targets, func(t *target) error {
		if t.inspected() {
			return nil
		}
		return r.inSession(ctx, t, func(s *redfish.Session) error { return r.readFacts(t, s) })
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r.fillIDs(ctx, targets, fill)
	for _, t := range succeeded(targets) {
		r.fail(t, r.writeFacts(t))
	}
	if len(targets) == 0 {
		r.paragraph("Every machine with a BMC already has facts.")
		return nil
	}
	return r.summary(targets, "recorded")
}

func (t *target) inspected() bool { return t.Recorded() && !t.Facts.Assumed() }

func (r *Rack) readFacts(t *target, s *redfish.Session) error {
	facts, warnings, err := s.Facts()
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		r.progress(t, "warning: %s", warning)
	}
	t.setSeen(facts, s.Power())
	r.progress(t, "read %s with %s and %s", cmp.Or(facts.System.Product, "a machine"), explain.Count(len(facts.Disks), "disk"), explain.Count(len(facts.MACs()), "port"))
	switch {
	case !idsOfRow(t.Row).empty():
		return r.checkIdentity(t)
	case idsOfFacts(facts).empty():
		return refusal("the BMC reports no serial, UUID or MAC; type an id into the row")
	}
	return nil
}

// fillIDs gives the rows without an id those of their BMCs, once the operator has seen them.
func (r *Rack) fillIDs(ctx context.Context, targets []*target, fill FillRows) {
	unidentified := slices.DeleteFunc(succeeded(targets), func(t *target) bool { return !idsOfRow(t.Row).empty() })
	for _, t := range unidentified {
		r.fail(t, r.checkUnclaimed(t, unidentified))
	}
	if unidentified = succeeded(unidentified); len(unidentified) == 0 {
		return
	}
	cells, table := map[int]map[string]string{}, [][]string{{"MACHINE", "MODEL", "POWER", "ID"}}
	for _, t := range unidentified {
		own := idsForRow(t.seen)
		cells[t.Row.Pos.Line] = map[string]string{"serial": own.serial, "uuid": own.uuid, "mac": strings.Join(own.macs, " ")}
		table = append(table, []string{t.name, t.seen.System.Product, t.power, own.String()})
	}
	r.print(func(p *explain.Page) {
		p.Paragraph("These rows have no id. With one, the boot media will install the machine.")
		p.Table(table)
	})
	err := r.confirm(ctx, "Write these ids into machines.csv?")
	if err == nil {
		err = fill(cells)
	}
	for _, t := range unidentified {
		t.err = err
	}
}

// idsForRow leaves out the ids that the machine itself could contradict.
func idsForRow(facts *inspect.Facts) ids {
	own := idsOfFacts(facts)
	if redfish.UUIDMayDiffer(own.uuid) && (own.serial != "" || len(own.macs) > 0) {
		own.uuid = ""
	}
	// A spreadsheet would run such a serial as a formula, or take the row for a comment.
	if strings.IndexAny(own.serial, "=+-@#'") == 0 && (own.uuid != "" || len(own.macs) > 0) {
		own.serial = ""
	}
	if own.serial != "" || own.uuid != "" {
		own.macs = nil
	}
	return own
}

// checkUnclaimed refuses ids that another row has, or is about to get.
func (r *Rack) checkUnclaimed(t *target, others []*target) error {
	seen := idsOfFacts(t.seen)
	for _, m := range r.machines {
		if agree, _ := seen.compare(idsOfRow(m.Row)); agree {
			return refusal("the BMC reports %s, and line %d already has one of these ids; correct the bmc column, or remove a row", seen, m.Row.Pos.Line)
		}
	}
	for _, other := range others {
		if other != t && idsForRow(t.seen).same(idsForRow(other.seen)) {
			return refusal("the BMC of line %d reports the same ids (%s); correct the bmc column, or remove a row", other.Row.Pos.Line, idsForRow(t.seen))
		}
	}
	return nil
}

var notInFileName = regexp.MustCompile(`[^a-z0-9._-]+`)

func (r *Rack) writeFacts(t *target) error {
	// A row that has just got its ids may belong to a file that fitted no row before.
	for _, m := range r.machines {
		if !t.Recorded() && m.Recorded() && m.Row.Pos.Line == 0 && idsOfFacts(m.Facts).same(idsForRow(t.seen)) {
			t.File, t.Facts, t.Sample = m.File, m.Facts, false
		}
	}
	if t.inspected() {
		r.progress(t, "kept %s, which was recorded on the machine itself", t.File)
		return nil
	}
	data, err := json.MarshalIndent(t.seen, "", "  ")
	if err != nil {
		return err
	}
	file := t.File
	if !t.Recorded() {
		file = r.unusedFile(cmp.Or(t.Row.Hostname, t.seen.Serial(), t.seen.System.UUID, t.name))
	}
	path := filepath.Join(r.fleet.Dir, file)
	if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
		err = renameio.WriteFile(path, append(data, '\n'), 0o666, renameio.WithTempDir(filepath.Dir(path)))
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", file, problem.Cause(err))
	}
	r.progress(t, "wrote %s", file)
	return nil
}

func (r *Rack) unusedFile(name string) string {
	name = cmp.Or(strings.Trim(notInFileName.ReplaceAllString(fmt.Sprintf("%.100s", strings.ToLower(name)), "-"), ".-"), "machine")
	file := "facts/" + name + ".json"
	for n := 2; ; n++ {
		if _, err := os.Lstat(filepath.Join(r.fleet.Dir, file)); err != nil {
			return file
		}
		file = fmt.Sprintf("facts/%s-%d.json", name, n)
	}
}
