package inventory

import (
	"sync"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/internal/text/yamldoc"
	"example.com/piezo/rules"
)

// Samples makes facts for the rows that have no facts file. It reads each sample
// once, and is safe for concurrent use.
type Samples struct {
	fleet *rules.Fleet
	mu    sync.Mutex
	files map[string]sample
}

type sample struct {
	facts    *inspect.Facts
	problems problem.List
}

// NewSamples returns the samples of a fleet.
func NewSamples(fleet *rules.Fleet) *Samples {
	return &Samples{fleet: fleet, files: map[string]sample{}}
}

// Machine returns the machine that stands in for a row. It has no facts if the
// fleet has no samples, or if the row's sample cannot be used.
func (s *Samples) Machine(pos rules.Pos) Machine {
	m := Machine{Row: s.fleet.Row(pos)}
	m.Hostname = m.Row.Hostname
	if !s.fleet.HasSamples() {
		return m
	}
	m.Sample = true
	input, problems := s.fleet.SampleFile(pos)
	if input == nil {
		m.Problems = problems
		return m
	}
	file := s.read(*input)
	if m.File, m.Problems = input.Path, file.problems; file.facts != nil {
		m.Facts = AtNextBoot(s.fleet.FromSample(pos, file.facts))
	}
	return m
}

func (s *Samples) read(input rules.Input) sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	file, ok := s.files[input.Path]
	if ok {
		return file
	}
	if data, err := yamldoc.ReadBelow(input.Root, input.Path, yamldoc.MaxSize); err != nil {
		file.problems.Add(problem.Invalid, input.Pos, "cannot read the sample %s: %v", input.Path, problem.Cause(err))
	} else {
		file.facts, err = inspect.Parse(input.Path, data)
		file.problems = problem.From(err)
	}
	s.files[input.Path] = file
	return file
}
