// Package bmc does the work of "piezo bmc" on many machines at once. The rows of
// machines.csv and their column bmc go in. Facts files come out, or machines
// that boot the live system. Start with [New], then [Rack.RecordFacts], [Rack.Boot] or
// [Rack.Eject]. Package redfish does the talking to each BMC.
package bmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/explain"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/rack/bmc/redfish"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// atOnce is how many BMCs are spoken to at a time.
const atOnce = 200

// Options say how to reach the BMCs and the operator.
type Options struct {
	Dialer *redfish.Dialer
	Out    io.Writer // progress and the summary
	// Confirm asks a question, and returns an error unless the answer is yes. If it is nil, nothing is asked.
	Confirm func(ctx context.Context, question string) error
}

// A Rack is a fleet's machines and their BMCs.
type Rack struct {
	Options
	fleet    *rules.Fleet
	machines []inventory.Machine
	printing sync.Mutex
}

// New lists the machines of a fleet. An invalid fleet is an error.
func New(ctx context.Context, fleet *rules.Fleet, options Options) (*Rack, error) {
	if fleet.Problems.Fatal() {
		return nil, fleet.Problems.Errors()
	}
	machines, err := inventory.List(ctx, fleet)
	if err != nil {
		return nil, err
	}
	for _, m := range machines {
		if m.Recorded() && m.Problems.Fatal() {
			return nil, m.Problems // the file could be about any of the machines
		}
	}
	return &Rack{Options: options, fleet: fleet, machines: machines}, nil
}

// A target is one machine that a command works on.
type target struct {
	inventory.Machine
	name    string
	address redfish.Address
	named   bool           // the operator named it
	seen    *inspect.Facts // what its BMC reports
	power   string
	err     error // why the command failed for this machine
}

func hasBMC(m inventory.Machine) bool { return m.Row.Vars["bmc"] != "" }

// targets returns the named machines, or without names all that have a BMC and are wanted.
// Nothing is sent before every address has been checked.
func (r *Rack) targets(ctx context.Context, names []string, wanted func(inventory.Machine) bool) ([]*target, error) {
	var machines []inventory.Machine
	var problems problem.List
	for _, name := range names {
		m, err := inventory.Select(r.machines, name)
		problems = append(problems, problem.From(err)...)
		if err == nil && !hasBMC(m) {
			problems.Add(problem.Invalid, m.Row.Pos, "%s has no BMC address; give it a row in machines.csv, with the address in the column bmc", name)
		}
		machines = append(machines, m)
	}
	if len(names) == 0 {
		if !slices.ContainsFunc(r.machines, hasBMC) {
			return nil, problem.Invalidf("no machine has a BMC address; add the column bmc to machines.csv")
		}
		machines = slices.DeleteFunc(slices.Clone(r.machines), func(m inventory.Machine) bool { return !hasBMC(m) || !wanted(m) })
	}
	slices.SortStableFunc(machines, func(a, b inventory.Machine) int { return a.Row.Pos.Line - b.Row.Pos.Line })
	machines = slices.CompactFunc(machines, func(a, b inventory.Machine) bool { return a.Row.Pos == b.Row.Pos })

	var targets []*target
	for _, m := range slices.DeleteFunc(machines, func(m inventory.Machine) bool { return !hasBMC(m) }) {
		address, err := redfish.ParseAddress(m.Row.Vars["bmc"])
		if err == nil {
			err = r.Dialer.Allows(address)
		}
		if err != nil {
			problems.Add(problem.Invalid, m.Row.Pos, "%v", err)
		}
		name := cmp.Or(m.Row.Hostname, m.Row.Serial, address.Host)
		if m.Recorded() {
			name = cmp.Or(m.Hostname, name)
		}
		targets = append(targets, &target{Machine: m, name: name, address: address, named: len(names) > 0})
	}
	if problems.Fatal() {
		return nil, problems
	}
	return targets, r.confirmDefaultLogin(ctx, targets)
}

// confirmDefaultLogin keeps a commit to the fleet from sending the password to a host of its choice.
func (r *Rack) confirmDefaultLogin(ctx context.Context, targets []*target) error {
	var hosts []string
	for _, t := range targets {
		if r.Dialer.Netrc.UsesDefault(t.address) {
			hosts = append(hosts, t.address.Host)
		}
	}
	if len(hosts) == 0 {
		return nil
	}
	slices.Sort(hosts)
	r.paragraph("The netrc file's default password will be sent to: %s", strings.Join(slices.Compact(hosts), ", "))
	return r.confirm(ctx, "Are these your BMCs?")
}

func (r *Rack) confirm(ctx context.Context, question string) error {
	if r.Confirm == nil {
		return nil
	}
	return r.Confirm(ctx, question)
}

// forEach works on all targets that have not failed, at once, and records each error.
func (r *Rack) forEach(targets []*target, work func(*target) error) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, t := range succeeded(targets) {
		group.Go(func() error {
			r.fail(t, work(t))
			return nil
		})
	}
	_ = group.Wait()
}

// inSession logs in to a machine's BMC for one piece of work.
func (r *Rack) inSession(ctx context.Context, t *target, work func(*redfish.Session) error) error {
	session, err := r.Dialer.Open(ctx, t.address)
	if err != nil {
		return err
	}
	defer session.Close()
	return work(session)
}

func (r *Rack) fail(t *target, err error) {
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if err != nil {
		t.err = err
		r.progress(t, "%v", err)
	}
}

func refusal(format string, args ...any) error {
	return problem.Unsafef("refused: "+format, args...)
}

func succeeded(targets []*target) []*target {
	return slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return t.err != nil })
}

// summary prints how many machines succeeded, and returns the errors of the others.
func (r *Rack) summary(targets []*target, done string) error {
	var problems problem.List
	for _, t := range targets {
		for _, p := range problem.From(t.err) {
			problems.Add(p.Kind, t.Row.Pos, "%s: %s", t.name, p.Message)
		}
	}
	r.paragraph("%d of %s %s", len(succeeded(targets)), explain.Count(len(targets), "machine"), done)
	return problems.Err()
}

func (r *Rack) progress(t *target, format string, args ...any) {
	r.print(func(p *explain.Page) { p.Unwrapped(t.name + ": " + fmt.Sprintf(format, args...)) })
}

func (r *Rack) paragraph(format string, args ...any) {
	r.print(func(p *explain.Page) { p.Paragraph(format, args...) })
}

// print goes through a Page, which escapes whatever a BMC has sent.
func (r *Rack) print(write func(*explain.Page)) {
	var page explain.Page
	write(&page)
	r.printing.Lock()
	defer r.printing.Unlock()
	_, _ = io.WriteString(r.Out, page.String())
}
