package rules

import (
	"fmt"
	"slices"
	"strings"

	"example.com/piezo/inspect"
)

func notMAC(typed string) error {
	if strings.Trim(typed, "0123456789") == "" {
		return fmt.Errorf("%s is a number, not a MAC: some tool has converted it; type it again as 52:54:00:12:34:56", quote(typed))
	}
	return fmt.Errorf("%s is no MAC; write it as 52:54:00:12:34:56", quote(typed))
}

// keys maps values to their keys and drops those that identify nothing.
func keys(key func(string) string, values ...string) []string {
	var keys []string
	for _, v := range values {
		if k := key(v); k != "" && !slices.Contains(keys, k) {
			keys = append(keys, k)
		}
	}
	return keys
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(v string) bool { return slices.Contains(b, v) })
}

// ownMACs is sorted, so that moving a card changes no stamp.
func ownMACs(facts *inspect.Facts) []string { return slices.Sorted(slices.Values(facts.MACs())) }
