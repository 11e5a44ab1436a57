package match

import (
	"cmp"
	"regexp"
	"strings"

	"example.com/piezo/internal/text/ident"
	"example.com/piezo/rules/internal/scalar"
)

// A reading is how a subject's facts are compared.
type reading int

const (
	exact    reading = iota
	repaired         // damage from spreadsheets and copying is undone first
	cautious         // a hardware fact that is not reported may have any value
)

// Repaired returns the subject as it compares once damaged text is repaired, in
// the match and in the facts. If a match gives another result for it, a value
// is probably damaged. It is never a reason to select something.
func (s *Subject) Repaired() *Subject {
	if s.repaired == nil {
		s.repaired = s.as(repaired)
	}
	return s.repaired
}

// AlmostExcludes reports whether a match that holds would fail if damaged text were repaired.
func (m Match) AlmostExcludes(s *Subject) bool { return m.excludes && !m.Holds(s.Repaired()) }

// Cautious returns a disk for which "not" also holds on the hardware facts that it does not report.
func (s *Subject) Cautious() *Subject { return s.as(cautious) }

func (s *Subject) as(how reading) *Subject {
	return &Subject{data: s.data, cache: make([]*cachedFact, len(s.cache)), vars: s.vars, reading: how}
}

var (
	// serialFacts are the ids that a spreadsheet may treat as numbers.
	serialFacts = strings.Fields(`serial wwn wwid fs_uuid table_uuid uuid mac
		system.serial system.board_serial system.chassis_serial system.asset_tag system.uuid`)
	// placeFacts identify a disk by where it is.
	placeFacts    = strings.Fields("path links location hctl")
	hardwareFacts = strings.Fields("serial wwn wwid path links location hctl vendor model transport rotational")

	partitionSuffix = regexp.MustCompile(`-part\d+$`)
)

// repair undoes the known kinds of damage to a normalized value. It never guesses by similarity.
func (f *fact) repair(key string) string {
	fixed := f.fold(scalar.Clean(key))
	switch {
	case f.isSerial:
		// A spreadsheet may also write a number as 123,456.
		fixed = strings.TrimLeft(ident.Bare(strings.ReplaceAll(strings.TrimSuffix(fixed, ".0"), ",", "")), "0")
	case f.isPlace:
		fixed = partitionSuffix.ReplaceAllString(fixed, "")
	}
	return cmp.Or(fixed, key)
}

// wantedKeys returns what a plain value in a match may have been meant as.
func (f *fact) wantedKeys(key string) []string {
	keys := []string{f.repair(key)}
	// A cell may list several serials.
	if parts := strings.FieldsFunc(key, func(r rune) bool { return strings.ContainsRune(" ,;|", r) }); f.isSerial && len(parts) > 1 {
		for _, part := range parts {
			keys = append(keys, f.repair(part))
		}
	}
	return keys
}

// foundKeys returns how a fact's value may appear among the wanted keys.
func (f *fact) foundKeys(v value) []string {
	key := f.repair(v.key)
	if cut := scalar.CutDigits(key); f.isSerial && cut != key {
		return []string{key, cut}
	}
	return []string{key}
}
