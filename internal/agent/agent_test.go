package agent

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/host"
	"example.com/piezo/internal/pipeline/load"
	"example.com/piezo/internal/source"
	"example.com/piezo/internal/text/problem"
	"example.com/piezo/rules"
)

// A testAgent is an agent with a real fleet, and a machine that only records what is done to it.
type testAgent struct {
	*Agent
	t       *testing.T
	facts   inspect.Facts
	notices []string
	shown   int
	round   int
	runs    []int // the round of each
	failure error // of every run
	between func()
}

func newTestAgent(t *testing.T) *testAgent {
	b := &testAgent{t: t, between: func() {}}
	b.facts = inspect.Facts{
		Version: 1, System: inspect.System{Serial: `SN\4711`},
		Disks: []inspect.Disk{{Name: "sda", Path: "/dev/disk/by-id/ata-A", Serial: "A", Size: 500e9, Transport: "sata", SectorSize: 512, Content: inspect.Empty}},
		NICs:  []inspect.NIC{{Name: "eno1", MAC: "52:54:00:00:00:01"}, {Name: "usb0", MAC: "be:3a:f2:b6:05:9f", BMC: true}},
	}
	fetcher, err := load.New(source.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fetcher.Close)
	b.Agent = New(Agent{
		Host: Host{host.Host{Root: t.TempDir()}}, Fetcher: fetcher, Source: t.TempDir(),
		Show:   func(*install.Plan) error { b.shown++; return nil },
		Notice: func(text string) { b.notices = append(b.notices, text) },
	})
	b.machine.inspect = func(context.Context, inspect.Options) (*inspect.Facts, error) { return new(b.facts), nil }
	b.machine.run = func(_ context.Context, plan *install.Plan, _ install.Options) (install.Result, error) {
		b.runs = append(b.runs, b.round)
		return install.Result{Plan: plan}, b.failure
	}
	b.machine.sleep = func(_ context.Context, wait time.Duration) error {
		if mean := min(4*time.Second<<min(b.round, 3), 30*time.Second); wait < mean/2 || wait > mean*3/2 {
			t.Errorf("round %d waits %v", b.round, wait)
		}
		if b.round++; b.round == 50 {
			return context.Canceled
		}
		b.between()
		return nil
	}
	write(t, b.Host.Path("run/ostree-live"), "")
	b.edit("fleet.yaml", "version: 1\nname: dc1\n")
	b.edit("rules/all.yaml", "name: all\n")
	return b
}

func (b *testAgent) edit(name, text string) { write(b.t, filepath.Join(b.Source, name), text) }

func (b *testAgent) issue() string {
	text, _ := os.ReadFile(b.Host.Path("etc/issue.d/50-piezo.issue"))
	return string(text)
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func TestWaitsForARowAndThenForADisk(t *testing.T) {
	b := newTestAgent(t)
	b.edit("machines.csv", "mac,hostname\n52:54:00:00:00:09,other\n")
	disks := b.facts.Disks
	b.facts.Disks = nil
	b.between = func() {
		switch b.round {
		case 3:
			if issue := b.issue(); !strings.Contains(issue, `SN\\4711`) || !strings.Contains(issue, "machines.csv") {
				t.Errorf("the login screen has %q", issue)
			}
			b.edit("machines.csv", "mac,hostname\n52:54:00:00:00:01,mine\n")
		case 6:
			b.facts.Disks = disks
		}
	}
	result, err := b.Wait(t.Context())
	if err != nil || result.Plan.Hostname != "mine" || !slices.Equal(b.runs, []int{6}) {
		t.Fatalf("got %v after runs in rounds %v; notices %q", err, b.runs, b.notices)
	}
	if len(b.notices) != 2 || b.shown != 3 || b.issue() != "" {
		t.Errorf("%d plans, notices %q, login screen %q; want each state once", b.shown, b.notices, b.issue())
	}
	if first := b.notices[0]; !strings.Contains(first, `SN\4711`) || !strings.Contains(first, "52:54:00:00:00:01") || strings.Contains(first, "be:3a") {
		t.Errorf("the notice is %q", first)
	}
}

func TestFailureAfterWritingEndsTheWait(t *testing.T) {
	b := newTestAgent(t)
	b.failure = problem.New(problem.Damaged, problem.Pos{}, "I/O error")
	if _, err := b.Wait(t.Context()); !errors.Is(err, b.failure) || len(b.runs) != 1 || !strings.Contains(b.issue(), "I/O error") {
		t.Errorf("got %v after %d runs, with login screen %q", err, len(b.runs), b.issue())
	}
}

func TestFailureBeforeWritingIsRetriedLessOftenUntilThePlanChanges(t *testing.T) {
	b := newTestAgent(t)
	b.failure = problem.New(problem.Failed, problem.Pos{}, "wrong checksum")
	b.between = func() {
		if b.round == 35 {
			b.edit("rules/all.yaml", "name: all\nhostname: fixed\n")
			b.failure = nil
		}
	}
	if _, err := b.Wait(t.Context()); err != nil || !slices.Equal(b.runs, []int{0, 1, 3, 7, 15, 31, 35}) {
		t.Errorf("got %v after runs in rounds %v", err, b.runs)
	}
}

func TestInstalledMachineDoesNotWaitForItsFleet(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	for _, source := range []string{silent.URL + "/fleet.git", "broken"} {
		b := newTestAgent(t)
		result, err := b.Once(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		stamp := result.Plan.Decision.Stamp()
		if source == "broken" {
			b.edit("fleet.yaml", "name: [")
		} else {
			b.Source, stamp.Source = source, source
		}
		b.facts.Disks[0].Content, b.facts.Disks[0].Stamp = inspect.CoreOS, &stamp
		b.machine.fleetTimeout = 10 * time.Millisecond
		result, err = b.Wait(t.Context())
		if err != nil || result.Plan.Action != rules.Keep || b.round != 0 {
			t.Fatalf("%s: got %v in round %d; notices %q", source, err, b.round, b.notices)
		}
		if source != "broken" && !strings.Contains(result.Plan.Problems.Error(), "within one minute") {
			t.Errorf("the warnings are %q", result.Plan.Problems)
		}
	}
}

func TestNoticeFitsAScreenAndHoldsOnlyText(t *testing.T) {
	var reasons problem.List
	for range 40 {
		reasons.Add(problem.Invalid, problem.Pos{File: "rules/a.yaml"}, "\x1b[2J%s", strings.Repeat("so wrong ", 20))
	}
	text := notice(waitingHeadline, &newTestAgent(t).facts, reasons)
	lines := strings.Split(text, "\n")
	if len(lines) > 20 || slices.ContainsFunc(lines, func(l string) bool { return len(l) > 80 }) || strings.Contains(text, "\x1b") || !strings.Contains(text, "37 more") {
		t.Errorf("got:\n%s", text)
	}
}

func TestEveryConsoleIsWrittenTo(t *testing.T) {
	h := Host{host.Host{Root: t.TempDir()}}
	write(t, h.Path("sys/class/tty/console/active"), "tty0 gone ttyS1\n")
	write(t, h.Path("dev/tty0"), "")
	write(t, h.Path("dev/ttyS1"), "")
	if _, err := h.Write([]byte("one\ntwo\n")); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"dev/tty0", "dev/ttyS1"} {
		if got, _ := os.ReadFile(h.Path(name)); string(got) != "one\r\ntwo\r\n" {
			t.Errorf("%s has %q", name, got)
		}
	}
}

var fleetArguments = map[string]string{
	"quiet ro\n":                            "",
	"xpiezo.fleet=a":                        "",
	"piezo.fleet=https://h/f.git#a=b\n":     "https://h/f.git#a=b",
	"piezo.fleet=a quiet piezo.fleet=b":     "b",
	`piezo.fleet="/my fleet" quiet`:         "/my fleet",
	`"piezo.fleet=/my fleet"`:               "/my fleet",
	`dyndbg="file x piezo.fleet=a +p" ro\n`: "",
}

func TestFleetArgument(t *testing.T) {
	for cmdline, want := range fleetArguments {
		if got := fleetArgument(cmdline); got != want {
			t.Errorf("%q gives %q, want %q", cmdline, got, want)
		}
	}
}

func FuzzFleetArgument(f *testing.F) {
	for cmdline := range fleetArguments {
		f.Add(cmdline)
	}
	f.Fuzz(func(t *testing.T, cmdline string) {
		if got := fleetArgument(cmdline + " piezo.fleet=last"); got != "last" && strings.Count(cmdline, `"`)%2 == 0 {
			t.Errorf("got %q", got)
		}
	})
}
