package watch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/pipeline/report"
)

// record saves a report as if it had arrived some time ago.
func (s *Server) record(t *testing.T, facts *inspect.Facts, status report.Status, ago time.Duration) {
	t.Helper()
	in := report.Report{ID: report.MachineID(facts), Status: status, Facts: facts, Reboots: status.Confirm}
	_, _, err := s.store.put(in, "192.0.2.7", time.Now().Add(-ago))
	require.NoError(t, err)
}

func (s *Server) request(method, path, token string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, path, nil)
	r.Header.Set("Authorization", "Bearer "+token)
	s.handler().ServeHTTP(w, r)
	return w
}

func onlyMachine(t *testing.T, dir string) Machine {
	t.Helper()
	machines := must(ReadFolder(dir))
	require.Len(t, machines, 1)
	return machines[0]
}

func TestRestartKeepsTheLatestProgressAndTime(t *testing.T) {
	dir, facts := t.TempDir(), machine(1, "A1")
	s := must(Open(Options{Dir: dir}))
	s.record(t, facts, report.Status{State: report.Installing, Stage: "write", Percent: 5}, time.Hour)
	assert.Equal(t, Silent, onlyMachine(t, dir).State)
	assert.WithinDuration(t, time.Now().Add(-time.Hour), onlyMachine(t, dir).Seen, time.Minute)

	s.record(t, facts, report.Status{State: report.Installing, Stage: "write", Percent: 80}, 0)
	got := must(Open(Options{Dir: dir})).store.list("", 0, time.Now()).Machines[0]
	assert.Equal(t, report.Status{State: report.Installing, Stage: "write", Percent: 80}, got.Status)

	before := s.store.list("", 0, time.Now())
	assert.Empty(t, s.store.list(before.Epoch, before.Revision, time.Now()).Machines)
	assert.Equal(t, Silent, s.store.list(before.Epoch, before.Revision, time.Now().Add(time.Hour)).Machines[0].State)
}

func TestOverdueUntilItsOwnConfirmationArrives(t *testing.T) {
	dir, facts := t.TempDir(), machine(1, "A1")
	s, id := must(Open(Options{Dir: dir, Overdue: 30 * time.Minute})), report.MachineID(facts)
	s.record(t, facts, report.Status{State: report.Installed}, time.Hour)
	assert.True(t, onlyMachine(t, dir).Up(), "nothing more is expected without install.confirm")

	confirming := report.Status{State: report.Installed, Hostname: "node-1", Confirm: true}
	s.record(t, facts, confirming, 29*time.Minute)
	m := onlyMachine(t, dir)
	assert.Equal(t, []bool{true, false, false}, []bool{m.Ended(), m.Up(), m.Failed()})
	s.record(t, facts, confirming, 31*time.Minute)
	assert.Equal(t, Overdue, onlyMachine(t, dir).State)
	assert.Equal(t, report.Installed, must(Open(Options{Dir: dir, Overdue: time.Hour})).store.list("", 0, time.Now()).Machines[0].State)

	// Booting the live system again is not the first boot.
	s.record(t, facts, report.Status{State: report.Starting}, 0)
	s.record(t, facts, report.Status{State: report.Kept, Hostname: "node-1"}, 0)
	assert.Equal(t, Overdue, onlyMachine(t, dir).State)

	token := report.BootedToken(s.token, id)
	for _, wrong := range [][2]string{
		{http.MethodPost, report.BootedPath + "0123456789abcdef"}, {http.MethodPost, report.Path},
		{http.MethodGet, "/api/machines"}, {http.MethodDelete, "/api/machines/" + id},
	} {
		assert.Equal(t, http.StatusUnauthorized, s.request(wrong[0], wrong[1], token).Code, wrong)
	}
	assert.Equal(t, http.StatusNoContent, s.request(http.MethodPost, report.BootedPath+id, token).Code)
	m = onlyMachine(t, dir)
	assert.Equal(t, report.Status{State: report.Booted, Hostname: "node-1"}, m.Status)
	assert.True(t, m.Up())
	assert.Equal(t, "A1", must(m.Facts()).System.Serial)
}

func TestForgettingKeepsTheFacts(t *testing.T) {
	dir, facts := t.TempDir(), machine(1, "A1")
	s, path := must(Open(Options{Dir: dir})), "/api/machines/"+report.MachineID(facts)
	s.post(s.token, reportOf(facts))
	assert.Equal(t, http.StatusOK, s.request(http.MethodDelete, path, s.token).Code)
	assert.Equal(t, http.StatusNotFound, s.request(http.MethodDelete, path, s.token).Code)
	assert.Empty(t, must(ReadFolder(dir)))
	assert.FileExists(t, filepath.Join(dir, "facts", "a1.json"))
	s.post(s.token, reportOf(facts))
	assert.Equal(t, "a1.json", onlyMachine(t, dir).FactsFile)
}

// git removes the folder with its last file, and an operator may move it into the fleet.
func TestReportsArriveAfterTheFactsFolderIsRemoved(t *testing.T) {
	dir := t.TempDir()
	s := must(Open(Options{Dir: dir}))
	require.NoError(t, os.Remove(filepath.Join(dir, "facts")))
	assert.Equal(t, http.StatusNoContent, s.post(s.token, reportOf(machine(1, "A1"))).Code)
	assert.FileExists(t, filepath.Join(dir, "facts", "a1.json"))
}

func TestAFleetsFolderKeepsOneFileForEachMachine(t *testing.T) {
	dir := t.TempDir()
	fromBMC, byHand := machine(2, "B2"), "# measured by hand\n"+string(must(json.Marshal(machine(3, "C3"))))
	fromBMC.NICs = nil
	s := must(Open(Options{Dir: dir}))
	s.post(s.token, reportOf(machine(4, "D4")))
	// These files arrive, and one is renamed, while watch runs.
	writeFiles(t, dir, map[string]string{
		"fleet.yaml": "version: 1\nname: dc1\n", "rules/a.yaml": "name: a\n", "facts/c.yaml": byHand,
		"facts/rack1/node-1.json": string(must(json.Marshal(machine(1, "A1")))), "facts/b.json": string(must(json.Marshal(fromBMC))),
	})
	require.NoError(t, os.Rename(filepath.Join(dir, "facts/d4.json"), filepath.Join(dir, "facts/d.json")))
	for n, serial := range []string{"A1", "B2", "C3", "D4"} {
		facts := machine(n+1, serial)
		facts.NICs = append(facts.NICs, inspect.NIC{Name: "new", MAC: fmt.Sprintf("b0:7b:25:ee:00:%02x", n)})
		require.Equal(t, http.StatusNoContent, s.post(s.token, reportOf(facts)).Code)
	}
	files, _ := inventory.FactsFiles(dir)
	assert.Equal(t, []string{"facts/b.json", "facts/c.yaml", "facts/d.json", "facts/rack1/node-1.json"}, files)
	assert.Len(t, must(inspect.ReadFile(filepath.Join(dir, "facts/rack1/node-1.json"))).NICs, 2)
	assert.Equal(t, byHand, string(must(os.ReadFile(filepath.Join(dir, "facts/c.yaml")))))
}

func TestFolderOfTheFirstReleaseOpens(t *testing.T) {
	dir, facts := t.TempDir(), machine(1, "A1")
	id := report.MachineID(facts)
	writeFiles(t, dir, map[string]string{
		"state/token": "0123456789\n", "facts/a1.json": string(must(json.Marshal(facts))),
		"state/" + id + ".json": `{"id": "` + id + `", "state": "unknown", "serial": "A1", "macs": ["b0:7b:25:d4:00:01"], "seen": "2026-01-02T03:04:05Z",
			"plan": "REFUSE", "row": {"header": "serial,hostname", "line": "A1,"}, "facts_file": "a1.json"}`,
	})
	s := must(Open(Options{Dir: dir}))
	r := must(s.store.detail(id, time.Now()))
	assert.Equal(t, []string{"unknown", "REFUSE", "A1,"}, []string{string(r.State), r.Plan, r.Row.Line})
	assert.Contains(t, s.request(http.MethodGet, "/api/machines/"+id+"/facts", "0123456789").Body.String(), `"serial": "A1"`)
	assert.Equal(t, "A1", must(onlyMachine(t, dir).Facts()).System.Serial)

	_, err := ReadFolder(t.TempDir())
	assert.ErrorContains(t, err, "is not a folder of")
}

// A countedBody calls start whenever it is read.
type countedBody struct {
	io.Reader
	start func()
}

func (b countedBody) Read(p []byte) (int, error) {
	b.start()
	return b.Reader.Read(p)
}

func TestLargeReportsAreReadAFewAtATime(t *testing.T) {
	s := must(Open(Options{Dir: t.TempDir()}))
	synctest.Test(t, func(t *testing.T) {
		s.reading = semaphore.NewWeighted(maxReading)
		var started, accepted atomic.Int32
		proceed := make(chan struct{})
		for n := range 20 {
			go func() {
				body := countedBody{bytes.NewReader(reportOf(machine(n, fmt.Sprint("SN", n)))), sync.OnceFunc(func() {
					started.Add(1)
					<-proceed
				})}
				w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, report.Path, body)
				r.ContentLength = []int64{1_900_000, -1}[n%2]
				r.Header.Set("Authorization", "Bearer "+s.token)
				if s.handler().ServeHTTP(w, r); w.Code == http.StatusNoContent {
					accepted.Add(1)
				}
			}()
		}
		synctest.Wait()
		assert.EqualValues(t, 4, started.Load())
		close(proceed)
		synctest.Wait()
		assert.EqualValues(t, 20, accepted.Load())
	})
}
