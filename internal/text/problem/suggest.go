package problem

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Suggest returns the hint for an unknown word: the closest known word, or else a list of them.
func Suggest(word string, known []string) string {
	known = slices.Sorted(slices.Values(known))
	word = strings.ToLower(word)
	best, limit := "", max(2, utf8.RuneCountInString(word)/3)+1
	for _, k := range known {
		d := levenshtein.ComputeDistance(word, strings.ToLower(k))
		if strings.HasSuffix(k, "."+word) {
			d = 1
		}
		if d < limit {
			best, limit = k, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(known) == 0:
		return "none is defined"
	case len(known) > 24:
		known = append(known[:24], "…")
	}
	return "use one of " + strings.Join(known, ", ")
}
