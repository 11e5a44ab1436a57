package bmc

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-git/go-git/v5"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"
)

const powerOn = `{"ResetType":"On"}`

func TestBootTouchesOnlyTheRightMachines(t *testing.T) {
	var bmcs []*emulator
	for n := range 7 {
		bmcs = append(bmcs, emulate(t, smallServer(n+1)))
	}
	bmcs[3].set("Systems/1", "SerialNumber", "Not Specified")
	bmcs[4].set("Systems/1", "PowerState", "On")
	bmcs[5].set("Systems", "Members", []object{{"@odata.id": "/redfish/v1/Systems/GPU"}, {"@odata.id": "/redfish/v1/Systems/1"}})
	bmcs[6].Close()
	s := newSite(t, "SN1,SN9,,SN4,SN5,SN6,SN7", bmcs...)
	for _, dryRun := range []bool{true, false} {
		err := s.Boot(t.Context(), BootOptions{Restart: true, DryRun: dryRun})
		wantExit(t, err, 4, "")
		wantText(t, err.Error(), "belongs to another machine", "n3: refused: the row has no serial", "n4: refused: there is no id to compare",
			"n5: refused: its power is On", "n6: the BMC lists 2 machines", "n7: cannot reach")
		equal(t, strings.Contains(bmcs[0].written(), `"Pxe"`), !dryRun)
	}
	for _, e := range bmcs[1:] {
		equal(t, e.written(), "")
	}
	wantText(t, s.output(), "1 of 7 machines started")
}

func TestBootChecksAgainAfterTheQuestion(t *testing.T) {
	e := emulate(t, smallServer(1))
	s := newSite(t, "SN1", e)
	s.Confirm = func(context.Context, string) error {
		e.set("Systems/1", "PowerState", "On")
		return nil
	}
	wantExit(t, s.Boot(t.Context(), BootOptions{}), 4, "add --restart")
	equal(t, e.written(), "")
}

func installedFacts(serial string) string {
	return fmt.Sprintf(`{"version": 1, "system": {"serial": %q}, "disks": [{"name": "sda", "path": "/dev/disk/by-id/ata-a", "serial": "DISK", "size": 480000000000, "content": "coreos",
	"stamp": {"version": 1, "fleet": "dc1", "generation": 1, "machine": {"serial": %[1]q}, "disks": {"os": [{"serial": "DISK"}]}}}]}`, serial)
}

func TestPendingRestartsOnlyWhatIsDue(t *testing.T) {
	kept, due := emulate(t, smallServer(1)), emulate(t, smallServer(2))
	due.set("Systems/1", "PowerState", "On")
	s := newSite(t, "SN1,SN2", kept, due)
	s.write("machines.csv", "hostname,serial,generation,bmc\nn1,SN1,1,"+kept.URL+"\nn2,SN2,2,"+due.URL+"\n")
	s.write("facts/n1.json", installedFacts("SN1"))
	s.write("facts/n2.json", installedFacts("SN2"))
	must(t, s.load().Boot(t.Context(), BootOptions{Restart: true}))
	equal(t, kept.written(), "")
	wantText(t, due.written(), "ForceRestart")
	wantText(t, s.output(), "install: sda:")
}

// retiringSite has three machines to retire. The facts of n1 show its install, and those of the others an empty disk.
func retiringSite(t *testing.T) (*site, []*emulator) {
	bmcs := []*emulator{emulate(t, smallServer(1)), emulate(t, smallServer(2)), emulate(t, smallServer(3))}
	s, csv := newSite(t, "SN1,SN2,SN3", bmcs...), "hostname,serial,state,bmc\n"
	for i, e := range bmcs {
		csv += fmt.Sprintf("n%d,SN%[1]d,retired,%s\n", i+1, e.URL)
		s.write(fmt.Sprintf("facts/n%d.json", i+1), fmt.Sprintf(`{"version": 1, "system": {"serial": "SN%d"}, "disks": [{"name": "sda", "size": 480000000000, "content": "empty"}]}`, i+1))
	}
	s.write("machines.csv", csv)
	s.write("facts/n1.json", installedFacts("SN1"))
	s.write("rules/retired.yaml", "name: retired\nmatch: {vars.state: retired}\nretire: {}\n")
	s.write("watch/state/.keep", "")
	return s.load(), bmcs
}

func TestPendingTakesAMachineUntilItIsRetired(t *testing.T) {
	s, bmcs := retiringSite(t)
	s.report("SN2", "retired")
	s.report("SN3", "installed") // older media do not report their facts again after an install
	for _, dryRun := range []bool{true, false} {
		must(t, s.Boot(t.Context(), BootOptions{Reports: s.dir + "/watch", DryRun: dryRun}))
		equal(t, strings.Contains(bmcs[0].written(), powerOn), !dryRun)
		equal(t, bmcs[1].written(), "")
		equal(t, strings.Contains(bmcs[2].written(), powerOn), !dryRun)
	}
	wantText(t, s.output(), "retire: sda: ERASED", "these facts do not show which", "2 of 2 machines started")
}

func TestPendingSaysWhyRetiringIsRefused(t *testing.T) {
	s, _ := retiringSite(t)
	s.write("rules/retired.yaml", "name: retired\nmatch: {system.serial: SN1}\nretire: {}\nrequire: {firmware.mode: uefi}\n")
	must(t, s.load().Boot(t.Context(), BootOptions{DryRun: true}))
	must(t, s.Boot(t.Context(), BootOptions{DryRun: true, Names: []string{"n1"}}))
	wantText(t, s.output(), "n1 is left out, because retiring it is refused", "keep: no disk is changed, because retiring it is refused")
}

func TestAMachineToRetireMustNotReportKept(t *testing.T) {
	for state, code := range map[string]int{"retired": 0, "kept": 1} {
		for _, served := range []bool{false, true} {
			s, _ := retiringSite(t)
			options := BootOptions{ISOURL: isoURL, Limit: 1, Reports: s.dir + "/watch"}
			if s.write("live.iso", "0123456789"); served {
				options = BootOptions{ISOFile: s.dir + "/live.iso", Listen: "127.0.0.1:0", Reports: options.Reports}
			}
			done := s.bootInBackground(t.Context(), options)
			s.await("n1: started")
			s.report("SN1", state)
			wantExit(t, <-done, code, strings.Repeat("reported kept and is NOT erased", code))
		}
	}
}

func TestQuirks(t *testing.T) {
	type quirk = func(http.ResponseWriter, *http.Request, string) bool
	once := func(q quirk) quirk {
		var done atomic.Bool
		return func(w http.ResponseWriter, r *http.Request, body string) bool {
			return !done.Load() && q(w, r, body) && !done.Swap(true)
		}
	}
	failedTask := func(w http.ResponseWriter, r *http.Request, body string) bool {
		switch {
		case strings.Contains(body, "Image"):
			w.Header().Set("Location", "/task")
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusAccepted)
		case r.URL.Path == "/task":
			_, _ = io.WriteString(w, `{"TaskState": "Exception", "Messages": [{"Message": "cannot mount `+isoURL+`"}]}`)
		default:
			return false
		}
		return true
	}
	for name, c := range map[string]struct {
		quirk        quirk
		writes, says string
	}{
		"a weak ETag is refused": {refuseIf("W/", http.StatusPreconditionFailed, ""), powerOn, ""},
		"the mode is required":   {refuseIf(`"Once"}`, http.StatusBadRequest, ""), `"BootSourceOverrideMode":"UEFI"`, ""},
		"the protocol is needed": {refuseIf(`.iso"}`, http.StatusBadRequest, "TransferProtocolType is missing"), `"TransferProtocolType":"HTTP"`, ""},
		"busy":                   {once(refuseIf("GET /redfish/v1/Media", http.StatusServiceUnavailable, "")), powerOn, ""},
		"the task fails":         {failedTask, "", "cannot mount the ISO's URL"},
		"the power fails":        {refuseIf("Reset", http.StatusInternalServerError, "PSU"), `"BootSourceOverrideEnabled":"Disabled"`, "cannot power the machine on"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := emulate(t, smallServer(1))
			e.intercept = c.quirk
			wantExit(t, newSite(t, "SN1", e).Boot(t.Context(), BootOptions{ISOURL: isoURL}), min(len(c.says), 1), c.says)
			wantText(t, e.written(), c.writes)
		})
	}
}

func eventually(t testing.TB, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it did not happen")
		}
	}
}

func (s *site) await(text string) {
	s.Helper()
	eventually(s, func() bool { return strings.Contains(s.output(), text) })
}

func (s *site) bootInBackground(ctx context.Context, options BootOptions) <-chan error {
	options.Poll = 10 * time.Millisecond
	done := make(chan error, 1)
	go func() { done <- s.Boot(ctx, options) }()
	return done
}

func TestASilentBMCHoldsUpNoOther(t *testing.T) {
	silent := emulate(t, smallServer(1))
	silent.intercept = func(_ http.ResponseWriter, r *http.Request, _ string) bool {
		if strings.HasSuffix(r.URL.Path, "/Systems/1") {
			<-r.Context().Done()
		}
		return false
	}
	s := newSite(t, "SN1,SN2", silent, emulate(t, smallServer(2)))
	ctx, interrupt := context.WithCancel(t.Context())
	done := s.bootInBackground(ctx, BootOptions{})
	s.await("n2: started")
	interrupt()
	wantExit(t, <-done, 1, "n1: interrupted")
}

func TestISOIsServedUntilTheMediumIsOut(t *testing.T) {
	e := emulate(t, smallServer(1))
	s := newSite(t, "SN1", e)
	s.write("live.iso", "0123456789")
	signals := make(chan os.Signal)
	done := s.bootInBackground(t.Context(), BootOptions{ISOFile: s.dir + "/live.iso", Listen: "127.0.0.1:0", Signals: signals})
	s.await("Serving the ISO")
	signals <- os.Interrupt
	s.await("Press Ctrl-C again")

	image := e.get("Media/CD", "Image").(string)
	read := func(url string) string {
		request := first(http.NewRequest(http.MethodGet, url, nil))
		request.Header.Set("Range", "bytes=2-4")
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer response.Body.Close()
		return fmt.Sprint(response.StatusCode, " ", string(first(io.ReadAll(response.Body))))
	}
	equal(t, read(image), "206 234")
	secret := strings.Split(image, "/")[3]
	wantText(t, read(strings.Replace(image, secret, "guess", 1)), "404")
	equal(t, strings.Contains(s.output(), secret), false)

	must(t, s.Eject(t.Context(), []string{"n1"}))
	must(t, <-done)
}

// report writes what watch keeps for a machine's latest report.
func (s *site) report(serial, state string) {
	s.write("watch/new", fmt.Sprintf(`{"serial": %q, "state": %q, "seen": %q}`, serial, state, time.Now().Add(time.Second).Format(time.RFC3339Nano)))
	must(s, os.Rename(s.dir+"/watch/new", s.dir+"/watch/state/"+strings.Repeat(serial[2:], 16)+".json"))
}

func TestLimitStopsAtTheFirstFailure(t *testing.T) {
	bmcs := []*emulator{emulate(t, smallServer(1)), emulate(t, smallServer(2)), emulate(t, smallServer(3))}
	s := newSite(t, "SN1,SN2,SN3", bmcs...)
	s.write("watch/state/.keep", "")
	done := s.bootInBackground(t.Context(), BootOptions{ISOURL: isoURL, Limit: 1, Reports: s.dir + "/watch"})
	s.await("n1: started")
	s.report("SN1", "installing")
	s.await("n1: installing")
	equal(t, bmcs[1].written(), "")
	s.report("SN1", "booted")
	s.await("n2: started")
	s.report("SN2", "failed")
	wantExit(t, <-done, 1, "n3: not started")
	equal(t, bmcs[2].written(), "")
	wantText(t, s.output(), "1 of 3 machines came up")
}

func TestISOIsServedUntilTheInstallEnds(t *testing.T) {
	s := newSite(t, "SN1", emulate(t, smallServer(1)))
	s.write("live.iso", "0123456789")
	s.write("watch/state/.keep", "")
	done := s.bootInBackground(t.Context(), BootOptions{ISOFile: s.dir + "/live.iso", Listen: "127.0.0.1:0", Reports: s.dir + "/watch"})
	s.await("Serving the ISO")
	s.report("SN1", "installed")
	must(t, <-done)
}

// BenchmarkBoot200 boots 200 machines whose BMCs answer in 200 ms. Ten of them never
// answer. That must take at most a tenth of the time that booting one after another takes.
func BenchmarkBoot200(b *testing.B) {
	boot := func(healthy, dead int) time.Duration {
		var bmcs []*emulator
		var serials []string
		for n := 1; n <= healthy+dead; n++ {
			e := emulate(b, smallServer(n))
			if e.delay = 200 * time.Millisecond; n <= dead {
				e.intercept = func(_ http.ResponseWriter, r *http.Request, _ string) bool { <-r.Context().Done(); return true }
			}
			bmcs, serials = append(bmcs, e), append(serials, fmt.Sprint("SN", n))
		}
		s, start := newSite(b, strings.Join(serials, ","), bmcs...), time.Now()
		_ = s.Boot(b.Context(), BootOptions{ISOURL: isoURL})
		wantText(b, s.output(), fmt.Sprintf("%d of %d machine", healthy, healthy+dead))
		return time.Since(start)
	}
	oneHealthy, oneDead := boot(1, 0), boot(0, 1)
	for b.Loop() {
		all := boot(190, 10)
		b.ReportMetric(oneHealthy.Seconds(), "s/healthy")
		b.ReportMetric(all.Seconds(), "s/all")
		inTurn := 190*oneHealthy + 10*oneDead
		b.ReportMetric(float64(inTurn)/float64(all), "times-faster")
		if all > inTurn/10 {
			b.Errorf("all at once took %v, which is more than a tenth of the %v for one after another", all, inTurn)
		}
	}
}

// reinstallingSite has a running machine of generation 1 in facts/, whose row asks for generation 2.
func reinstallingSite(t *testing.T) (*site, *emulator) {
	e := emulate(t, smallServer(1))
	e.set("Systems/1", "PowerState", "On")
	s := newSite(t, "SN1", e)
	s.write("machines.csv", "hostname,serial,generation,bmc\nn1,SN1,2,"+e.URL+"\n")
	s.write("facts/n1.json", installedFacts("SN1"))
	s.write("watch/state/.keep", "")
	return s.load(), e
}

func TestACheckoutDoesNotMakeFactsNewerThanAReport(t *testing.T) {
	for _, fetched := range []bool{false, true} {
		s, e := reinstallingSite(t)
		if s.fleet.Fetched = fetched; !fetched {
			repository := first(git.PlainInit(s.dir, false))
			tree := first(repository.Worktree())
			must(t, tree.AddGlob("facts"))
			_, err := tree.Commit("Add facts", &git.CommitOptions{Author: &gitobject.Signature{Name: "a", When: time.Now().Add(-time.Hour)}})
			must(t, err)
		}
		record := "watch/state/" + strings.Repeat("1", 16)
		s.write(record+".json", fmt.Sprintf(`{"serial": "SN1", "state": "booted", "seen": %q}`, time.Now().Add(-time.Minute).Format(time.RFC3339)))
		s.write(record+".facts.json", strings.Replace(installedFacts("SN1"), `"generation": 1`, `"generation": 2`, 1))
		must(t, s.Boot(t.Context(), BootOptions{Restart: true, Reports: s.dir + "/watch"}))
		equal(t, e.written(), "")
	}
}

func TestPendingDoesNotResetAMachineThatIsAtWork(t *testing.T) {
	for _, state := range []string{"starting", "installing", "retiring"} {
		s, e := reinstallingSite(t)
		s.report("SN1", state)
		options := BootOptions{Restart: true, Reports: s.dir + "/watch"}
		wantExit(t, s.Boot(t.Context(), options), 4, "it reports that it is "+state)
		equal(t, e.written(), "")
		options.Names = []string{"n1"}
		must(t, s.Boot(t.Context(), options))
	}
}

func TestBootsOtherKindsOfBMC(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*emulator)
		writes string
	}{
		"only ForceOn": {func(e *emulator) { e.intercept = refuseIf(powerOn, http.StatusBadRequest, "") }, `"ForceOn"`},
		"only UsbCd": {func(e *emulator) {
			e.set("Systems/1", "Boot", object{"BootSourceOverrideTarget@Redfish.AllowableValues": []string{"Pxe", "UsbCd"}})
		}, `"UsbCd"`},
		"every path has moved": {func(e *emulator) {
			e.intercept = func(w http.ResponseWriter, r *http.Request, _ string) bool {
				moved := !strings.HasSuffix(r.URL.Path, "/")
				if moved {
					http.Redirect(w, r, r.URL.Path+"/", http.StatusMovedPermanently)
				}
				return moved
			}
		}, powerOn},
		"only the body names the session": {func(e *emulator) {
			e.intercept = func(w http.ResponseWriter, r *http.Request, _ string) bool {
				login := strings.HasSuffix(r.URL.Path, "/Sessions")
				if login {
					e.mu.Lock()
					defer e.mu.Unlock()
					e.sessions++
					w.Header().Set("X-Auth-Token", "token")
					_, _ = fmt.Fprintf(w, `{"@odata.id": "%s/1"}`, r.URL.Path)
				}
				return login
			}
		}, powerOn},
	} {
		t.Run(name, func(t *testing.T) {
			e := emulate(t, smallServer(1))
			c.change(e)
			must(t, newSite(t, "SN1", e).Boot(t.Context(), BootOptions{ISOURL: isoURL}))
			wantText(t, e.written(), c.writes)
		})
	}
}

func TestAFailedStartTakesBackTheBootDevice(t *testing.T) {
	lastWrite := func(e *emulator) string { return e.written()[strings.LastIndex(e.written(), "\n")+1:] }
	noPower := refuseIf("Reset", http.StatusInternalServerError, "PSU")
	t.Run("settings object", func(t *testing.T) {
		resources := smallServer(1)
		resources["/redfish/v1/Next"] = object{"Boot": object{"BootSourceOverrideTarget": "None"}}
		e := emulate(t, resources)
		e.set("Systems/1", "@Redfish.Settings", object{"SettingsObject": object{"@odata.id": "/redfish/v1/Next"}})
		e.intercept = noPower
		wantExit(t, newSite(t, "SN1", e).Boot(t.Context(), BootOptions{}), 1, "PSU")
		wantText(t, lastWrite(e), "PATCH Next", "Disabled")
	})
	t.Run("older Dell", func(t *testing.T) {
		resources := smallServer(1)
		resources["/redfish/v1/iDRAC"] = object{"Actions": object{"Oem": object{"#OemManager.ImportSystemConfiguration": object{"target": "/redfish/v1/iDRAC/Actions/Import"}}}}
		e := emulate(t, resources)
		e.set("Systems/1", "Manufacturer", "Dell Inc.")
		e.set("Systems/1", "Links", object{"ManagedBy": []object{{"@odata.id": "/redfish/v1/iDRAC"}}})
		e.intercept = noPower
		wantExit(t, newSite(t, "SN1", e).Boot(t.Context(), BootOptions{ISOURL: isoURL}), 1, "PSU")
		wantText(t, lastWrite(e), "POST iDRAC", "Normal")
	})
	t.Run("interrupted before the answer", func(t *testing.T) {
		e := emulate(t, smallServer(1))
		ctx, interrupt := context.WithCancel(t.Context())
		e.intercept = func(_ http.ResponseWriter, r *http.Request, body string) bool {
			if strings.Contains(body, "Pxe") {
				interrupt()
				<-r.Context().Done()
			}
			return strings.Contains(body, "Pxe")
		}
		wantExit(t, newSite(t, "SN1", e).Boot(ctx, BootOptions{}), 1, "interrupted")
		wantText(t, lastWrite(e), "Disabled")
	})
}

func TestErrorsDoNotRepeatTheSecretsOfAnISO(t *testing.T) {
	const image = "http://me:calvin@192.0.2.1/unguessable/live.iso"
	for _, refused := range []string{"InsertMedia", "EjectMedia"} {
		e := emulate(t, smallServer(1))
		e.set("Media/CD", "Inserted", refused == "EjectMedia")
		e.set("Media/CD", "Image", image)
		e.intercept = refuseIf(refused, http.StatusInternalServerError, "me:calvin cannot use /unguessable/live.iso")
		err := newSite(t, "SN1", e).Boot(t.Context(), BootOptions{ISOURL: image})
		wantExit(t, err, 1, "me:... cannot use /.../live.iso")
	}
}
