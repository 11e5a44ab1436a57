package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/status"
)

// A statusFleet is a fleet in a git repository, with one row and a secret.
type statusFleet struct {
	ciRepository
	facts inspect.Facts
}

func newStatusFleet(t *testing.T) *statusFleet {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	f := &statusFleet{ciRepository{t, t.TempDir()}, inspect.Facts{
		Version: 1, System: inspect.System{Serial: "W1"},
		Disks: []inspect.Disk{{Name: "sda", Path: "/dev/disk/by-id/S1", Serial: "S1", Size: 480e9, Content: inspect.Empty}},
	}}
	f.write("fleet.yaml", "version: 1\nname: test\n")
	f.write("machines.csv", "hostname,serial\na,W1\n")
	f.write("rules/all.yaml", "name: all\ntemplates: [a.bu]\n")
	f.write("a.bu", `variant: fcos
version: 1.5.0
storage:
  files:
    - {path: /etc/greeting, contents: {inline: hello}}
    - {path: /etc/token, mode: 0600, contents: {inline: '{{ secret "token.age" }}'}}
`)
	key, err := age.GenerateX25519Identity()
	f.must(err)
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, key.Recipient())
	f.must(err)
	_, err = w.Write([]byte("hunter2"))
	f.must(err)
	f.must(w.Close())
	f.write("token.age", sealed.String())
	f.write("key.txt", key.String())
	f.sh("git init -q")
	return f
}

func (f *statusFleet) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *statusFleet) write(name, text string) {
	name = filepath.Join(f.dir, name)
	f.must(os.MkdirAll(filepath.Dir(name), 0o755))
	f.must(os.WriteFile(name, []byte(text), 0o644))
}

func (f *statusFleet) record(name string) {
	data, err := json.Marshal(f.facts)
	f.must(err)
	f.write(name, string(data))
}

func (f *statusFleet) commit(env ...string) string {
	return strings.TrimSpace(f.sh("git add .; git -c user.name=test -c user.email=test@example.com commit -qm change; git rev-parse HEAD", env...))
}

func (f *statusFleet) stamp(commit, digest string) {
	f.facts.Disks[0].Content = inspect.CoreOS
	f.facts.Disks[0].Stamp = &inspect.Stamp{
		Version: 1, Fleet: "test", Hostname: "a", Generation: 1, Machine: inspect.MachineIDs{Serial: "W1"}, Commit: commit, ConfigDigest: digest, OS: "=1+1",
	}
}

func (f *statusFleet) digest(flags string) string {
	var plan struct {
		Digest string `json:"config_digest"`
	}
	f.must(json.Unmarshal([]byte(f.sh("piezo plan --machine a -o json "+flags)), &plan))
	return plan.Digest
}

func (f *statusFleet) want(state status.State, flags string) status.Machine {
	f.Helper()
	var report status.Report
	f.must(json.Unmarshal([]byte(f.sh("piezo status -o json "+flags)), &report))
	if len(report.Machines) != 1 || report.Machines[0].Hostname != "a" || report.Machines[0].State != state {
		f.Fatalf("want a to be %s, got %+v", state, report.Machines)
	}
	return report.Machines[0]
}

func TestStatusFollowsAMachinesLife(t *testing.T) {
	f := newStatusFleet(t)
	f.want(status.Unseen, "")
	f.record("facts/a.json")
	f.want(status.Pending, "")

	commit, digest := f.commit(), f.digest("--age-key key.txt")
	f.stamp("", "")
	f.record("facts/a.json")
	f.want(status.Installed, "")

	// The digest needs no key, and ignores the commit and the names of the rules.
	f.stamp(commit, digest)
	f.record("facts/a.json")
	f.write("rules/empty.yaml", "name: empty\n")
	f.want(status.Current, "")

	f.write("rules/empty.yaml", "name: empty\ninstall: {console: [tty0]}\n")
	f.want(status.Drifted, "")
	f.sh("sed -i s/hello/welcome/ a.bu")
	if m := f.want(status.Drifted, ""); m.Commit != commit || !slices.Equal(m.Changes, []string{"install.console", "file /etc/greeting"}) {
		t.Errorf("got %+v", m)
	}
	if table := f.sh("piezo status"); !strings.Contains(table, "installed from "+commit[:12]) || !strings.Contains(table, "1 machine, 1 drifted") {
		t.Errorf("got\n%s", table)
	}
	if table := f.sh("piezo status -o csv"); !strings.Contains(table, "\na,drifted,,W1,machines.csv:2,facts/a.json,") || !strings.Contains(table, ",'=1+1,") {
		t.Errorf("got\n%s", table)
	}
	f.write("rules/empty.yaml", "name: empty\n")
	f.want(status.Drifted, "")

	f.write("rules/empty.yaml", "name: empty\ninstall: {generation: 2}\n")
	f.want(status.Reinstall, "")
	f.write("rules/empty.yaml", "name: empty\ninstall: {generation: 2}\nprotect: [{serial: S1}]\n")
	if m := f.want(status.Refused, ""); !strings.Contains(m.Reason, "protected") {
		t.Errorf("got %+v", m)
	}
}

func TestStatusUsesTheNewerRecord(t *testing.T) {
	f := newStatusFleet(t)
	f.record("facts/a.json")
	// The file's modification time is now, as after a clone, but it was recorded in 2020.
	f.commit("GIT_AUTHOR_DATE=2020-06-01T00:00:00Z")
	f.stamp("", f.digest(""))
	const id = "0123456789abcdef"
	f.record("watch/state/" + id + ".facts.json")
	for year, state := range map[int]status.State{2019: status.Pending, 2021: status.Current} {
		f.write("watch/state/"+id+".json", fmt.Sprintf(`{"state": "installed", "fleet": "test", "seen": "%d-06-01T00:00:00Z"}`, year))
		if m := f.want(state, "--reports watch"); !m.Seen.Equal(time.Date(max(year, 2020), 6, 1, 0, 0, 0, 0, time.UTC)) {
			t.Errorf("got %+v", m)
		}
	}
}

// report saves the current facts as watch does.
func (f *statusFleet) report(seen time.Time, fields string) {
	f.record("watch/state/0123456789abcdef.facts.json")
	f.write("watch/state/0123456789abcdef.json", fmt.Sprintf(`{"fleet": "test", "seen": %q, %s}`, seen.Format(time.RFC3339), fields))
}

func (f *statusFleet) wantReason(state status.State, reason string) {
	f.Helper()
	if m := f.want(state, "--reports watch"); !strings.Contains(m.Reason, reason) {
		f.Errorf("want the reason %q, got %+v", reason, m)
	}
}

func TestStatusKeepsAReportWhoseFactsWereCopied(t *testing.T) {
	f := newStatusFleet(t)
	f.write("rules/retire.yaml", "name: retire\nmatch: {system.serial: W1}\nretire: {}\n")
	f.commit("GIT_AUTHOR_DATE=2020-06-01T00:00:00Z")
	before, after := time.Date(2019, 6, 1, 0, 0, 0, 0, time.UTC), time.Date(2021, 6, 1, 0, 0, 0, 0, time.UTC)
	f.stamp("", "")
	f.record("facts/a.json")
	f.report(after, `"state": "kept"`)
	f.wantReason(status.Refused, "NOT erased")
	f.report(before, `"state": "kept"`)
	f.wantReason(status.Retire, "to erase: sda")
	f.report(after, `"state": "retired", "erasures": [{"disk": "sda", "serial": "S1", "result": "erased"}]`)
	f.wantReason(status.Retired, "reported the erase of 1 disk")

	// The record of the erase says nothing about a later install.
	f.stamp("", "sha256:later")
	f.record("facts/a.json")
	f.wantReason(status.Retire, "to erase: sda")
}

func TestStatusShowsWhyTheLastBootFailed(t *testing.T) {
	f := newStatusFleet(t)
	for _, state := range []string{"refused", "failed", "unknown"} {
		f.report(time.Now(), `"state": "`+state+`", "message": "no space"`)
		f.wantReason(status.Pending, ": no space")
	}
	f.stamp("", "")
	f.report(time.Now(), `"state": "failed", "message": "no space"`)
	f.write("rules/next.yaml", "name: next\ninstall: {generation: 2}\n")
	f.wantReason(status.Reinstall, "generation 2 replaces 1; its last boot failed: no space")
	f.write("rules/next.yaml", "name: next\nmatch: {system.serial: W1}\nretire: {}\n")
	f.wantReason(status.Retire, "its last boot failed: no space")
}

func TestStatusOfARoleThatMatchesEmptyDisks(t *testing.T) {
	f := newStatusFleet(t)
	f.write("rules/disks.yaml", "name: disks\ndisks:\n  os: {match: {size: < 1TB, content: empty}}\n  data: {match: {content: empty, size: '> 1TB'}}\n")
	f.facts.Disks = append(f.facts.Disks, inspect.Disk{Name: "sdb", Path: "/dev/disk/by-id/S2", Serial: "S2", Size: 4e12, Content: inspect.Empty})
	f.record("facts/a.json")
	f.stamp(f.commit(), f.digest(""))
	f.facts.Disks[0].Stamp.Disks = map[string][]inspect.StampedDisk{"data": {{Serial: "S2", Size: 4e12}}}
	f.facts.Disks[1].Content = inspect.Data
	f.record("facts/a.json")
	if m := f.want(status.Current, ""); !strings.Contains(m.Reason, "a reinstall would be refused") {
		t.Errorf("got %+v", m)
	}
	f.sh("sed -i s/hello/welcome/ a.bu")
	if m := f.want(status.Drifted, ""); !slices.Equal(m.Changes, []string{"file /etc/greeting"}) {
		t.Errorf("got %+v", m)
	}
	f.facts.Disks = f.facts.Disks[:1]
	f.record("facts/a.json")
	f.want(status.Refused, "")
}
