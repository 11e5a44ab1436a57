package expand

import (
	"sort"
	"strconv"
	"strings"
)

// A token is a value's index between two Unicode noncharacters. YAML reads it
// as ordinary text in every style of scalar.
const (
	tokenStart = "\uFDD0"
	tokenEnd   = "\uFDD1"
)

// Output is a template's own text, with a token wherever an action gave a value.
// Parse Text, then [Output.Fill] each scalar.
type Output struct {
	Text   string
	Values []Value
	source string
	marks  []mark
}

// A mark says that Text from offset out on was copied from the source at offset in.
type mark struct {
	out, in int
	token   bool
}

// Origin says what a value was made from. Functions pass it on.
type Origin uint8

// The origins that need special handling. A value may have several.
const (
	Hardware Origin = 1 << iota
	Secret
	multiline // a Cell
)

// A Value is the result of one action.
type Value struct {
	Text   string
	Origin Origin
	offset int
}

// A Part of a scalar is the template's own text, or a value.
type Part struct {
	Text  string
	Value *Value // nil for the template's own text
}

// HasToken reports whether a value belongs somewhere in the text.
func HasToken(text string) bool { return strings.Contains(text, tokenStart) }

// Split cuts a scalar of Text at its tokens.
func (o *Output) Split(scalar string) ([]Part, error) {
	var parts []Part
	var cell *Value
	for rest := scalar; rest != ""; {
		before, after, found := strings.Cut(rest, tokenStart)
		if before != "" {
			parts = append(parts, Part{Text: before})
		}
		if !found {
			break
		}
		var digits string
		digits, rest, _ = strings.Cut(after, tokenEnd)
		i, err := strconv.Atoi(digits)
		if err != nil || i < 0 || i >= len(o.Values) {
			return nil, &Error{Message: "the character U+FDD0 is reserved; remove it"}
		}
		v := &o.Values[i]
		parts = append(parts, Part{Text: v.Text, Value: v})
		if v.Origin&multiline != 0 {
			cell = v
		}
	}
	// A block scalar ends in a line break of its own.
	alone := len(parts) == 1 || len(parts) == 2 && parts[1] == Part{Text: "\n"}
	if cell != nil && !alone {
		return nil, errorAt(o.source, cell.offset, "%s", cellMessage)
	}
	return parts, nil
}

const cellMessage = "this value is a machines.csv cell with a line break, which may fill a whole value but not part of one; remove the line break, or use the cell as a whole value"

// Fill replaces the tokens in a scalar of Text. If edit is given, it may first change the parts.
func (o *Output) Fill(scalar string, edit func([]Part) error) (string, error) {
	parts, err := o.Split(scalar)
	if err == nil && edit != nil {
		err = edit(parts)
	}
	if err != nil {
		return "", err
	}
	var b strings.Builder
	for _, p := range parts {
		if b.Len()+len(p.Text) > maxOutput {
			return "", &Error{Message: errTooLong.Error()}
		}
		b.WriteString(p.Text)
	}
	return b.String(), nil
}

// Locate turns a position in Text into the template's own. A column of 0 stays unknown.
func (o *Output) Locate(line, column int) (int, int) {
	if line < 1 || len(o.marks) == 0 {
		return 0, 0
	}
	offset := 0
	for range line - 1 {
		offset += strings.IndexByte(o.Text[offset:], '\n') + 1
	}
	text, _, _ := strings.Cut(o.Text[offset:], "\n")
	if runes := []rune(text); column > 0 {
		offset += len(string(runes[:min(column-1, len(runes))]))
	} else {
		offset += len(text) - len(strings.TrimLeft(text, " "))
	}
	m := o.marks[max(sort.Search(len(o.marks), func(i int) bool { return o.marks[i].out > offset })-1, 0)]
	if m.token {
		offset = max(strings.LastIndex(o.source[:m.in], "{{"), 0)
	} else {
		offset = m.in + offset - m.out
	}
	l, c := locate(o.source, min(offset, len(o.source)))
	if column == 0 {
		c = 0
	}
	return l, c
}
