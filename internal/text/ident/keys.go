package ident

import "slices"

// Keys are one machine's ids in a form that can be compared. An unknown one is empty.
type Keys struct {
	Serial, UUID string
	MACs         []string
}

// NewKeys takes a machine's ids in any spelling.
func NewKeys(serial, uuid string, macs []string) Keys {
	keys := Keys{Serial: SerialKey(serial), UUID: UUIDKey(uuid)}
	for _, mac := range macs {
		if key := MACKey(mac); key != "" {
			keys.MACs = append(keys.MACs, key)
		}
	}
	return keys
}

// Compare reports whether some kind of id is equal on both sides, and whether some kind
// differs. One MAC in common is enough, because network cards are added and replaced.
func (a Keys) Compare(b Keys) (agree, differ bool) {
	for _, kind := range []struct{ known, equal bool }{
		{a.Serial != "" && b.Serial != "", a.Serial == b.Serial},
		{a.UUID != "" && b.UUID != "", a.UUID == b.UUID},
		{a.MACs != nil && b.MACs != nil, slices.ContainsFunc(a.MACs, func(mac string) bool { return slices.Contains(b.MACs, mac) })},
	} {
		agree, differ = agree || kind.known && kind.equal, differ || kind.known && !kind.equal
	}
	return agree, differ
}

// SameMachine reports whether some kind of id agrees and none differs.
func (a Keys) SameMachine(b Keys) bool {
	agree, differ := a.Compare(b)
	return agree && !differ
}
