package watch

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"github.com/rs/zerolog"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/report"
)

const maxMachines = 20_000

var errFull = errors.New("20,000 machines are recorded, which is the limit; stop piezo watch and remove old files from its state folder")

// A summary is a machine's line on the page.
type summary struct {
	ID string `json:"id"`
	report.Status
	Serial  string    `json:"serial,omitempty"`
	Product string    `json:"product,omitempty"`
	MACs    []string  `json:"macs,omitempty"`
	Address string    `json:"address,omitempty"` // where the report came from
	Seen    time.Time `json:"seen"`
}

// A record is a machine's file in the state folder.
type record struct {
	summary
	Plan      string `json:"plan,omitempty"`
	Row       *row   `json:"row,omitempty"`
	FactsFile string `json:"facts_file,omitempty"` // its name in the facts folder
}

// A store holds summaries in memory, and everything else only on disk.
type store struct {
	dir   string
	epoch string // tells a page that revisions have started again

	mu       sync.Mutex
	machines map[string]entry
	revision int
}

type entry struct {
	summary
	revision int
	saved    [sha256.Size]byte // of the report on disk, without its progress
}

func openStore(dir string, log zerolog.Logger) (*store, error) {
	s := &store{dir: dir, epoch: rand.Text(), machines: map[string]entry{}, revision: 1}
	if err := errors.Join(os.MkdirAll(s.statePath(""), 0o700), os.MkdirAll(s.factsPath(""), 0o755)); err != nil {
		return nil, err
	}
	// The folder may lie in a fleet's repository, and the token is in it.
	if err := os.WriteFile(s.statePath(".gitignore"), []byte("*\n"), 0o644); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(s.statePath(""))
	for _, file := range files {
		if id, ok := strings.CutSuffix(file.Name(), ".json"); ok && report.ValidID(id) {
			r, err := s.read(id)
			if err != nil {
				log.Warn().Err(err).Msg("cannot read a machine's record; the machine is not shown until it reports again")
				continue
			}
			s.machines[id] = entry{summary: r.summary, revision: s.revision}
		}
	}
	return s, err
}

func (s *store) statePath(name string) string { return filepath.Join(s.dir, "state", name) }
func (s *store) factsPath(name string) string { return filepath.Join(s.dir, "facts", name) }

func (s *store) read(id string) (r record, err error) {
	file := s.statePath(id + ".json")
	data, err := os.ReadFile(file)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("%s: %w", file, err)
	}
	return r, nil
}

// put records a report, and says whether the machine's state is new.
func (s *store) put(in report.Report, address string, now time.Time) (_ summary, stateChanged bool, err error) {
	r := newRecord(in, address, now)
	in.Percent = 0
	content, err := json.Marshal(in)
	if err != nil {
		return r.summary, false, err
	}
	saved := sha256.Sum256(content)

	s.mu.Lock()
	defer s.mu.Unlock()
	old, known := s.machines[r.ID]
	if !known && len(s.machines) >= maxMachines {
		return r.summary, false, errFull
	}
	if saved != old.saved {
		if in.Facts != nil {
			if r.FactsFile, err = s.saveFacts(r.ID, in.Facts); err != nil {
				return r.summary, false, err
			}
		}
		if err := writeJSON(s.statePath(r.ID+".json"), r); err != nil {
			return r.summary, false, err
		}
	}
	s.revision++
	s.machines[r.ID] = entry{r.summary, s.revision, saved}
	return r.summary, old.State != r.State, nil
}

func newRecord(in report.Report, address string, now time.Time) record {
	r := record{summary: summary{ID: in.ID, Status: in.Status, Address: address, Seen: now.UTC()}, Plan: in.Plan}
	if in.Facts != nil {
		r.Serial, r.Product = in.Facts.Serial(), strings.TrimSpace(in.Facts.System.Vendor+" "+in.Facts.System.Product)
		for _, mac := range in.Facts.MACs() {
			if len(r.MACs) < 32 {
				r.MACs = append(r.MACs, report.Truncate(mac, 60))
			}
		}
		if in.Table != nil {
			r.Row = suggestRow(*in.Table, in.Facts)
		}
	}
	for _, text := range []*string{&r.Stage, &r.Hostname, &r.Fleet, &r.Commit, &r.Serial, &r.Product} {
		*text = report.Truncate(*text, 253)
	}
	r.Message, r.Percent = report.Truncate(r.Message, 2000), min(max(r.Percent, 0), 100)
	return r
}

// since returns the machines that have changed after a revision.
func (s *store) since(revision int) (changed []summary, latest int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed = []summary{}
	for _, e := range s.machines {
		if e.revision > revision {
			changed = append(changed, e.summary)
		}
	}
	return changed, s.revision
}

var (
	notPlain    = regexp.MustCompile(`[^a-z0-9]+`)
	windowsName = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d)$`)
)

// saveFacts names the file for the machine, in characters that are harmless in
// any shell and filesystem, and never takes another machine's.
func (s *store) saveFacts(id string, facts *inspect.Facts) (string, error) {
	label := strings.ToLower(cmp.Or(append([]string{facts.Serial(), facts.System.UUID}, facts.MACs()...)...))
	label = strings.Trim(notPlain.ReplaceAllString(report.Truncate(label, 64), "-"), "-")
	name := label + ".json"
	there, err := inspect.ReadFile(s.factsPath(name))
	_, missing := os.Lstat(s.factsPath(name))
	free := errors.Is(missing, fs.ErrNotExist) || err == nil && report.MachineID(there) == id
	second := cmp.Or(label, "machine") + "-" + id + ".json"
	if _, err := os.Lstat(s.factsPath(second)); err == nil || !free || label == "" || windowsName.MatchString(label) {
		name = second
	}
	return name, writeJSON(s.factsPath(name), facts)
}

// writeJSON replaces a file in one step, so that a reader never sees half of it.
func writeJSON(file string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(file, append(data, '\n'), 0o644, renameio.WithTempDir(filepath.Dir(file)))
}
