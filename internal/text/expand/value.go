package expand

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/piezo/internal/text/yamldoc"
)

// A value is a leaf or branch of Data, never a Cell or Reported; its v is nil for a missing key.
type value struct {
	v      any
	origin Origin
	root   bool // the value is the whole of the data
	// included has the parts of an included file's text. Each keeps its own origin, and so its own escaping.
	included *[]Value
}

func (v value) child(key string, item any) value {
	item = force(item)
	c := value{v: item, origin: v.origin}
	if v.root && key != "vars" && key != "labels" && key != "hostname" {
		c.origin |= Hardware
	}
	switch text := item.(type) {
	case Cell:
		c.v, c.origin = string(text), c.origin|multiline
	case Reported:
		c.v, c.origin = string(text), c.origin|Hardware
	}
	return c
}

func (v value) get(key string) (value, error) {
	switch c := v.v.(type) {
	case Data:
		if item := force(c[key]); item != nil {
			return v.child(key, item), nil
		}
		// The columns of machines.csv are in lower case, however its header spells them.
		if item := c[strings.ToLower(key)]; !v.root && v.origin&Hardware == 0 && force(item) != nil {
			return v.child(key, item), nil
		}
		return value{}, &missingKey{key: key, in: c}
	case []any:
		return value{}, fmt.Errorf("a list has no %q; use range, first or index", key)
	}
	return value{}, fmt.Errorf("a single value has no key %q; inside range or with, start from $ to reach the machine, as in $.vars", key)
}

func (v value) text() (string, error) {
	switch c := v.v.(type) {
	case string:
		return c, nil
	case []any:
		return "", errors.New("this is a list, where one value is needed; use range or join")
	case Data:
		return "", errors.New("this is a map, where one value is needed; name one of its keys, or use range")
	case nil:
		return "", nil
	}
	return fmt.Sprint(v.v), nil
}

// String describes the value for a message.
func (v value) String() string {
	switch v.v.(type) {
	case []any:
		return "a list"
	case Data:
		return "a map"
	}
	if v.origin&Secret != 0 {
		return "a secret"
	}
	text, _ := v.text()
	return fmt.Sprintf("%.60q", text)
}

// weight is the number of steps that it costs to read the whole value.
func (v value) weight() int {
	switch c := v.v.(type) {
	case string:
		return len(c) / 128
	case []any:
		return len(c) / 4
	}
	return 0
}

func (v value) truth() bool {
	if b, ok := v.boolean(); ok {
		return b
	}
	return !v.empty()
}

func (v value) boolean() (b, ok bool) {
	switch c := v.v.(type) {
	case bool:
		return c, true
	case string:
		return yamldoc.Bool(c)
	case int64:
		return c != 0, true
	case uint64:
		return c != 0, true
	}
	return false, false
}

func (v value) empty() bool {
	switch c := v.v.(type) {
	case string:
		return c == ""
	case []any:
		return len(c) == 0
	case Data:
		return len(c) == 0
	}
	return v.v == nil
}

var quantity = regexp.MustCompile(`^([-+]?\d{1,30}(?:\.\d{1,30})?) ?((?i:[KMGTP]i?B)?)$`)

// number reads a decimal number, or a size with a unit as bytes. It is nil for anything else.
func (v value) number() *big.Rat {
	text, _ := v.text()
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return new(big.Rat).SetInt64(n)
	}
	m := quantity.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return nil
	}
	n, _ := new(big.Rat).SetString(m[1])
	unit, _ := humanize.ParseBytes("1" + m[2])
	return n.Mul(n, new(big.Rat).SetUint64(unit))
}

func (v value) integer() (int64, error) {
	switch c := v.v.(type) {
	case int64:
		return c, nil
	case string:
		if n, err := strconv.ParseInt(c, 10, 64); err == nil {
			return n, nil
		}
	}
	if n := v.number(); n != nil && n.IsInt() && n.Num().IsInt64() {
		return n.Num().Int64(), nil
	}
	return 0, fmt.Errorf("%s is not a whole number", v)
}

// equal compares two strings exactly. If one side is a number or a boolean, the other is read as one too.
func equal(a, b value) (bool, error) {
	x, errA := a.text()
	y, errB := b.text()
	if err := cmp.Or(errA, errB); err != nil || x == y {
		return err == nil, err
	}
	if isBoolean(a) || isBoolean(b) {
		p, okA := yamldoc.Bool(x)
		q, okB := yamldoc.Bool(y)
		return okA && okB && p == q, nil
	}
	_, textA := a.v.(string)
	_, textB := b.v.(string)
	if textA && textB {
		return false, nil
	}
	m, n := a.number(), b.number()
	return m != nil && n != nil && m.Cmp(n) == 0, nil
}

func isBoolean(v value) bool {
	text, _ := v.text()
	return strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
}

// compare orders numbers by value and other text by its bytes.
func compare(a, b value) (int, error) {
	m, n := a.number(), b.number()
	if m != nil && n != nil {
		return m.Cmp(n), nil
	}
	x, textA := a.v.(string)
	y, textB := b.v.(string)
	if !textA || !textB || m != nil || n != nil {
		return 0, fmt.Errorf("cannot order %s and %s; compare two numbers or two strings", a, b)
	}
	return cmp.Compare(x, y), nil
}
