// Package problem collects errors and warnings with their positions, so that one
// run shows all of them, and maps them to exit codes. Start with [List].
package problem

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Pos is a place in a fleet's file. Lines and columns count from 1; 0 is unknown.
type Pos struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// A Kind classifies a problem. Its value is the exit code.
type Kind int

// The kinds of problem.
const (
	Advice  Kind = 0 // only ever a warning
	Failed  Kind = 1 // something failed and nothing was written
	Invalid Kind = 2 // wrong usage or an invalid fleet
	Unknown Kind = 3 // the fleet does not know the machine
	Unsafe  Kind = 4 // refused as unsafe or ambiguous
	Damaged Kind = 5 // something failed after writing began
)

// A Problem is one error or warning. Its message has the form "what is wrong; what to do".
type Problem struct {
	Message string `json:"message"`
	Pos
	// Warning is set on advice, and on faults that do not stop an installed machine from booting.
	Warning bool `json:"warning,omitempty"`
	Kind    Kind `json:"-"`
}

// New returns a problem of that kind.
func New(kind Kind, pos Pos, format string, args ...any) Problem {
	return Problem{Message: fmt.Sprintf(format, args...), Pos: pos, Kind: kind, Warning: kind == Advice}
}

// Invalidf returns an error of the kind [Invalid] that has no position.
func Invalidf(format string, args ...any) error { return New(Invalid, Pos{}, format, args...) }

// Unsafef returns an error of the kind [Unsafe] that has no position.
func Unsafef(format string, args ...any) error { return New(Unsafe, Pos{}, format, args...) }

// Failedf returns an error of the kind [Failed] that has no position.
func Failedf(format string, args ...any) error { return New(Failed, Pos{}, format, args...) }

func (p Problem) Error() string {
	text := p.Message
	if p.Warning {
		text = "warning: " + text
	}
	if p.File == "" {
		return text
	}
	return p.String() + ": " + text
}

// A List is any number of problems. As an error it prints one per line.
type List []Problem

// Add records a problem.
func (l *List) Add(kind Kind, pos Pos, format string, args ...any) {
	*l = append(*l, New(kind, pos, format, args...))
}

// ExitCode returns the code of the worst problem that is not a warning, or 0.
func (l List) ExitCode() int {
	for _, kind := range []Kind{Damaged, Invalid, Unsafe, Unknown, Failed} {
		if slices.ContainsFunc(l, func(p Problem) bool { return p.Kind == kind && !p.Warning }) {
			return int(kind)
		}
	}
	return 0
}

// Fatal reports whether any problem is more than a warning.
func (l List) Fatal() bool { return l.ExitCode() != 0 }

// Err returns the list if it is fatal, else nil.
func (l List) Err() error {
	if l.Fatal() {
		return l
	}
	return nil
}

// Errors returns the problems that are not warnings.
func (l List) Errors() List {
	return slices.DeleteFunc(slices.Clone(l), func(p Problem) bool { return p.Warning })
}

// Sorted returns the problems in file order, each once.
func (l List) Sorted() List {
	sorted := append(List{}, l...)
	slices.SortFunc(sorted, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(sorted)
}

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, p := range l {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}
