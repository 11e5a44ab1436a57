package check

import (
	"cmp"
	"regexp"
	"slices"

	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// A Summary is what a check needs of one plan. Keeping every plan and its config
// would take too much memory.
type Summary struct {
	Machine
	planned     bool // false if the facts cannot be read
	row         problem.Pos
	fingerprint string
	uuid        string // as recorded, for messages; ids has the normalized form
	ids         []inventory.ID
	problems    problem.List

	protectedIDs []rules.ProtectedID
	retiredBy    []inventory.ID // without one of these ids, no retire rule would match
}

// madeUpSerial matches the part of a sample's serials that differs from row to row.
// Without it, a problem that all rows have is reported once.
var madeUpSerial = regexp.MustCompile(`SAMPLE[0-9A-F]{10}`)

// Summarize summarizes a machine's plan, which is nil if the machine has no facts.
func Summarize(m inventory.Machine, plan *install.Plan) Summary {
	s := Summary{Machine: Machine{File: m.File, Sample: m.Sample, Action: rules.Refuse, Hostname: m.Hostname}, row: m.Row.Pos, problems: m.Problems}
	if plan != nil {
		d := plan.Decision
		s.Action, s.Hostname, s.Rules = d.Action, cmp.Or(d.Hostname, m.Hostname), d.Rules
		s.planned, s.row, s.uuid, s.ids = true, cmp.Or(m.Row.Pos, d.Row), m.Facts.System.UUID, uniqueIDs(d)
		if m.Recorded() {
			s.fingerprint, s.retiredBy = inventory.Fingerprint(m.Facts), retiringIDs(d)
		}
		s.problems = problemsInCI(plan)
		for i, one := range s.problems {
			if m.Sample {
				s.problems[i].Message = madeUpSerial.ReplaceAllString(one.Message, "SAMPLE")
			}
		}
	}
	s.Row, s.ExitCode = s.row.String(), s.problems.ExitCode()
	if plan != nil {
		// Every machine repeats the fleet's problems, which are sorted and are reported once.
		s.problems = slices.Clone(slices.DeleteFunc(s.problems, func(one problem.Problem) bool {
			_, found := slices.BinarySearchFunc(plan.Decision.Fleet.Problems, one, func(a, b problem.Problem) int {
				return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
			})
			return found
		}))
	}
	return s
}

// problemsInCI returns a plan's problems. An installed machine gets its errors as
// warnings, so that it still boots. They are errors again if the fleet is at fault,
// or if they prevent a reinstall or a retirement that the fleet asks for.
func problemsInCI(plan *install.Plan) problem.List {
	problems := slices.Clone(plan.Problems)
	for i, one := range problems {
		switch {
		case one.Kind == problem.Invalid || one.Kind == problem.Failed:
			problems[i].Warning = false
		case one.Kind != problem.Advice && len(plan.ReinstallRefused) > 0:
			problems[i].Warning = false
			problems[i].Message = "the generation was raised, but the reinstall is refused: " + one.Message
		case one.Kind != problem.Advice && len(plan.RetireRefused) > 0:
			problems[i].Warning = false
			problems[i].Message = "retiring is refused: " + one.Message
		}
	}
	return problems
}

// Invalid returns the first errors of these machines for which [Fleet] gives exit
// code 2. It is for a caller that has already planned the machines.
func Invalid(summaries []Summary) problem.List {
	found := newFindings(nil)
	found.addMachines(summaries)
	sorted, _ := found.sorted()
	return (&Report{Problems: sorted}).Invalid()
}
