package bmc

import (
	"context"

	"example.com/piezo/internal/rack/bmc/redfish"
)

// Eject takes the virtual CD out of the named machines.
func (r *Rack) Eject(ctx context.Context, names []string) error {
	targets, err := r.targets(ctx, names, nil)
	if err != nil {
		return err
	}
	r.forEach(targets, func(t *target) error {
		return r.inSession(ctx, t, func(s *redfish.Session) error {
			facts, err := s.IDs()
			if err != nil {
				return err
			}
			// Another machine could be installing from its medium.
			t.setSeen(facts, s.Power())
			if err := t.checkNotAnother(); err != nil {
				return err
			}
			ejected, err := s.Eject()
			if ejected {
				r.progress(t, "ejected")
			} else if err == nil {
				r.progress(t, "had no medium")
			}
			return err
		})
	})
	return r.summary(targets, "without a medium")
}
