package diff

import (
	"slices"

	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// A pair is one machine's facts file at the revision and now. Either may be empty.
type pair struct{ before, after string }

// pairFiles matches the facts files of two revisions by name, and renamed files by the machine's ids.
func pairFiles(before, after *rules.Fleet) ([]pair, problem.List) {
	old, _ := inventory.FactsFiles(before.Dir)
	now, problems := inventory.FactsFiles(after.Dir)
	fingerprint := func(fleet *rules.Fleet, file string) string {
		if facts := inventory.Read(fleet, file).Facts; facts != nil {
			return inventory.Fingerprint(facts)
		}
		return ""
	}
	slices.Sort(now)
	unpaired, gone := map[string]bool{}, map[string]string{}
	for _, file := range old {
		unpaired[file] = true
		if _, still := slices.BinarySearch(now, file); !still {
			gone[fingerprint(before, file)] = file
		}
	}
	delete(gone, "")

	var pairs []pair
	for _, file := range now {
		was := file
		if !unpaired[file] && len(gone) > 0 {
			was = gone[fingerprint(after, file)]
		}
		if !unpaired[was] {
			was = ""
		}
		delete(unpaired, was)
		pairs = append(pairs, pair{was, file})
	}
	for _, file := range old {
		if unpaired[file] {
			pairs = append(pairs, pair{before: file})
		}
	}
	return pairs, problems
}
