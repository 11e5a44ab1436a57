package match

import (
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/internal/text/ident"
	"example.com/piezo/rules/internal/scalar"
)

// A matcher tests the values of one fact. Its String describes the wanted value.
type matcher interface {
	holds(values []value) bool
	fmt.Stringer
}

// A predicate holds if any value passes its test.
type predicate struct {
	want string
	test func(value) bool
	keys []string // for a plain value, its repaired forms
}

func (p predicate) holds(values []value) bool {
	return reported(values) && slices.ContainsFunc(values, p.test)
}
func (p predicate) String() string { return p.want }

func reported(values []value) bool { return len(values) > 0 && values[0].reading != cautious }

type exists bool

func (e exists) holds(values []value) bool { return bool(e) == reported(values) }

func (e exists) String() string {
	if e {
		return "any value"
	}
	return "none"
}

type negation struct{ matcher }

func (n negation) holds(values []value) bool { return len(values) > 0 && !n.matcher.holds(values) }
func (n negation) String() string            { return "anything but " + n.matcher.String() }

type anyMatcher []matcher

func (a anyMatcher) holds(values []value) bool {
	return slices.ContainsFunc(a, func(m matcher) bool { return m.holds(values) })
}
func (a anyMatcher) String() string { return "one of " + scalar.List(wants(a)) }

type allMatchers []matcher

func (a allMatchers) holds(values []value) bool {
	return !slices.ContainsFunc(a, func(m matcher) bool { return !m.holds(values) })
}
func (a allMatchers) String() string { return strings.Join(wants(a), " and ") }

func wants(matchers []matcher) []string {
	texts := make([]string, len(matchers))
	for i, m := range matchers {
		texts[i] = m.String()
	}
	return texts
}

// newPredicate parses a single value according to the kind of the fact.
func newPredicate(f *fact, text string) (matcher, error) {
	text = strings.TrimSpace(text)
	switch f.kind {
	case kindBool:
		on, err := scalar.Bool(text)
		want := strconv.FormatBool(on)
		return predicate{want: want, test: func(a value) bool { return a.text == want }}, err
	case kindNumber:
		return newComparison(text, parseNumber, 0)
	case kindSpeed:
		return newComparison(text, parseSpeed, 0)
	case kindSize:
		return newComparison(text, parseSize, 0.01)
	case kindGroup:
		return nil, fmt.Errorf("%s is a group of facts; name one of them, as in %s.NAME", f.name, f.name)
	case kindVar:
		if s, err := parseInterval(text, parseAmount); err == nil && !s.bare {
			return predicate{want: text, test: func(a value) bool {
				n, err := parseAmount(a.text)
				return err == nil && s.has(n)
			}}, nil
		}
	case kindAddress:
		if subnet, err := netip.ParsePrefix(text); err == nil {
			return predicate{want: text, test: func(a value) bool {
				own, err := netip.ParsePrefix(a.text)
				return err == nil && (own == subnet || subnet == subnet.Masked() && subnet.Contains(own.Addr()))
			}}, nil
		}
	}
	return newGlob(f, text)
}

func newComparison(text string, amount func(string) (float64, error), tolerance float64) (matcher, error) {
	s, err := parseInterval(text, amount)
	if s.bare {
		s.Min, s.Max = s.Min*(1-tolerance), s.Max*(1+tolerance)
	}
	return predicate{want: text, test: func(a value) bool { return s.has(a.number) }}, err
}

const globCharacters = `*?[\`

var globEscapes = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `\`, `\\`)

// GoGlob converts a shell's negated class, [!a], to the form that [path.Match] uses.
func GoGlob(glob string) string { return strings.ReplaceAll(glob, "[!", "[^") }

func newGlob(f *fact, text string) (matcher, error) {
	key := f.fold(text)
	pattern := GoGlob(key)
	plain := !strings.ContainsAny(key, globCharacters)
	_, invalid := path.Match(pattern, "")
	_, isMAC := ident.ParseMAC(text)
	switch {
	case text == "":
		return nil, errors.New("an empty pattern matches nothing; for an absent fact write {exists: false}")
	case operator.MatchString(text) && !strings.HasPrefix(text, `="`):
		return nil, fmt.Errorf(`%s is compared as text, so %s cannot work; use a pattern, a list, {not: ...} or {regex: ...}`, f.name, scalar.Quote(text))
	case invalid != nil:
		return nil, fmt.Errorf(`%s is not a valid pattern; put \ before a [ or \ that is plain text`, scalar.Quote(text))
	case plain && f.kind == kindMAC && !isMAC:
		return nil, scalar.InvalidMAC(text)
	case f.isSerial && scalar.Rounded(text) != nil:
		return nil, scalar.Rounded(text)
	case plain:
		keys := f.wantedKeys(key)
		return predicate{want: scalar.Quote(text), keys: keys, test: func(v value) bool {
			return v.key == key || v.reading == repaired && slices.ContainsFunc(f.foundKeys(v), func(found string) bool { return slices.Contains(keys, found) })
		}}, nil
	}
	cleaned := f.fold(scalar.Clean(pattern))
	return predicate{want: scalar.Quote(text), test: func(v value) bool {
		ok, _ := path.Match(pattern, v.key)
		if !ok && v.reading == repaired {
			ok, _ = path.Match(cleaned, scalar.Clean(v.key))
		}
		return ok || v.key == key
	}}, nil
}
