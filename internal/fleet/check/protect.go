package check

import (
	"slices"
	"strings"

	"example.com/piezo/internal/text/problem"
)

// warnOfUnusedIDs narrows the machines' warnings about protected ids to the ids that no
// machine has. Where one list protects the disks of many machines, every machine
// would otherwise warn about the others' disks, and hide the one mistyped id.
func warnOfUnusedIDs(summaries []Summary) {
	found := map[problem.Pos]bool{}
	for _, s := range summaries {
		for _, id := range s.protectedIDs {
			found[id.Pos] = found[id.Pos] || id.Found
		}
	}
	for i := range summaries {
		s := &summaries[i]
		s.problems = slices.DeleteFunc(s.problems, func(one problem.Problem) bool {
			_, isLiteral := found[one.Pos]
			return isLiteral && one.Kind == problem.Advice && strings.HasPrefix(one.Message, "protect names ")
		})
		for _, id := range s.protectedIDs {
			if !found[id.Pos] {
				s.problems.Add(problem.Advice, id.Pos, `protect names %s, which no disk of these machines has, so it protects nothing; compare it with the output of "piezo inspect"`, id.Text)
			}
		}
	}
}
