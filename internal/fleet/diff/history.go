package diff

import (
	"regexp"
	"sync"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/rules"
)

// A History has a fleet as it was at the commits that stamps and reports name.
type History struct {
	LoadAt func(commit string) (*rules.Fleet, error)

	mu     sync.Mutex
	fleets map[string]*rules.Fleet
}

// A stamp comes from a disk, so its commit must not be taken for any other kind of revision.
var commitID = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

// At returns the fleet at a commit, or nil if git does not have that commit.
func (h *History) At(commit string) *rules.Fleet {
	if h == nil || !commitID.MatchString(commit) {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.fleets == nil {
		h.fleets = map[string]*rules.Fleet{}
	}
	if _, loaded := h.fleets[commit]; !loaded {
		h.fleets[commit], _ = h.LoadAt(commit)
	}
	return h.fleets[commit]
}

// planAt returns a machine's plan at a commit, or nil if that has no config.
func (s Side) planAt(commit string, facts *inspect.Facts) *install.Plan {
	if s.Fleet = s.History.At(commit); s.Fleet != nil {
		if plan := s.planInstall(facts); plan.Config != nil {
			return plan
		}
	}
	return nil
}
