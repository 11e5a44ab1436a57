package rules

import (
	"example.com/piezo/internal/text/expand"
	"example.com/piezo/internal/text/problem"
)

type (
	// A Problem is an error or a warning, with the place that it is about.
	Problem = problem.Problem
	// Problems is a list of problems. As an error it prints one per line.
	Problems = problem.List
	// A Pos is a place in a fleet's file. Lines and columns count from 1, and 0 means unknown.
	Pos = problem.Pos
	// A Kind classifies a problem. Its value is piezo's exit code.
	Kind = problem.Kind
	// Data is the tree of values that templates can read.
	Data = expand.Data
)

// The kinds of problem.
const (
	Advice  = problem.Advice  // only a warning
	Failed  = problem.Failed  // something failed, and nothing was written
	Invalid = problem.Invalid // wrong usage, or an invalid fleet
	Unknown = problem.Unknown // the fleet does not know the machine
	Unsafe  = problem.Unsafe  // refused as unsafe or ambiguous
	Damaged = problem.Damaged // something failed after writing began
)
