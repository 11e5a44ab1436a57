// Package watch shows what booting machines are doing. A machine tells a
// [Reporter], which never blocks or fails; a [Server] keeps the reports on disk
// and serves one live page. Everything in a report is a stranger's text.
package watch

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/text/yamldoc"
)

const reportPath = "/api/report"

// A state is where a machine stands.
type state string

const (
	starting   state = "starting"
	installing state = "installing"
	installed  state = "installed"
	kept       state = "kept"
	unknown    state = "unknown"
	refused    state = "refused"
	failed     state = "failed"
)

var states = []state{starting, installing, installed, kept, unknown, refused, failed}

// A report is all that a machine has to say, so a lost one does no harm.
type report struct {
	ID string `json:"id"`
	status
	Plan  string         `json:"plan,omitempty"`
	Table *table         `json:"table,omitempty"` // set for a machine that needs a row
	Facts *inspect.Facts `json:"facts,omitempty"`
}

// A status is the part of a report that the list shows.
type status struct {
	State    state  `json:"state"`
	Stage    string `json:"stage,omitempty"`
	Percent  int    `json:"percent,omitempty"`
	Message  string `json:"message,omitempty"`
	Hostname string `json:"hostname,omitempty"`
	Fleet    string `json:"fleet,omitempty"`
	Commit   string `json:"commit,omitempty"`
}

var validID = regexp.MustCompile(`^[0-9a-f]{16}$`)

// machineID is the same on each boot, and differs between machines that share a
// serial. It is empty for a machine with nothing to tell it by.
func machineID(facts *inspect.Facts) string {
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

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

var validToken = regexp.MustCompile(`^[!-~]{8,512}$`)

// ReadToken reads the secret that machines and the server share.
func ReadToken(file string) (string, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(yamldoc.Text(data)))
	if !validToken.MatchString(token) {
		return "", fmt.Errorf("%s: not a token; write one line of 8 to 512 ASCII characters without spaces", file)
	}
	return token, nil
}
