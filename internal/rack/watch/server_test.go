package watch

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/report"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A running is a server on loopback.
type running struct {
	*Server
	address string
	stop    func()
}

func serve(t *testing.T, dir, address string) running {
	server, listener := must(Open(Options{Dir: dir, Overdue: 30 * time.Minute})), must(net.Listen("tcp", address))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- server.Serve(ctx, listener) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return running{server, listener.Addr().String(), stop}
}

func (s running) reporter() *report.Client {
	return report.NewClient("http://"+s.address+"/", s.token, &http.Client{Transport: &http.Transport{}})
}

func machine(n int, serial string) *inspect.Facts {
	return &inspect.Facts{
		Version: inspect.Version,
		System:  inspect.System{Vendor: "Dell Inc.", Product: "PowerEdge R650", Serial: serial},
		Memory:  256 << 30,
		Disks:   []inspect.Disk{{Name: "nvme0n1", Path: fmt.Sprintf("/dev/disk/by-id/nvme-eui.0025385a%04x", n), Size: 960e9, Transport: "nvme", Content: inspect.Empty}},
		NICs:    []inspect.NIC{{Name: "eno1", MAC: fmt.Sprintf("b0:7b:25:d4:%02x:%02x", n>>8, n&255)}},
	}
}

func reportOf(facts *inspect.Facts) []byte {
	return must(json.Marshal(report.Report{ID: report.MachineID(facts), Status: report.Status{State: report.Unknown}, Facts: facts, Table: &report.Table{Columns: []string{"serial"}}}))
}

func (s *Server) post(token string, body []byte) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, report.Path, bytes.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	s.handler().ServeHTTP(w, r)
	return w
}

func TestBadReportsAreTurnedAway(t *testing.T) {
	s := must(Open(Options{Dir: t.TempDir(), Overdue: 30 * time.Minute}))
	good := string(reportOf(machine(1, "A1")))
	for name, c := range map[string]struct {
		token, body string
		code        int
	}{
		"no token":      {"", good, 401},
		"wrong token":   {s.token + "x", good, 401},
		"too large":     {s.token, `{"plan": "` + strings.Repeat("x", maxReport) + `"}`, 413},
		"many devices":  {s.token, strings.Replace(good, `"nics":[`, `"nics":[`+strings.Repeat(`{"name":"a"},`, maxDevices), 1), 400},
		"not JSON":      {s.token, "hello", 400},
		"a path for id": {s.token, `{"id": "../../x", "state": "kept"}`, 400},
		"no such state": {s.token, `{"id": "0123456789abcdef", "state": "<b>"}`, 400},
		"bad facts":     {s.token, strings.Replace(good, `"version":1`, `"version":"x"`, 1), 400},
	} {
		if got := s.post(c.token, []byte(c.body)); got.Code != c.code {
			t.Errorf("%s: got %d %s, want %d", name, got.Code, got.Body, c.code)
		}
	}
	if kept := s.store.list("", 0, time.Now()).Machines; len(kept) > 0 {
		t.Errorf("kept %v", kept)
	}

	for i := range maxMachines {
		s.store.entries[fmt.Sprint(i)] = &entry{}
	}
	if got := s.post(s.token, []byte(good)); got.Code != http.StatusInsufficientStorage {
		t.Errorf("past the limit of machines: got %d", got.Code)
	}
}

func TestOnlyALocalBrowserNeedsNoToken(t *testing.T) {
	s := must(Open(Options{Dir: t.TempDir(), Overdue: 30 * time.Minute}))
	for _, c := range []struct {
		from, host, forwardedFor, password string
		code                               int
	}{
		{"127.0.0.1:5", "localhost:8080", "", "", 200},
		{"[::1]:5", "[::1]:8080", "", "", 200},
		{"127.0.0.1:5", "rebound.example.com:8080", "", "", 401},
		{"127.0.0.1:5", "localhost:8080", "192.0.2.1", "", 401},
		{"192.0.2.1:5", "localhost:8080", "", "", 401},
		{"192.0.2.1:5", "watch.example.com", "", "wrong", 401},
		{"192.0.2.1:5", "watch.example.com", "", s.token, 200},
	} {
		for _, path := range []string{"/", "/api/machines"} {
			w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
			r.RemoteAddr, r.Host = c.from, c.host
			r.Header.Set("X-Forwarded-For", c.forwardedFor)
			r.SetBasicAuth("", c.password)
			if s.handler().ServeHTTP(w, r); w.Code != c.code {
				t.Errorf("%s %+v: got %d", path, c, w.Code)
			}
		}
	}
}

var plainName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,90}\.json$`)

func TestFactsAreSavedUnderHarmlessNames(t *testing.T) {
	dir := t.TempDir()
	serials := []string{"7XK2P93", "7xk2p93", "7XK2P93", "../../etc/passwd", "-rf", ".git", "$(reboot)", "NUL", "序列号", strings.Repeat("x", 300) + "1", ""}
	for range 2 { // a restart and a second boot change no name
		s := must(Open(Options{Dir: dir, Overdue: 30 * time.Minute}))
		for i, serial := range serials {
			if got := s.post(s.token, reportOf(machine(i, serial))); got.Code != http.StatusNoContent {
				t.Fatalf("%q: got %d %s", serial, got.Code, got.Body)
			}
		}
	}
	files := must(os.ReadDir(dir + "/facts"))
	ids := map[string]bool{}
	for _, file := range files {
		if !plainName.MatchString(file.Name()) || file.Name() == "nul.json" {
			t.Errorf("saved as %q", file.Name())
		}
		ids[report.MachineID(must(inspect.ReadFile(filepath.Join(dir, "facts", file.Name()))))] = true
	}
	if len(files) != len(serials) || len(ids) != len(serials) {
		t.Errorf("%d files for %d machines, want %d", len(files), len(ids), len(serials))
	}
	if got := must(inspect.ReadFile(dir + "/facts/7xk2p93.json")); report.MachineID(got) != report.MachineID(machine(0, "7XK2P93")) {
		t.Errorf("the first machine's file went to %+v", got)
	}
}

func TestRestartKeepsMachinesAndToken(t *testing.T) {
	dir := t.TempDir()
	s := must(Open(Options{Dir: dir, Overdue: 30 * time.Minute}))
	s.post(s.token, reportOf(machine(1, "A1")))
	if err := os.WriteFile(s.store.state("0123456789abcdef.json"), nil, 0o644); err != nil { // as a power cut leaves one
		t.Fatal(err)
	}
	again := must(Open(Options{Dir: dir, Overdue: 30 * time.Minute}))
	kept := again.store.list("", 0, time.Now()).Machines
	if again.token != s.token || len(kept) != 1 || kept[0].Serial != "A1" || time.Since(kept[0].Seen) > time.Hour {
		t.Errorf("got %+v", kept)
	}
	if mode := must(os.Stat(s.TokenFile)).Mode(); mode != 0o600 {
		t.Errorf("the token's mode is %v", mode)
	}
}

func FuzzReport(f *testing.F) {
	f.Add(reportOf(machine(1, `=1+1,"../<b>`)))
	s := must(Open(Options{Dir: f.TempDir(), Overdue: 30 * time.Minute}))
	f.Fuzz(func(t *testing.T, body []byte) {
		in, err := decodeReport(json.NewDecoder(bytes.NewReader(body)))
		if err != nil {
			return
		}
		clear(s.store.entries)
		if _, _, err := s.store.put(in, "", time.Now()); err != nil {
			t.Fatal(err)
		}
		if name := must(s.store.read(in.ID)).FactsFile; in.Facts != nil && !plainName.MatchString(name) {
			t.Errorf("saved as %q", name)
		} else if name != "" {
			must(inspect.ReadFile(s.store.facts(name)))
		}
	})
}
