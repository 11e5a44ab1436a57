package watch

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/pipeline/report"
)

var screenshot = flag.String("screenshot", "", "save a picture of the page in this `file`, as for docs/watch.png")

const hostileSerial = `<img src=x onerror="document.title='owned'"><b>x</b>`

// A tab is the page in headless Chromium.
type tab struct {
	*rod.Page
	t *testing.T
}

func openTab(t *testing.T, url string) tab {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	l := launcher.New().Bin(chromium).Leakless(false).UserDataDir(must(os.MkdirTemp("", "chromium"))).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-background-networking").Set("disable-component-update").Set("disable-sync")
	browser := rod.New().ControlURL(must(l.Launch())).MustConnect()
	t.Cleanup(func() {
		_ = browser.Close()
		l.Cleanup()
	})
	return tab{browser.Timeout(5*time.Minute).MustPage(url).MustSetViewport(1440, 860, 1, false).MustWaitLoad(), t}
}

// shows waits until the elements that a selector finds have these texts, joined by "|".
func (p tab) shows(selector, want string) {
	p.t.Helper()
	p.gives(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.textContent).join("|")`, selector), want)
}

func (p tab) gives(script, want string) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		got := p.MustEval("() => String(" + script + ")").Str()
		if got == want {
			return
		} else if time.Now().After(deadline) {
			p.t.Fatalf("%s is %q, want %q", script, got, want)
		}
	}
}

func TestPageWith200Machines(t *testing.T) {
	if testing.Short() {
		t.Skip("needs chromium")
	}
	s := serve(t, t.TempDir(), "127.0.0.1:0")
	page := openTab(t, "http://"+s.address)
	page.shows("#link", "Live")

	serialOf := func(n int) string { return fmt.Sprintf("%dXK%03XP", n%9+1, n*2654%4096) }
	var rows strings.Builder
	for n := 4; n < 200; n++ {
		fmt.Fprintf(&rows, "%s,r%d-node-%02d\n", serialOf(n), n%5+1, n/5+1)
	}
	plan := planner(t, rows.String())
	reporters := make([]*report.Client, 200)
	var booting sync.WaitGroup
	for n := range reporters {
		r, facts := s.reporter(), machine(n, serialOf(n))
		reporters[n] = r
		defer r.Close()
		switch {
		case n == 0:
			facts.System.Serial = hostileSerial
		case n == 4 || n == 5:
			facts.Disks[0].Content = inspect.Data
		case n >= 170:
			stamped(facts)
		}
		booting.Go(func() {
			plan(r, facts)
			switch {
			case n == 6:
				r.Fail(errors.New("coreos-installer failed: writing to disk: Input/output error"))
			case n > 6 && n < 60:
				r.Progress("writing", n*37%99+1)
			case n >= 60:
				r.Done()
			}
		})
	}
	booting.Wait()
	// All, failed, refused, unknown, silent, installing, starting, installed, kept.
	const counts = "200|1|2|4|0|53|0|110|30"
	page.shows("#counts b", counts)
	page.gives(`document.querySelectorAll("tbody tr").length`, "200")

	page.MustElementR("tbody tr", serialOf(1)).MustClick()
	page.shows("#header, #row", strings.TrimSpace(header)+"|"+serialOf(1)+",,")
	page.gives(`document.querySelector("#plan").textContent.includes("machines.csv")`, "true")
	if *screenshot != "" {
		page.MustScreenshot(*screenshot)
	}
	page.MustElement("#copy").MustClick()
	page.shows("#copy", "Copied")
	page.gives("getSelection()", serialOf(1)+",,")
	link := page.MustElement("#facts").MustProperty("href").Str()
	if facts := must(inspect.Parse(link, []byte(page.MustEval(`(url) => fetch(url).then((r) => r.text())`, link).Str()))); facts.System.Serial != serialOf(1) {
		t.Errorf("downloaded %+v", facts)
	}

	page.MustElement("#filter").MustInput("ONERROR")
	page.shows("tbody td:nth-child(3)", hostileSerial)
	page.MustElement("tbody tr").MustClick()
	page.shows("#name", hostileSerial)
	page.gives(`document.querySelectorAll("main img, main b").length + document.title`, "0piezo watch")
	page.MustElement("#filter").MustSelectAllText().MustInput(" ")
	page.MustElement("#counts [data-state=refused]").MustClick()
	page.shows("tbody .badge", "refused|refused")

	// What the page shows after the restart can only have come from the disk.
	for _, r := range reporters {
		booting.Go(r.Close)
	}
	booting.Wait()
	s.stop()
	page.shows("#link", "Not connected; trying again")
	page.shows("#counts b", counts)
	s = serve(t, s.store.dir, s.address)
	page.shows("#link", "Live")
	page.shows("#counts b", counts)

	r := s.reporter()
	plan(r, machine(7, serialOf(7)))
	r.Done()
	r.Close()
	if _, _, err := s.store.put(report.Report{ID: "0123456789abcdef", Status: report.Status{State: report.Installing}}, "", time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	page.shows("#counts b", "201|1|2|4|1|52|0|111|30")
	page.MustReload().MustWaitLoad()
	page.shows("#name", hostileSerial)
	page.gives(`performance.getEntriesByType("resource").every((e) => e.name.startsWith(location.origin))`, "true")
}
