package rules

import (
	"slices"

	"example.com/piezo/rules/internal/nodes"
)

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

// winner returns the last setter. It reports a conflict with each other setter that
// has a different value and is not overridden.
func winner[P located](r *resolver, key string, setters []setter[P]) setter[P] {
	if len(setters) == 0 {
		return setter[P]{}
	}
	last := setters[len(setters)-1]
	for i, other := range setters[:len(setters)-1] {
		beaten := func(later setter[P]) bool { return later.layer.beats(other.layer) }
		if nodes.Equal(other.value.at().node, last.value.at().node) || beaten(last) || slices.ContainsFunc(setters[i+1:], beaten) ||
			other.layer.matchIsBroken() || last.layer.matchIsBroken() || r.sameResult(other.value, last.value) {
			continue
		}
		remedy := "make them agree, or give the one that should win `overrides: [the other]`"
		if last.layer.spec == nil {
			remedy = "set it in a rule"
		}
		r.invalid(last.value.at().pos, "%s and %s (%s) give %s different values; %s", last.layer, other.layer, other.value.at().pos, key, remedy)
	}
	return last
}

// A comparableValue is a single value that can give its result for a machine as text.
type comparableValue interface {
	result(r *resolver) (string, bool)
}

// sameResult reports whether two values that are written differently give the same result.
func (r *resolver) sameResult(a, b located) bool {
	x, xIsScalar := a.(comparableValue)
	y, yIsScalar := b.(comparableValue)
	if !xIsScalar || !yIsScalar {
		return false
	}
	first, firstOK := x.result(r)
	second, secondOK := y.result(r)
	return firstOK && secondOK && first == second
}

// mergeValue merges a key that has one value.
func mergeValue[T any, P pointer[T]](r *resolver, key string, get func(*layer) P) setter[P] {
	var setters []setter[P]
	for _, l := range r.layers {
		if v := get(l); v != nil {
			setters = append(setters, setter[P]{l, v})
		}
	}
	return winner(r, key, setters)
}

// settersByKey collects the setters of each key of a map.
func settersByKey[P located](layers []*layer, get func(*layer) map[string]P) map[string][]setter[P] {
	setters := map[string][]setter[P]{}
	for _, l := range layers {
		for key, v := range get(l) {
			setters[key] = append(setters[key], setter[P]{l, v})
		}
	}
	return setters
}

// mergeMap merges a map whose entries are each one value.
func mergeMap[P located](r *resolver, prefix string, get func(*layer) map[string]P) map[string]setter[P] {
	merged := map[string]setter[P]{}
	for key, setters := range settersByKey(r.layers, get) {
		merged[key] = winner(r, prefix+key, setters)
	}
	return merged
}

// A textParser is a setting whose value is a string.
type textParser[T any] interface {
	~string
	parser[T]
}

// validTexts returns the values that are valid, and reports the others.
func validTexts[T textParser[T]](r *resolver, values []value[T]) (texts []string) {
	for i := range values {
		if v, ok := values[i].get(r); ok {
			texts = append(texts, string(v))
		}
	}
	return texts
}

// joinLists joins one list of strings from all layers.
func joinLists[T textParser[T]](r *resolver, get func(*layer) []value[T]) (all []string) {
	for _, l := range r.layers {
		all = append(all, validTexts(r, get(l))...)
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
