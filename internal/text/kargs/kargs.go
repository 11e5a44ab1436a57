// Package kargs joins lists of kernel arguments without changing what they mean. Start with [Join].
package kargs

import (
	"slices"
	"strings"
)

// Join appends the lists to each other. Within a list, order and repeats are
// kept: each hugepages= counts for the hugepagesz= before it, and the last
// console= is the main one. What an earlier list already says is left out, but
// only where that cannot change the meaning.
func Join(lists ...[]string) []string {
	var joined []string
	for _, list := range lists {
		own, earlier := byName(list), byName(joined)
		related := slices.DeleteFunc(slices.Clone(joined), func(arg string) bool { return own[name(arg)] == nil })
		if extra := len(related) - len(list); extra >= 0 && slices.Equal(related[extra:], list) {
			continue
		}
		for _, arg := range list {
			before := earlier[name(arg)]
			if name(arg) == hugepages || len(own[name(arg)]) > 1 || before == nil || before[len(before)-1] != arg {
				joined = append(joined, arg)
			}
		}
	}
	return joined
}

const hugepages = "hugepages"

// name returns an argument without its value. The arguments for huge pages depend on each other, so they share one name.
func name(arg string) string {
	key, _, _ := strings.Cut(arg, "=")
	if strings.Contains(key, hugepages) {
		return hugepages
	}
	return key
}

func byName(args []string) map[string][]string {
	groups := map[string][]string{}
	for _, arg := range args {
		groups[name(arg)] = append(groups[name(arg)], arg)
	}
	return groups
}
