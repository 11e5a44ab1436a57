// Package report defines what a booting machine tells "piezo watch", and sends
// it. Facts, plans and progress go in, and each change goes out as a whole
// [Report]. Start with [NewClient].
package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
)

// Path is where the server accepts reports.
const Path = "/api/report"

// MaxPlan is the length at which the text of a plan is cut.
const MaxPlan = 256 << 10

// A State says how far a machine has come.
type State string

// The states that a machine can report.
const (
	Starting   State = "starting"
	Installing State = "installing"
	Installed  State = "installed"
	Kept       State = "kept"
	Retiring   State = "retiring"
	Retired    State = "retired"
	Unknown    State = "unknown"
	Refused    State = "refused"
	Failed     State = "failed"
	// Booted comes from the installed system, through a [Confirmation], and never in a Report.
	Booted State = "booted"
)

// KeptInsteadOfRetired explains a report of [Kept] from a machine that the fleet retires.
const KeptInsteadOfRetired = "it should retire, but it reported kept and is NOT erased; its boot media are too old, or carry an old copy of the fleet, so make new ones"

// Valid reports whether s may be in a Report.
func (s State) Valid() bool {
	return slices.Contains([]State{Starting, Installing, Installed, Kept, Retiring, Retired, Unknown, Refused, Failed}, s)
}

// MayHaveWritten reports whether a machine in this state may have been installed since it sent its facts.
func (s State) MayHaveWritten() bool {
	return !slices.Contains([]State{"", Starting, Unknown, Refused, Kept, Retired}, s)
}

// A Report holds a machine's whole state, so losing one report does no harm.
type Report struct {
	ID string `json:"id"`
	Status
	// Reboots is set if the machine reboots after the install, so its confirmation is due soon.
	Reboots bool           `json:"reboots,omitempty"`
	Plan    string         `json:"plan,omitempty"`
	Table   *Table         `json:"table,omitempty"` // set for a machine that needs a row
	Facts   *inspect.Facts `json:"facts,omitempty"`
}

// A Status is the part of a report that the list of machines shows.
type Status struct {
	State    State  `json:"state"`
	Stage    string `json:"stage,omitempty"`
	Percent  int    `json:"percent,omitempty"`
	Message  string `json:"message,omitempty"`
	Hostname string `json:"hostname,omitempty"`
	Fleet    string `json:"fleet,omitempty"`
	Commit   string `json:"commit,omitempty"`
	// Confirm is set if the installed system will report that it has booted.
	Confirm bool `json:"confirm,omitempty"`
	// Erasures is the record of a retirement.
	Erasures []install.Erasure `json:"erasures,omitempty"`
}

// A Table is the layout of a fleet's machines.csv.
type Table struct {
	Columns   []string `json:"columns"`
	Delimiter string   `json:"delimiter"`
}

var idSyntax = regexp.MustCompile(`^[0-9a-f]{16}$`)

// ValidID reports whether id has the form of a [MachineID], and so is safe in a file name.
func ValidID(id string) bool { return idSyntax.MatchString(id) }

// MachineID is the same on each boot, and differs between machines that share a
// serial. It is empty for a machine that has no serial, UUID or MAC.
func MachineID(facts *inspect.Facts) string {
	s := facts.System
	ids := append([]string{s.Serial, s.BoardSerial, s.ChassisSerial, s.UUID}, slices.Sorted(slices.Values(facts.MACs()))...)
	if cmp.Or(ids...) == "" {
		return ""
	}
	return hashID(strings.Join(ids, "\x00"))
}

func hashID(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// Truncate cuts text to limit bytes and marks the cut.
func Truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}
