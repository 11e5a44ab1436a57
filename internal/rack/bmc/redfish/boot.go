package redfish

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"example.com/piezo/internal/clock"
)

// BootOnceFromCD makes the next boot, and only that, start from the virtual CD.
func (s *Session) BootOnceFromCD() error {
	done, err := s.bootFromCDOnDell()
	if err != nil {
		return fmt.Errorf("cannot set the boot device: %w", err)
	}
	if done {
		return nil
	}
	return s.bootOnce(s.system.cdTarget())
}

// BootOnceFromPXE makes the next boot, and only that, start from the network.
func (s *Session) BootOnceFromPXE() error { return s.bootOnce("Pxe") }

func (s *Session) bootOnce(target string) error {
	if err := s.refresh(); err != nil { // inserting a medium can change the ETag
		return err
	}
	// A property is written to the settings object only if it appears there.
	current := s.system
	if settings, err := get[system](s, current.Settings.SettingsObject); err == nil && settings.Boot.Target != "" {
		current = settings
	}
	// Some BMCs need the mode too, and some refuse a value that does not change.
	forms := []bootOverride{{Target: target, Enabled: "Once"}, {Target: target, Enabled: "Once", Mode: s.system.Boot.Mode}}
	if current.Boot.Enabled == "Once" {
		forms = append(forms, bootOverride{Target: target})
	}
	var first error
	for _, form := range slices.Compact(forms) {
		err := s.patch(current.resource, struct{ Boot bootOverride }{form})
		s.undoBootUnlessRefused(err, func() error {
			fresh, err := get[system](s, link{current.path})
			if err != nil {
				return err
			}
			return s.patch(fresh.resource, struct{ Boot bootOverride }{bootOverride{Target: "None", Enabled: "Disabled"}})
		})
		if err == nil {
			return nil
		}
		if first = cmp.Or(first, err); statusOf(err) != http.StatusBadRequest {
			break
		}
	}
	return fmt.Errorf("cannot set the boot device: %w", first)
}

// CancelBootOnce returns the machine to its usual boot order, also after the context has ended.
func (s *Session) CancelBootOnce() error {
	if s.undoBoot == nil {
		return nil
	}
	s.transport.mustFinish.Store(true)
	defer s.transport.mustFinish.Store(false)
	return s.undoBoot()
}

// undoBootUnlessRefused remembers how to take back a change. One that got no answer may have been applied.
func (s *Session) undoBootUnlessRefused(result error, undo func() error) {
	if statusOf(result) == 0 {
		s.undoBoot = undo
	}
}

// PowerOn starts a machine that is off, and waits until the BMC confirms it.
func (s *Session) PowerOn() error {
	err := s.reset("On")
	if statusOf(err) == http.StatusBadRequest && s.reset("ForceOn") == nil { // a BMC need not offer both
		err = nil
	}
	if err != nil {
		return fmt.Errorf("cannot power the machine on: %w", err)
	}
	return s.awaitPower("On", "PoweringOn")
}

// Restart resets a running machine, without shutting it down.
func (s *Session) Restart() error {
	if types := s.system.Actions.Reset.Types; len(types) == 0 || slices.Contains(types, "ForceRestart") {
		err := s.reset("ForceRestart")
		if err == nil {
			return nil
		}
		if statusOf(err) != http.StatusBadRequest {
			return fmt.Errorf("cannot restart the machine: %w", err)
		}
	}
	if err := s.reset("ForceOff"); err != nil {
		return fmt.Errorf("cannot power the machine off: %w", err)
	}
	if err := s.awaitPower("Off"); err != nil {
		return err
	}
	return s.PowerOn()
}

func (s *Session) reset(kind string) error {
	target := s.system.Actions.Reset.Target
	if target == "" {
		return errors.New("the BMC offers no power control")
	}
	return s.post(target, struct{ ResetType string }{kind})
}

func (s *Session) awaitPower(states ...string) error {
	const timeout = 2 * time.Minute
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); {
		if err := s.refresh(); err != nil || slices.Contains(states, s.system.PowerState) {
			return err
		}
		if err := clock.Sleep(s.transport.ctx, time.Second); err != nil {
			return err
		}
	}
	return fmt.Errorf("the power is still %s after %v; check the machine's power supply", s.Power(), timeout)
}
