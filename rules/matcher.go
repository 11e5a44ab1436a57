package rules

import (
	"errors"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/internal/text/ident"
)

// A matcher tests the values of one fact. Its String is what it wants.
type matcher interface {
	holds(values []atom) bool
	fmt.Stringer
}

// A leaf holds if any value passes its test.
type leaf struct {
	want string
	test func(atom) bool
}

func (l leaf) holds(values []atom) bool { return slices.ContainsFunc(values, l.test) }
func (l leaf) String() string           { return l.want }

type exists bool

func (e exists) holds(values []atom) bool { return bool(e) == (len(values) > 0) }

func (e exists) String() string {
	if e {
		return "any value"
	}
	return "none"
}

type negation struct{ matcher }

func (n negation) holds(values []atom) bool { return len(values) > 0 && !n.matcher.holds(values) }
func (n negation) String() string           { return "anything but " + n.matcher.String() }

type anyMatcher []matcher

func (a anyMatcher) holds(values []atom) bool {
	return slices.ContainsFunc(a, func(m matcher) bool { return m.holds(values) })
}
func (a anyMatcher) String() string { return "one of " + brief(wants(a)) }

type allMatchers []matcher

func (a allMatchers) holds(values []atom) bool {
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

// newLeaf reads a scalar as the fact's kind asks.
func newLeaf(f *fact, typed string) (matcher, error) {
	typed = strings.TrimSpace(typed)
	switch f.kind {
	case kindFlag:
		on, err := flag(false).parse(typed)
		want := strconv.FormatBool(bool(on))
		return leaf{want, func(a atom) bool { return a.text == want }}, err
	case kindNumber:
		return newComparison(typed, parseNumber, 0)
	case kindSpeed:
		return newComparison(typed, parseSpeed, 0)
	case kindSize:
		return newComparison(typed, parseSize, 0.01)
	case kindGroup:
		return nil, fmt.Errorf("%s has facts below it; name one, as in %s.NAME", f.name, f.name)
	case kindVar:
		if s, err := parseSpan(typed, parseAmount); err == nil && !s.bare {
			return leaf{typed, func(a atom) bool {
				n, err := parseAmount(a.text)
				return err == nil && s.has(n)
			}}, nil
		}
	case kindAddress:
		if subnet, err := netip.ParsePrefix(typed); err == nil {
			return leaf{typed, func(a atom) bool {
				own, err := netip.ParsePrefix(a.text)
				return err == nil && (own == subnet || subnet == subnet.Masked() && subnet.Contains(own.Addr()))
			}}, nil
		}
	}
	return newGlob(f, typed)
}

func newComparison(typed string, amount func(string) (float64, error), tolerance float64) (matcher, error) {
	s, err := parseSpan(typed, amount)
	if s.bare {
		s.low, s.high = s.low*(1-tolerance), s.high*(1+tolerance)
	}
	return leaf{typed, func(a atom) bool { return s.has(a.number) }}, err
}

const globSigns = `*?[\`

var globEscapes = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `\`, `\\`)

// goGlob respells a shell's negated class for [path.Match].
func goGlob(glob string) string { return strings.ReplaceAll(glob, "[!", "[^") }

func newGlob(f *fact, typed string) (matcher, error) {
	key := f.fold(typed)
	pattern := goGlob(key)
	plain := !strings.ContainsAny(key, globSigns)
	_, syntax := path.Match(pattern, "")
	_, isMAC := ident.ParseMAC(typed)
	switch {
	case typed == "":
		return nil, errors.New("an empty pattern matches nothing; for an absent fact write {exists: false}")
	case operator.MatchString(typed):
		return nil, fmt.Errorf(`%s is compared as text, so %s cannot work; use a pattern, a list, {not: ...} or {regex: ...}`, f.name, quote(typed))
	case syntax != nil:
		return nil, fmt.Errorf(`%s is a broken pattern; put \ before a [ or \ that is plain text`, quote(typed))
	case plain && f.kind == kindMAC && !isMAC:
		return nil, notMAC(typed)
	case plain:
		return leaf{quote(typed), func(a atom) bool { return a.key == key }}, nil
	}
	return leaf{quote(typed), func(a atom) bool {
		ok, _ := path.Match(pattern, a.key)
		return ok || a.key == key
	}}, nil
}

func newRegex(f *fact, typed string) (matcher, error) {
	re, err := regexp.Compile(typed)
	if err != nil {
		return nil, err
	}
	if f.kind == kindGroup || f.kind == kindFlag {
		return nil, fmt.Errorf("%s is no text, so a regex cannot match it", f.name)
	}
	return leaf{"regex " + quote(typed), func(a atom) bool { return re.MatchString(a.text) }}, nil
}
