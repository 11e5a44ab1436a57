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
	now, votes := MachineIDs(facts), 0
	for _, pair := range [][2][]string{
		{normalize(serialKey, stamped.Serial), normalize(serialKey, now.Serial)},
		{normalize(serialKey, stamped.BoardSerial), normalize(serialKey, now.BoardSerial)},
		{normalize(ident.UUIDKey, stamped.UUID), normalize(ident.UUIDKey, now.UUID)},
		{normalize(ident.MACKey, stamped.MACs...), normalize(ident.MACKey, now.MACs...)},
	} {
		switch {
		case pair[0] == nil || pair[1] == nil:
		case overlap(pair[0], pair[1]):
			votes++
		default:
			votes--
		}
	}
	return votes > 0
}
