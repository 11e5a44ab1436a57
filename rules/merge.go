package rules

import "slices"

// A setter is a layer's value for one key.
type setter[P located] struct {
	layer *layer
	value P
}

// pointer lets the merging functions test a spec for nil.
type pointer[T any] interface {
	*T
	located
}

// winner returns the last setter, and reports the others that differ from it
// and that no later one overrides.
func winner[P located](s *scope, key string, setters []setter[P]) setter[P] {
	if len(setters) == 0 {
		return setter[P]{}
	}
	last := setters[len(setters)-1]
	for i, other := range setters[:len(setters)-1] {
		beaten := func(later setter[P]) bool { return later.layer.beats(other.layer) }
		if sameNode(other.value.at().node, last.value.at().node) || beaten(last) || slices.ContainsFunc(setters[i+1:], beaten) ||
			other.layer.guessed() || last.layer.guessed() || s.sameResult(other.value, last.value) {
			continue
		}
		remedy := "make them agree, or give the one that should win `overrides: [the other]`"
		if last.layer.spec == nil {
			remedy = "set it in a rule"
		}
		s.invalid(last.value.at().pos, "%s and %s (%s) give %s different values; %s", last.layer, other.layer, other.value.at().pos, key, remedy)
	}
	return last
}

// A texter is a scalar that can say what it comes to for a machine.
type texter interface {
	result(s *scope) (string, bool)
}

// sameResult reports whether two scalars that are written differently come to the same.
func (s *scope) sameResult(a, b located) bool {
	x, xIsScalar := a.(texter)
	y, yIsScalar := b.(texter)
	if !xIsScalar || !yIsScalar {
		return false
	}
	first, firstOK := x.result(s)
	second, secondOK := y.result(s)
	return firstOK && secondOK && first == second
}

// single merges a key that has one value.
func single[T any, P pointer[T]](s *scope, key string, get func(*layer) P) setter[P] {
	var setters []setter[P]
	for _, l := range s.layers {
		if v := get(l); v != nil {
			setters = append(setters, setter[P]{l, v})
		}
	}
	return winner(s, key, setters)
}

// gather collects the setters of each key of a map.
func gather[P located](layers []*layer, get func(*layer) map[string]P) map[string][]setter[P] {
	setters := map[string][]setter[P]{}
	for _, l := range layers {
		for key, v := range get(l) {
			setters[key] = append(setters[key], setter[P]{l, v})
		}
	}
	return setters
}

// byKey merges a map whose entries are each one value.
func byKey[P located](s *scope, prefix string, get func(*layer) map[string]P) map[string]setter[P] {
	merged := map[string]setter[P]{}
	for key, setters := range gather(s.layers, get) {
		merged[key] = winner(s, prefix+key, setters)
	}
	return merged
}

// list returns the values that are right; the others are reported.
func list[T scalar[T]](s *scope, values []value[T]) []T {
	var got []T
	for i := range values {
		if v, ok := values[i].get(s); ok {
			got = append(got, v)
		}
	}
	return got
}

// words adds up a list of text over the layers.
func words[T interface {
	~string
	scalar[T]
}](s *scope, get func(*layer) []value[T]) []string {
	var all []string
	for _, l := range s.layers {
		for _, v := range list(s, get(l)) {
			all = append(all, string(v))
		}
	}
	return all
}

// unique keeps the first of equal words.
func unique(words []string) []string {
	var kept []string
	for _, word := range words {
		if !slices.Contains(kept, word) {
			kept = append(kept, word)
		}
	}
	return kept
}
