package diff

import (
	"bytes"
	"path"
	"slices"

	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
)

// A pair is one machine's facts file at the revision and now. Either may be empty.
type pair struct{ before, after string }

// identical reports whether the two files have the same bytes, which is cheaper than parsing both.
func (p pair) identical(beforeDir, afterDir string) bool {
	old, oldErr := yamldoc.ReadFile(path.Join(beforeDir, p.before))
	now, err := yamldoc.ReadFile(path.Join(afterDir, p.after))
	return oldErr == nil && err == nil && bytes.Equal(old, now)
}

// pairFiles matches the facts files of two revisions by name, and renamed files by the machine's ids.
func pairFiles(beforeDir, afterDir string) ([]pair, problem.List) {
	old, _ := inventory.FactsFiles(beforeDir)
	now, problems := inventory.FactsFiles(afterDir)
	fingerprint := func(dir, file string) string {
		if facts, _ := inventory.ReadFacts(dir, file); facts != nil {
			return inventory.Fingerprint(facts)
		}
		return ""
	}
	slices.Sort(now)
	unpaired, gone := map[string]bool{}, map[string]string{}
	for _, file := range old {
		unpaired[file] = true
		if _, still := slices.BinarySearch(now, file); !still {
			gone[fingerprint(beforeDir, file)] = file
		}
	}
	delete(gone, "")

	var pairs []pair
	for _, file := range now {
		was := file
		if !unpaired[file] && len(gone) > 0 {
			was = gone[fingerprint(afterDir, file)]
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
