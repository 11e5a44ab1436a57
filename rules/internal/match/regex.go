package match

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"example.com/piezo/rules/internal/scalar"
)

// maxRegexSize bounds the compiled size of regular expressions, which a few bytes such as [a-z]{1000} can make very large.
const maxRegexSize = 500_000

var errRegexSize = errors.New("the regular expressions together exceed the limit of 500,000 characters, with repeats such as {1000} written out; simplify them")

// A Budget lets several matches share the limit on regular expressions.
type Budget struct{ used int }

func (b *Budget) spend(size int) bool {
	b.used += size
	return b.used <= maxRegexSize
}

// regex returns neither a matcher nor an error if the budget was exceeded earlier, since that has been reported.
func (b *Budget) regex(f *fact, text string) (matcher, error) {
	const unicodeClassSize = 100 // parsing \pL already copies its table
	switch {
	case f.kind == kindGroup || f.kind == kindBool:
		return nil, fmt.Errorf("%s is not text, so a regex cannot match it", f.name)
	case !b.spend(0):
		return nil, nil
	case !b.spend(unicodeClassSize*strings.Count(strings.ToLower(text), `\p`)) || len(text) > maxRegexSize:
		return nil, errRegexSize
	}
	parsed, err := syntax.Parse(text, syntax.Perl)
	if cause, ok := errors.AsType[*syntax.Error](err); ok && cause.Code == syntax.ErrLarge {
		return nil, errRegexSize
	} else if err != nil {
		return nil, fmt.Errorf("%.200w", err)
	}
	if !b.spend(compiledSize(parsed)) {
		return nil, errRegexSize
	}
	re, err := regexp.Compile(text)
	return predicate{want: "regex " + scalar.Quote(text), test: func(v value) bool { return re.MatchString(v.text) }}, err
}

func compiledSize(re *syntax.Regexp) int {
	size := 0
	for _, sub := range re.Sub {
		size += compiledSize(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpCharClass:
		return 1 + len(re.Rune)/8 // each repeat may get its own copy of the table
	case syntax.OpRepeat:
		return size * max(re.Min, re.Max, 1)
	}
	return size + 1
}
