package bmc

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/piezo/internal/rack/bmc/redfish"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// A site is a fleet's folder, and a Rack on it.
type site struct {
	testing.TB
	*Rack
	dir string
}

// newSite has a row for each BMC, with the hostname n1, n2 and so on, and the given serial.
func newSite(t testing.TB, serials string, bmcs ...*emulator) *site {
	s := &site{TB: t, dir: t.TempDir()}
	csv := "hostname,serial,bmc\n"
	for i, serial := range strings.Split(serials, ",") {
		csv += fmt.Sprintf("n%d,%s,%s\n", i+1, serial, bmcs[i].URL)
	}
	s.write("machines.csv", csv)
	s.write("fleet.yaml", "version: 1\nname: dc1\n")
	s.write("rules/all.yaml", "name: all\ndisks: {os: {pick: smallest, erase: coreos}}\n")
	return s.load()
}

func (s *site) write(name, text string) {
	path := filepath.Join(s.dir, name)
	must(s, os.MkdirAll(filepath.Dir(path), 0o755))
	must(s, os.WriteFile(path, []byte(text), 0o644))
}

func (s *site) load() *site {
	netrc, err := redfish.ParseNetrc("netrc", []byte(`machine 127.0.0.1 login root password "`+password+`"`))
	must(s, err)
	options := Options{Dialer: &redfish.Dialer{Netrc: netrc, Insecure: true}, Out: new(strings.Builder)}
	s.Rack, err = New(context.Background(), rules.Load(rules.Checkout{Dir: s.dir}, nil), options)
	must(s, err)
	return s
}

// output has single spaces in place of line breaks.
func (s *site) output() string {
	s.printing.Lock()
	defer s.printing.Unlock()
	return strings.Join(strings.Fields(s.Out.(*strings.Builder).String()), " ")
}

func wantExit(t testing.TB, err error, code int, says string) {
	t.Helper()
	if got := problem.From(err); got.ExitCode() != code || !strings.Contains(got.Error(), says) {
		t.Errorf("got exit code %d and %q, want %d and %q", got.ExitCode(), got, code, says)
	}
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}
