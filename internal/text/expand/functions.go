package expand

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"example.com/piezo/internal/text/problem"
)

type function struct {
	min, max int
	usage    string
	call     func(*state, []value) (value, error)
}

const many = math.MaxInt

// The value to work on comes last, so that it can be piped.
var functions = map[string]function{
	"and": {1, many, "A B", lastArgument}, // the evaluator stops early
	"or":  {1, many, "A B", lastArgument},
	"not": {1, 1, "A", func(_ *state, a []value) (value, error) { return value{v: !a[0].truth()}, nil }},
	"eq":  {2, many, "A B", func(_ *state, a []value) (value, error) { return oneOf(a[0], a[1:]) }},
	"ne": {2, 2, "A B", func(_ *state, a []value) (value, error) {
		same, err := equal(a[0], a[1])
		return value{v: !same}, err
	}},
	"lt": ordered(-1), "le": ordered(-1, 0), "gt": ordered(1), "ge": ordered(0, 1),

	"default": {2, 2, "FALLBACK VALUE", fallback},
	"has":     {1, 2, ".vars.NAME, or has COLLECTION ITEM", has},
	"index":   {2, many, "COLLECTION KEY", index},
	"len":     {1, 1, "VALUE", length},
	"first":   {1, 1, "LIST", func(_ *state, a []value) (value, error) { return item(a[0], 0) }},
	"last":    {1, 1, "LIST", func(_ *state, a []value) (value, error) { return item(a[0], -1) }},
	"list":    {0, many, "A B", list},

	"add": arithmetic((*big.Int).Add, false), "sub": arithmetic((*big.Int).Sub, false),
	"mul": arithmetic((*big.Int).Mul, false),
	"div": arithmetic((*big.Int).Quo, true), "mod": arithmetic((*big.Int).Rem, true),
	"min": arithmetic(func(z, x, y *big.Int) *big.Int { return z.SetInt64(min(x.Int64(), y.Int64())) }, false),
	"max": arithmetic(func(z, x, y *big.Int) *big.Int { return z.SetInt64(max(x.Int64(), y.Int64())) }, false),

	"lower": unary(strings.ToLower), "upper": unary(strings.ToUpper), "trim": unary(strings.TrimSpace),
	"shellquote": unary(shellQuote), "b64enc": unary(encodeBase64),
	"trimPrefix": binary("PREFIX TEXT", strings.TrimPrefix), "trimSuffix": binary("SUFFIX TEXT", strings.TrimSuffix),
	"hasPrefix": binary("PREFIX TEXT", strings.HasPrefix), "hasSuffix": binary("SUFFIX TEXT", strings.HasSuffix),
	"contains": binary("PART TEXT", strings.Contains),
	"replace":  onTexts(3, "OLD NEW TEXT", replace),
	"split":    onTexts(2, "SEPARATOR TEXT", split),
	"join":     {2, 2, "SEPARATOR LIST", join},
	"slice":    {2, 3, "TEXT FROM TO", slice},
	"print":    {1, many, "A B", func(_ *state, a []value) (value, error) { return concat(value{v: ""}, a) }},
	"printf":   {1, many, "FORMAT A B", printf},
	"cidrhost": {2, 2, "PREFIX NUMBER", cidrhost},
	"secret":   {1, 1, `"FILE.age"`, secret},
}

// functionNames is the table in the form that the parser asks for.
var functionNames = map[string]any{}

func init() {
	// This entry cannot be in the table above, because it runs templates, which use the table.
	functions["include"] = function{1, 2, `"FILE"`, include}
	for name := range functions {
		functionNames[name] = true
	}
}

func suggestFunction(name string) string {
	switch name {
	case "quote", "squote", "toYaml", "toJson", "indent", "nindent", "int", "toString":
		return "leave it out: piezo inserts each value as one YAML scalar, of the type that its field needs"
	case "hasKey":
		return `did you mean "has"?`
	case "hostname", "vars", "labels", "system", "firmware", "cpu", "memory", "disks", "nics", "facts":
		return fmt.Sprintf("did you mean %q?", "."+name)
	}
	return problem.Suggest(name, slices.Collect(maps.Keys(functions)))
}

func lastArgument(_ *state, a []value) (value, error) { return a[len(a)-1], nil }

func oneOf(v value, candidates []value) (value, error) {
	for _, c := range candidates {
		if same, err := equal(v, c); same || err != nil {
			return value{v: same}, err
		}
	}
	return value{v: false}, nil
}

func ordered(accept ...int) function {
	return function{2, 2, "A B", func(_ *state, a []value) (value, error) {
		order, err := compare(a[0], a[1])
		return value{v: slices.Contains(accept, order)}, err
	}}
}

func arithmetic(op func(z, x, y *big.Int) *big.Int, divides bool) function {
	return function{2, many, "A B", func(_ *state, args []value) (value, error) {
		var origin Origin
		result := new(big.Int)
		for i, a := range args {
			n, err := a.integer()
			switch {
			case err != nil:
				return value{}, err
			case i == 0:
				result.SetInt64(n)
			case divides && n == 0:
				return value{}, errors.New("division by zero")
			case !op(result, result, big.NewInt(n)).IsInt64():
				return value{}, errors.New("the result does not fit in 64 bits")
			}
			origin |= a.origin & Secret
		}
		return value{v: result.Int64(), origin: origin}, nil
	}}
}

// fallback is the function default. It keeps false and 0, since they are real values.
func fallback(_ *state, a []value) (value, error) {
	switch {
	case !a[1].empty():
		return a[1], nil
	case a[0].v == nil:
		return value{}, errors.New("the fallback is not set either; it comes first, as in default 1500 .vars.mtu")
	}
	return a[0], nil
}

// has accepts the collection as either argument, since template libraries disagree on the order.
func has(s *state, a []value) (value, error) {
	if len(a) == 1 || a[0].v == nil || a[1].v == nil {
		return value{v: len(a) == 1 && a[0].v != nil}, nil
	}
	for i, wanted := range []value{a[1], a[0]} {
		switch c := a[i].v.(type) {
		case Data:
			key, err := wanted.text()
			_, absent := a[i].get(key)
			return value{v: absent == nil}, err
		case []any:
			s.steps += len(c) * (2 + wanted.weight())
			if s.steps > maxSteps {
				return value{}, nil // the caller reports the limit
			}
			return oneOf(wanted, a[i].items())
		}
	}
	return value{}, errors.New("one argument must be a map or a list; to search in a string, use contains")
}

func (v value) items() []value {
	list, _ := v.v.([]any)
	items := make([]value, len(list))
	for i, it := range list {
		items[i] = v.child("", it)
	}
	return items
}

func index(_ *state, a []value) (v value, err error) {
	v = a[0]
	for _, k := range a[1:] {
		if k.origin&Secret != 0 {
			return value{}, errors.New("a secret cannot be a key")
		}
		var key string
		var n int64
		if _, ok := v.v.([]any); ok {
			if n, err = k.integer(); err == nil {
				v, err = item(v, n)
			}
		} else if key, err = k.text(); err == nil {
			v, err = v.get(key)
		}
		if err != nil {
			return value{}, err
		}
	}
	return v, nil
}

// item counts from the end if i is negative.
func item(v value, i int64) (value, error) {
	list, ok := v.v.([]any)
	n := int64(len(list))
	switch {
	case !ok:
		return value{}, fmt.Errorf("%s is not a list", v)
	case i >= n || i < -n:
		return value{}, fmt.Errorf("there is no item %d in a list of %d; the first is 0", i, n)
	}
	return v.child("", list[(i+n)%n]), nil
}

func length(_ *state, a []value) (value, error) {
	switch c := a[0].v.(type) {
	case []any:
		return value{v: int64(len(c))}, nil
	case Data:
		return value{v: int64(len(c))}, nil
	}
	text, err := a[0].text()
	return value{v: int64(len([]rune(text)))}, err
}

func list(_ *state, args []value) (value, error) {
	items := make([]any, len(args))
	var origin Origin
	for i, a := range args {
		items[i] = a.v
		if origin |= a.origin; a.root {
			origin |= Hardware
		}
	}
	return value{v: items, origin: origin}, nil
}
