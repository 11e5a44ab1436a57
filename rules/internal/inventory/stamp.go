package inventory

import (
	"slices"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/ident"
)

// MachineIDs returns the ids that a stamp records for a machine. The MAC
// addresses are sorted, so that moving a card to another slot changes nothing.
func MachineIDs(facts *inspect.Facts) inspect.MachineIDs {
	system := facts.System
	return inspect.MachineIDs{Serial: system.Serial, BoardSerial: system.BoardSerial, UUID: system.UUID, MACs: slices.Sorted(slices.Values(facts.MACs()))}
}

// HasID reports whether a machine would recognize its own stamp.
func HasID(facts *inspect.Facts, row *Row) bool {
	return serialKey(facts.System.Serial) != "" || SameMachine(MachineIDs(facts), facts, row)
}

// SameMachine reports whether the ids in a stamp belong to this machine: its
// row's was column names them, or most kinds of id agree. The row may be nil.
func SameMachine(stamped inspect.MachineIDs, facts *inspect.Facts, row *Row) bool {
	if row != nil && (overlap(normalize(serialKey, row.Was), normalize(serialKey, stamped.Serial, stamped.BoardSerial)) ||
		overlap(normalize(ident.UUIDKey, row.Was), normalize(ident.UUIDKey, stamped.UUID))) {
		return true
	}
	now := MachineIDs(facts)
	return vote(serialKey, []string{stamped.Serial}, []string{now.Serial})+
		vote(serialKey, []string{stamped.BoardSerial}, []string{now.BoardSerial})+
		vote(ident.UUIDKey, []string{stamped.UUID}, []string{now.UUID})+
		vote(ident.MACKey, stamped.MACs, now.MACs) > 0
}

// vote compares ids of one kind: 1 if any agree, -1 if none do, and 0 if a side has no usable id.
func vote(key func(string) string, stamped, now []string) int {
	if slices.ContainsFunc(stamped, func(id string) bool { return slices.Contains(now, id) && key(id) != "" }) {
		return 1 // the usual case, found quickly
	}
	switch stamped, now = normalize(key, stamped...), normalize(key, now...); {
	case stamped == nil || now == nil:
		return 0
	case overlap(stamped, now):
		return 1
	}
	return -1
}
