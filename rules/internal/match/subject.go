package match

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/ident"
	"example.com/piezo/rules/internal/scalar"
)

// A value is one value of a fact. An absent fact has none, and a list has several.
type value struct {
	text    string
	key     string // the text in normalized spelling
	number  float64
	reading reading // of the subject; cautious only on the stand-in for a fact that is not reported
}

// A Subject is a machine, disk, port or device under test. It reads each fact once.
type Subject struct {
	data  reflect.Value
	cache []*cachedFact
	vars  func(path string) []string

	reading  reading
	repaired *Subject
}

type cachedFact struct {
	values []value
	items  []*Subject
}

// NewMachine returns the subject for a whole machine. It has no vars.
func NewMachine(facts *inspect.Facts) *Subject {
	return newSubject(Machine, reflect.ValueOf(facts).Elem(), exact).WithVars(func(string) []string { return nil })
}

// WithVars returns the same machine with a function that gives the values of a var, such as "vars.site".
func (s *Subject) WithVars(vars func(path string) []string) *Subject {
	return &Subject{data: s.data, cache: s.cache, vars: vars}
}

// Devices returns the subjects for a machine's "disks" or "nics", in the order of its facts.
func (s *Subject) Devices(key string) []*Subject { return s.read(Machine.facts[key]).items }

func newSubject(c *Catalog, v reflect.Value, how reading) *Subject {
	return &Subject{data: v, reading: how, cache: make([]*cachedFact, len(c.facts)+1)}
}

func (s *Subject) values(f *fact) []value {
	if f.kind == kindVar {
		var values []value
		for _, text := range s.vars(f.name) {
			values = append(values, f.value(text))
		}
		return s.mark(values)
	}
	return s.read(f).values
}

func (s *Subject) read(f *fact) *cachedFact {
	if r := s.cache[f.slot]; r != nil {
		return r
	}
	r := &cachedFact{}
	s.cache[f.slot] = r
	v, err := s.data.FieldByIndexErr(f.index)
	switch {
	case err != nil: // the field is inside a stamp, and there is none
	case f.kind == kindList:
		for i := range v.Len() {
			r.items = append(r.items, newSubject(f.items, v.Index(i), s.reading))
		}
	case f.name == "paths": // counted, since its elements are kernel names
		r.values = f.valuesOf(reflect.ValueOf(max(1, v.Len())))
	default:
		r.values = f.valuesOf(v)
	}
	if f.alias != nil {
		r.values = append(r.values, s.values(f.alias)...)
	}
	if r.values = s.mark(r.values); r.values == nil && s.reading == cautious && slices.Contains(hardwareFacts, f.name) {
		r.values = []value{{reading: cautious}}
	}
	return r
}

func (s *Subject) mark(values []value) []value {
	for i := 0; s.reading == repaired && i < len(values); i++ {
		values[i].reading = repaired
	}
	return values
}

func (f *fact) valuesOf(v reflect.Value) []value {
	if v.IsZero() && v.Kind() != reflect.Bool && f.name != "size" {
		return nil
	}
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Slice:
		var values []value
		for i := range v.Len() {
			values = append(values, f.valuesOf(v.Index(i))...)
		}
		return values
	case reflect.Bool:
		return []value{{text: strconv.FormatBool(v.Bool())}}
	case reflect.Int:
		return []value{{text: strconv.FormatInt(v.Int(), 10), number: float64(v.Int())}}
	case reflect.Uint64:
		return []value{{text: strconv.FormatUint(v.Uint(), 10), number: float64(v.Uint())}}
	case reflect.Struct:
		return []value{{text: "present"}}
	}
	values := []value{f.value(v.String())}
	if uuid, ok := ident.ParseUUID(v.String()); f.kind == kindUUID && ok {
		values = append(values, value{text: v.String(), key: ident.SwapUUID(uuid)})
	}
	return values
}

func (f *fact) value(text string) value { return value{text: text, key: f.fold(text)} }

// Slashes become NUL so that path.Match lets * cross them.
var spellings = strings.NewReplacer("_", " ", "/", "\x00")

// fold normalizes the spelling of a fact's value or of a pattern.
func (f *fact) fold(text string) string {
	key := strings.Join(strings.Fields(spellings.Replace(strings.ToLower(text))), " ")
	switch f.kind {
	case kindMAC, kindUUID:
		return ident.Bare(key)
	case kindHex:
		for _, prefix := range []string{"0x", "eui.", "naa."} {
			key = strings.TrimPrefix(key, prefix)
		}
	}
	return key
}

// format writes a fact's values for an explanation.
func (f *fact) format(values []value) string {
	switch {
	case len(values) == 0:
		return "absent"
	case f.kind == kindSize:
		return formatSize(uint64(values[0].number))
	case f.kind == kindSpeed:
		return formatSpeed(values[0].number)
	case f.kind == kindBool || f.kind == kindNumber && len(values) == 1 || f.kind == kindGroup:
		return values[0].text
	case len(values) == 1 || f.kind == kindUUID || f.alias != nil:
		return scalar.Quote(values[0].text)
	}
	var texts []string
	for _, a := range values {
		texts = append(texts, a.text)
	}
	return "[" + scalar.List(texts) + "]"
}
