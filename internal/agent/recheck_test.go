package agent

import (
	"context"
	"testing"

	"example.com/piezo/inspect"
)

// The disks could change during such a wait, and the inspection would be out of date.
func TestTheInspectionBeforeWritingDoesNotWaitForLinks(t *testing.T) {
	a := newTestAgent(t)
	a.edit("rules/all.yaml", "name: all\nnics: {up: {match: {carrier: true}}}\n")
	a.facts.NICs[0].Carrier = new(true)
	var last inspect.Options
	a.machine.inspect = func(_ context.Context, options inspect.Options) (*inspect.Facts, error) {
		last = options
		return new(a.facts), nil
	}
	if _, err := a.plan(t.Context()); err != nil || !last.Links {
		t.Fatalf("the plan's inspection did not wait for links: %v", err)
	}
	if _, err := a.options().Inspect(t.Context()); err != nil || last.Links || last.LLDP {
		t.Errorf("the last inspection has the options %+v: %v", last, err)
	}
}
