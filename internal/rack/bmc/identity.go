package bmc

import (
	"cmp"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/rack/bmc/redfish"
	"example.com/piezo/internal/text/ident"
	"example.com/piezo/rules"
)

// ids identify a machine, according to one source. Any of them can be missing.
type ids struct {
	serial, uuid string
	macs         []string
}

func idsOfRow(row rules.Row) ids { return ids{row.Serial, row.UUID, row.MACs} }

func idsOfFacts(f *inspect.Facts) ids { return ids{f.Serial(), f.System.UUID, f.MACs()} }

func (a ids) String() string {
	var parts []string
	for _, part := range [][2]string{{"serial", a.serial}, {"uuid", a.uuid}, {"mac", strings.Join(a.macs[:min(len(a.macs), 4)], " ")}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no id")
}

func (a ids) empty() bool { return a.serial == "" && a.uuid == "" && len(a.macs) == 0 }

func (a ids) keys() ident.Keys { return ident.NewKeys(a.serial, a.uuid, a.macs) }

func (a ids) compare(b ids) (agree, differ bool) { return a.keys().Compare(b.keys()) }

func (a ids) same(b ids) bool { return a.keys().SameMachine(b.keys()) }

// setSeen stores what the BMC reports, without a UUID that is known to be unreliable and contradicts the row.
func (t *target) setSeen(facts *inspect.Facts, power string) {
	if _, differ := (ids{uuid: t.Row.UUID}).compare(idsOfFacts(facts)); differ && redfish.UUIDMayDiffer(facts.System.UUID) {
		facts.System.UUID = ""
	}
	t.seen, t.power = facts, power
}

// checkNotAnother refuses a BMC whose ids contradict the row.
func (t *target) checkNotAnother() error {
	if _, differ := idsOfRow(t.Row).compare(idsOfFacts(t.seen)); differ {
		return refusal("the BMC at %s belongs to another machine: it reports %s, and the row has %s; correct the row", t.address.Host, idsOfFacts(t.seen), idsOfRow(t.Row))
	}
	return nil
}

// checkIdentity accepts a BMC only if an id proves that it belongs to the row's machine.
func (r *Rack) checkIdentity(t *target) error {
	row, seen := idsOfRow(t.Row), idsOfFacts(t.seen)
	switch err := t.checkNotAnother(); {
	case err != nil:
		return err
	case row.empty():
		return refusal(`the row has no serial, uuid or mac to compare with the BMC's; fill them in with "piezo bmc facts"`)
	case !row.same(seen):
		return refusal("there is no id to compare: the BMC reports %s, and the row has %s; add one of the BMC's ids to the row", seen, row)
	case r.fleet.Decide(t.seen).Row != t.Row.Pos:
		return refusal("the BMC's ids (%s) also fit another row; give each row an id of its own", seen)
	}
	return nil
}
