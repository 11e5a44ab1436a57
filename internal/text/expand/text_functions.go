package expand

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
)

// texts reads the arguments as text. Only the last, which is worked on, may be a Cell.
func texts(args []value) ([]string, Origin, error) {
	all := make([]string, len(args))
	var origin Origin
	for i, a := range args {
		if origin&multiline != 0 {
			return nil, 0, errors.New(cellMessage)
		}
		var err error
		if all[i], err = a.text(); err != nil {
			return nil, 0, err
		}
		origin |= a.origin
	}
	return all, origin, nil
}

// result wraps a function's result. A Cell that has lost its line breaks is ordinary text.
func result(v any, origin Origin) value {
	if text, ok := v.(string); !ok || !strings.ContainsAny(text, "\r\n") {
		origin &^= multiline
	}
	return value{v: v, origin: origin}
}

// onTexts makes a function whose arguments are all text.
func onTexts(count int, usage string, f func(t []string, origin Origin) (value, error)) function {
	return function{count, count, usage, func(_ *state, a []value) (value, error) {
		t, origin, err := texts(a)
		if err != nil {
			return value{}, err
		}
		return f(t, origin)
	}}
}

func unary(f func(string) string) function {
	return function{1, 1, "TEXT", func(_ *state, a []value) (value, error) {
		text, err := a[0].text()
		return result(f(text), a[0].origin), err
	}}
}

func binary[T any](usage string, f func(text, other string) T) function {
	return onTexts(2, usage, func(t []string, origin Origin) (value, error) { return result(f(t[1], t[0]), origin), nil })
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func encodeBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func replace(t []string, origin Origin) (value, error) {
	if len(t[2])+strings.Count(t[2], t[0])*(len(t[1])-len(t[0])) > maxOutput {
		return value{}, errTooLong
	}
	return result(strings.ReplaceAll(t[2], t[0], t[1]), origin), nil
}

func split(t []string, origin Origin) (value, error) {
	if strings.Count(t[1], t[0]) > maxSteps {
		return value{}, errors.New("the list would exceed the limit of a million steps; split a shorter string")
	}
	items := []any{}
	for part := range strings.SplitSeq(t[1], t[0]) {
		if t[0] == "\n" {
			part = strings.TrimSuffix(part, "\r")
		}
		if result(part, origin).origin&multiline != 0 {
			items = append(items, Cell(part))
		} else if t[1] != "" {
			items = append(items, part)
		}
	}
	return value{v: items, origin: origin &^ multiline}, nil
}

func join(_ *state, a []value) (value, error) {
	if _, ok := a[1].v.([]any); !ok {
		return value{}, fmt.Errorf("%s is not a list; write join SEPARATOR LIST", a[1])
	}
	return concat(a[0], a[1].items())
}

func concat(separator value, items []value) (value, error) {
	t, origin, err := texts(append(items, separator))
	if err != nil {
		return value{}, err
	}
	if origin&multiline != 0 {
		return value{}, errors.New(cellMessage)
	}
	t, between := t[:len(items)], t[len(items)]
	size := 0
	for _, part := range t {
		size += len(part) + len(between)
	}
	if size > maxOutput {
		return value{}, errTooLong
	}
	return value{v: strings.Join(t, between), origin: origin}, nil
}

// slice cuts text by characters, or a list by items. Negative bounds count from the end.
func slice(_ *state, a []value) (value, error) {
	items, isList := a[0].v.([]any)
	text, err := a[0].text()
	if err != nil && !isList {
		return value{}, err
	}
	runes := []rune(text)
	size := int64(len(items) + len(runes))
	bounds := [2]int64{0, size}
	for i, b := range a[1:] {
		n, err := b.integer()
		if err != nil {
			return value{}, err
		}
		if n < 0 {
			n += size
		}
		bounds[i] = min(max(n, 0), size)
	}
	from, to := bounds[0], max(bounds[0], bounds[1])
	if isList {
		return value{v: items[from:to], origin: a[0].origin}, nil
	}
	return result(string(runes[from:to]), a[0].origin), nil
}

func printf(_ *state, a []value) (value, error) {
	t, origin, err := texts(a)
	if err != nil {
		return value{}, err
	}
	if origin&multiline != 0 {
		return value{}, errors.New(cellMessage)
	}
	run := &formatting{}
	args := make([]any, len(a)-1)
	for i := range args {
		args[i] = formatted{a[i+1], run}
	}
	text := fmt.Sprintf(t[0], args...)
	if run.err == nil && strings.Count(text, "%!") > run.marks {
		run.err = fmt.Errorf("the format does not match its %d arguments; give each a verb such as %%s or %%d", len(args))
	}
	return value{v: text, origin: origin}, run.err
}

// formatting is what the arguments of one printf have written so far.
type formatting struct {
	size  int
	marks int // of "%!", which fmt also writes for a mistake
	err   error
}

// formatted lets a numeric verb print a string of digits, and enforces the limit on output.
type formatted struct {
	value value
	run   *formatting
}

func (f formatted) Format(w fmt.State, verb rune) {
	if f.run.err != nil {
		return
	}
	text, _ := f.value.text()
	var arg any = text
	switch verb {
	case 'd', 'x', 'X', 'o', 'b':
		arg, f.run.err = f.value.integer()
	case 'f', 'g', 'e':
		if n := f.value.number(); n != nil {
			arg, _ = n.Float64()
		} else {
			f.run.err = fmt.Errorf("%s is not a number", f.value)
		}
	case 's', 'q', 'v', 't':
		f.run.marks += strings.Count(text, "%!")
		if verb == 't' {
			verb = 's'
		}
	}
	text = fmt.Sprintf(fmt.FormatString(w, verb), arg)
	if f.run.size += len(text); f.run.size > maxOutput {
		f.run.err = errTooLong
	}
	_, _ = io.WriteString(w, text)
}
