package watch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/report"
)

// The states that watch concludes from a report that did not come.
const (
	Silent  report.State = "silent"  // it stopped reporting before it had finished
	Overdue report.State = "overdue" // it rebooted, and its confirmation is late
)

// silentAfter allows for lost reports: a machine sends one at least every 45 seconds.
const silentAfter = 2 * time.Minute

// maxErasures is more disks than a machine with several shelves has.
const maxErasures = 1000

// A Machine is the latest that watch knows about one machine.
type Machine struct {
	ID string `json:"id"`
	report.Status
	Serial  string    `json:"serial,omitempty"`
	UUID    string    `json:"uuid,omitempty"`
	Product string    `json:"product,omitempty"`
	MACs    []string  `json:"macs,omitempty"`
	Address string    `json:"address,omitempty"` // where the report came from
	Seen    time.Time `json:"seen"`              // by the server's clock
	// Rebooted and Due are set while a confirmation is expected after a reboot.
	Rebooted time.Time `json:"rebooted,omitzero"`
	Due      time.Time `json:"due,omitzero"`
	// FactsFile is its file in the folder facts.
	FactsFile string `json:"facts_file,omitempty"`

	folder folder
}

func newMachine(in report.Report, address string, now time.Time) Machine {
	m := Machine{ID: in.ID, Status: in.Status, Address: address, Seen: now.UTC()}
	if facts := in.Facts; facts != nil {
		m.Serial, m.UUID, m.Product = facts.Serial(), facts.System.UUID, strings.TrimSpace(facts.System.Vendor+" "+facts.System.Product)
		macs := facts.MACs()
		for _, mac := range macs[:min(len(macs), 32)] {
			m.MACs = append(m.MACs, report.Truncate(mac, 60))
		}
	}
	texts := []*string{&m.Stage, &m.Hostname, &m.Fleet, &m.Commit, &m.Serial, &m.UUID, &m.Product}
	m.Erasures = slices.Clone(m.Erasures[:min(len(m.Erasures), maxErasures)])
	for i := range m.Erasures {
		e := &m.Erasures[i]
		texts = append(texts, &e.Disk, &e.Serial, &e.WWN, (*string)(&e.Method), &e.Result)
	}
	for _, text := range texts {
		*text = report.Truncate(*text, 253)
	}
	m.Message, m.Percent = report.Truncate(m.Message, 2000), min(max(m.Percent, 0), 100)
	return m
}

// at returns the machine with the state that it has at this time.
func (m Machine) at(now time.Time) Machine {
	switch {
	case m.Working():
		if now.Sub(m.Seen) > silentAfter {
			m.State, m.Message = Silent, "stopped reporting while "+string(m.State)+"; check its console and its network"
		}
	case m.State == report.Installed, m.State == report.Kept:
		if !m.Due.IsZero() && now.After(m.Due) {
			m.State, m.Message = Overdue, "rebooted after the install, but the installed system has not reported; check its console and its network"
		}
	}
	return m
}

// Working reports whether the live system is busy, and needs no operator.
func (m Machine) Working() bool {
	return m.State == report.Starting || m.State == report.Installing || m.State == report.Retiring
}

// Ended reports whether the live system has finished, so that it no longer reads
// its boot medium. A machine that is unknown or refused, or that failed before it
// wrote anything, is still waiting for a fix, and needs the medium to go on.
func (m Machine) Ended() bool {
	return slices.Contains([]report.State{report.Installed, report.Kept, report.Retired, report.Booted, Overdue}, m.State)
}

// Up reports whether the machine has succeeded and no further report is expected.
func (m Machine) Up() bool {
	return m.State == report.Booted || m.State == report.Retired || (m.State == report.Installed || m.State == report.Kept) && m.Due.IsZero()
}

// Failed reports whether the machine needs an operator.
func (m Machine) Failed() bool {
	return slices.Contains([]report.State{report.Failed, report.Refused, report.Unknown, Silent, Overdue}, m.State)
}

// Facts reads the facts that the machine reported last. The error is
// [fs.ErrNotExist] if there are none.
func (m Machine) Facts() (*inspect.Facts, error) {
	file := m.folder.reportedFacts(m.ID)
	if _, err := os.Stat(file); err != nil {
		if !filepath.IsLocal(m.FactsFile) {
			return nil, err
		}
		file = m.folder.facts(m.FactsFile) // the only copy in a folder of the first release
	}
	return inspect.ReadFile(file)
}
