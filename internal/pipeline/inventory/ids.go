package inventory

import (
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/ident"
)

// An ID is a value that only one machine should have, such as a serial number.
type ID struct{ Kind, Value string }

// HardwareIDs returns the machine's serial numbers, UUID and MAC addresses, in a form that can be compared.
func HardwareIDs(facts *inspect.Facts) []ID {
	all := []ID{
		{"serial", strings.ToUpper(facts.System.Serial)},
		{"board serial", strings.ToUpper(facts.System.BoardSerial)},
		{"UUID", ident.UUIDKey(facts.System.UUID)},
	}
	for _, mac := range facts.MACs() {
		all = append(all, ID{"MAC", mac})
	}
	return slices.DeleteFunc(all, func(id ID) bool { return id.Value == "" })
}

// Fingerprint is the same for two facts files of one machine. It is empty if
// the machine has no hardware id.
func Fingerprint(facts *inspect.Facts) string {
	var parts []string
	for _, id := range HardwareIDs(facts) {
		parts = append(parts, id.Kind+" "+id.Value)
	}
	slices.Sort(parts)
	return strings.Join(parts, "\n")
}
