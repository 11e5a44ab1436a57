package check

import (
	"maps"
	"slices"

	"example.com/piezo/internal/text/problem"
)

// findings holds each problem once, however many machines have it.
type findings struct {
	machines map[problem.Problem][]string
	fleet    map[problemKey]bool
}

// A problemKey is the same for an error and for the warning that it becomes on an installed machine.
type problemKey struct {
	problem.Pos
	message string
}

func newFindings(ofFleet problem.List) *findings {
	f := &findings{machines: map[problem.Problem][]string{}, fleet: map[problemKey]bool{}}
	f.addFleet(ofFleet...)
	return f
}

func (f *findings) addFleet(problems ...problem.Problem) {
	for _, one := range problems {
		f.fleet[problemKey{one.Pos, one.Message}] = true
		f.add(one)
	}
}

// addMachines adds each machine's own problems, and the conflicts between the machines.
func (f *findings) addMachines(summaries []Summary) {
	for _, s := range summaries {
		for _, one := range s.problems {
			if !f.fleet[problemKey{one.Pos, one.Message}] {
				f.add(one, s.key())
			}
		}
	}
	f.addDuplicates(summaries)
}

func (f *findings) add(one problem.Problem, machines ...string) {
	f.machines[one] = append(f.machines[one], machines...)
}

// sorted returns the warnings and then the errors, each in file order, and the exit code.
func (f *findings) sorted() ([]Finding, int) {
	all := problem.List(slices.Collect(maps.Keys(f.machines)))
	warnings, errors := []Finding{}, []Finding{}
	for _, one := range all.Sorted() {
		if finding := (Finding{one, f.machines[one]}); one.Warning {
			warnings = append(warnings, finding)
		} else {
			errors = append(errors, finding)
		}
	}
	return append(warnings, errors...), all.ExitCode()
}

// Errors returns the report's first errors, for a log.
func (r *Report) Errors() problem.List {
	return firstErrors(r.Problems, func(problem.Kind) bool { return true })
}

// Invalid returns the first of the errors that make the fleet invalid.
func (r *Report) Invalid() problem.List {
	return firstErrors(r.Problems, func(kind problem.Kind) bool { return kind == problem.Invalid })
}

func firstErrors(all []Finding, wanted func(problem.Kind) bool) problem.List {
	var errors problem.List
	for _, f := range all {
		if !f.Warning && wanted(f.Kind) && len(errors) < maxListed {
			errors = append(errors, f.Problem)
		}
	}
	return errors
}
