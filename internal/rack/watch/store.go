package watch

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/internal/text/ident"
)

const maxMachines = 20_000

var errFull = errors.New("20,000 machines are recorded, which is the limit; forget old machines on the page, or start piezo watch with a new --dir")

// A store keeps the list of machines in memory, and saves every report in the folder.
type store struct {
	folder
	overdueAfter time.Duration

	mu       sync.Mutex
	entries  map[string]*entry
	files    factsFiles
	revision int
	epoch    string // changes when a page has to fetch the whole list again
}

type entry struct {
	Machine
	revision  int
	listed    report.State      // the state that pages were last given
	factsHash [sha256.Size]byte // of the facts that were saved last
}

func openStore(dir folder, overdueAfter time.Duration, log zerolog.Logger) (*store, error) {
	if err := errors.Join(os.MkdirAll(dir.state(""), 0o700), os.MkdirAll(dir.facts(""), 0o755)); err != nil {
		return nil, err
	}
	// The folder may be in a fleet's repository, and the token is in it.
	if err := os.WriteFile(dir.state(".gitignore"), []byte("*\n"), 0o644); err != nil {
		return nil, err
	}
	s := &store{folder: dir, overdueAfter: overdueAfter, entries: map[string]*entry{}, files: factsFiles{folder: dir}, epoch: rand.Text()}
	machines, err := dir.machines(func(err error) {
		log.Warn().Err(err).Msg("cannot read a machine's record; the machine is not shown until it reports again")
	})
	for _, m := range machines {
		s.expectConfirmation(&m, m.Rebooted)
		s.entries[m.ID] = &entry{Machine: m}
	}
	return s, err
}

func (s *store) expectConfirmation(m *Machine, rebooted time.Time) {
	if !rebooted.IsZero() {
		m.Confirm, m.Rebooted, m.Due = true, rebooted, rebooted.Add(s.overdueAfter)
	}
}

// entry returns a machine's entry, or a new one that is not in the store yet.
func (s *store) entry(id string) (*entry, error) {
	if e := s.entries[id]; e != nil {
		return e, nil
	}
	if len(s.entries) >= maxMachines {
		return nil, errFull
	}
	return &entry{}, nil
}

// put records a report, and says whether the machine's state is new.
func (s *store) put(in report.Report, address string, now time.Time) (_ Machine, stateChanged bool, err error) {
	r := record{Machine: newMachine(in, address, now), Plan: report.Truncate(in.Plan, report.MaxPlan), Table: in.Table}
	facts, err := marshal(in.Facts)
	if err != nil {
		return r.Machine, false, err
	}
	hash := sha256.Sum256(facts)

	s.mu.Lock()
	defer s.mu.Unlock()
	e, err := s.entry(r.ID)
	if err != nil {
		return r.Machine, false, err
	}
	switch {
	case r.State == report.Installed && in.Reboots:
		s.expectConfirmation(&r.Machine, r.Seen)
	case r.State == report.Starting, r.State == report.Kept:
		// It may pass through the live system once more on the way to its first boot.
		s.expectConfirmation(&r.Machine, e.Rebooted)
	}
	// A retired machine that boots again finds nothing to erase, and must not lose its record.
	if len(r.Erasures) == 0 && !slices.Contains([]report.State{report.Installing, report.Installed, report.Kept}, r.State) {
		r.Erasures = e.Erasures
	}
	if r.FactsFile = e.FactsFile; in.Facts != nil && hash != e.factsHash {
		if err := writeJSON(s.reportedFacts(r.ID), in.Facts); err != nil {
			return r.Machine, false, err
		}
		if r.FactsFile, err = s.files.save(r.ID, e.FactsFile, in.Facts, facts); err != nil {
			return r.Machine, false, err
		}
		e.factsHash = hash
	}
	stateChanged = e.State != r.State
	return r.Machine, stateChanged, s.save(e, r)
}

// confirm records that a machine's installed system has booted.
func (s *store) confirm(id, address string, now time.Time) (Machine, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, err := s.entry(id)
	if err != nil {
		return Machine{}, err
	}
	r, _ := s.read(id) // There is none if watch was down during the install.
	r.ID, r.Address, r.Seen, r.Table, r.Row = id, address, now.UTC(), nil, nil
	r.Status = report.Status{State: report.Booted, Hostname: r.Hostname, Fleet: r.Fleet, Commit: r.Commit}
	r.Rebooted, r.Due = time.Time{}, time.Time{}
	return r.Machine, s.save(e, r)
}

func (s *store) save(e *entry, r record) error {
	if err := writeJSON(s.state(r.ID+".json"), r); err != nil {
		return err
	}
	r.folder = s.folder
	e.Machine, e.listed = r.Machine, ""
	s.entries[r.ID] = e
	return nil
}

// forget removes a machine's record. Its file in facts stays, because it may belong to a fleet.
func (s *store) forget(id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.entries[id] == nil {
		return fs.ErrNotExist
	}
	for _, file := range []string{s.reportedFacts(id), s.state(id + ".json")} {
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	delete(s.entries, id)
	s.epoch = rand.Text()
	return nil
}

// A listing is the answer to the page's poll.
type listing struct {
	Epoch    string    `json:"epoch"`
	Revision int       `json:"revision"`
	Now      time.Time `json:"now"`
	Machines []Machine `json:"machines"`
}

// list returns the machines that have changed since an earlier listing, through a
// report or through the passing of time. For another epoch it returns them all.
func (s *store) list(epoch string, since int, now time.Time) listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := []Machine{}
	for _, e := range s.entries {
		m := e.at(now)
		if m.State != e.listed {
			s.revision++
			e.listed, e.revision = m.State, s.revision
		}
		if epoch != s.epoch || e.revision > since {
			changed = append(changed, m)
		}
	}
	return listing{s.epoch, s.revision, now.UTC(), changed}
}

// detail returns all that the page shows about one machine.
func (s *store) detail(id string, now time.Time) (record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[id]
	if e == nil {
		return record{}, fs.ErrNotExist
	}
	r, err := s.read(id)
	if r.Machine = e.at(now); r.Table != nil {
		var others []ident.Keys
		for _, other := range s.entries {
			if other != e {
				others = append(others, ident.NewKeys(other.Serial, other.UUID, other.MACs))
			}
		}
		r.Row = suggestRow(*r.Table, r.Machine, slices.AppendSeq(others, maps.Values(s.files.ids)))
	}
	return r, err
}
