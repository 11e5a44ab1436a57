package watch

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/internal/pipeline/report"
	"example.com/piezo/rules"
)

var screenshots = flag.String("screenshots", "", "save pictures of the page in this `folder`; its watch.png is the one in docs")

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
	for deadline := time.Now().Add(40 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		got := p.MustEval("() => String(" + script + ")").Str()
		if got == want {
			return
		} else if time.Now().After(deadline) {
			p.t.Fatalf("%s is %q, want %q", script, got, want)
		}
	}
}

func (p tab) press(keys ...input.Key) { p.Keyboard.MustType(keys...) }

// typeFilter replaces the filter's text, one key at a time.
func (p tab) typeFilter(text string) {
	p.MustElement("#filter").MustClick()
	p.KeyActions().Press(input.ControlLeft).Type('a').MustDo()
	p.press(input.Backspace)
	for _, key := range text {
		p.press(input.Key(key))
	}
}

func (p tab) focusIs(want string) {
	p.t.Helper()
	p.gives(`document.activeElement.id || document.activeElement.textContent`, want)
}

func (p tab) screenshot(name string) {
	if *screenshots != "" {
		p.MustScreenshot(filepath.Join(*screenshots, name+".png"))
	}
}

// lowContrast lists the visible texts whose contrast is below the 4.5 of WCAG AA.
const lowContrast = `(() => {
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
	const luminance = (colors) => {
		for (canvas.fillStyle of colors) canvas.fillRect(0, 0, 1, 1);
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => v / 255).map((v) => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const behind = (e) => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
	return [...document.querySelectorAll("body *")].filter((e) => {
		if (!e.checkVisibility() || ![...e.childNodes].some((n) => n.data?.trim())) return false;
		const ratio = luminance(behind(e)) / luminance([...behind(e), getComputedStyle(e).color]);
		return Math.max(ratio, 1 / ratio) < 4.5 || getComputedStyle(e).opacity < 1;
	}).map((e) => e.textContent);
})()`

func (p tab) isLegible() {
	p.t.Helper()
	for _, scheme := range []string{"dark", "light"} {
		err := proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}.Call(p)
		if err != nil {
			p.t.Fatal(err)
		}
		p.gives(lowContrast, "")
	}
	p.gives(`[...document.querySelectorAll("html, #list, #detail, td")].filter((e) => e.scrollWidth > e.clientWidth + 1 && !e.matches("main:has(#detail:not([hidden])) td")).length`, "0")
}

func serialOf(n int) string { return fmt.Sprintf("%dXK%03XP", n%9+1, n*2654%4096) }

func rackMachine(n int) *inspect.Facts {
	facts := machine(n, serialOf(n))
	facts.System.UUID = fmt.Sprintf("4c4c4544-0058-4b10-8032-b7c04f50%04x", n)
	return facts
}

// bootRack has 200 machines report, in every state.
func bootRack(t *testing.T, s running) {
	var rows strings.Builder
	for n := 4; n < 200; n++ {
		fmt.Fprintf(&rows, "%s,r%d-node-%02d\n", serialOf(n), n%5+1, n/5+1)
	}
	plan := planner(t, rows.String())
	var booting sync.WaitGroup
	for n := range 198 {
		facts := rackMachine(n)
		switch {
		case n == 0:
			facts.System.Serial = hostileSerial
		case n == 4 || n == 5:
			facts.Disks[0].Content = inspect.Data
		case n >= 168:
			stamped(facts)
		}
		booting.Go(func() {
			r := s.reporter()
			plan(r, facts)
			switch {
			case n == 6:
				r.Fail(errors.New("coreos-installer failed: writing to disk: Input/output error"))
			case n > 6 && n < 20:
				r.Progress("write", n*37%99+1)
			case n >= 20:
				r.Done()
			}
			eventually(t, func() bool {
				saved, _ := s.store.read(report.MachineID(facts))
				return saved.Plan != "" && (n <= 6 || n >= 20 || saved.Percent > 0) && (n < 6 || n > 6 && n < 20 || saved.State != report.Installing)
			})
			r.Close()
			if n >= 60 && n < 168 {
				s.request(http.MethodPost, report.BootedPath+report.MachineID(facts), report.BootedToken(s.token, report.MachineID(facts)))
			}
		})
	}
	booting.Wait()
	s.record(t, rackMachine(198), report.Status{State: report.Installing, Hostname: "r4-node-40"}, 5*time.Minute)
	s.record(t, rackMachine(199), report.Status{State: report.Installed, Hostname: "r5-node-40", Confirm: true}, 40*time.Minute)
}

func TestPageShowsTheRecordOfARetiredMachine(t *testing.T) {
	if testing.Short() {
		t.Skip("needs chromium")
	}
	s := serve(t, t.TempDir(), "127.0.0.1:0")
	s.record(t, rackMachine(1), report.Status{State: report.Retired, Erasures: []install.Erasure{
		{Disk: "sda", Serial: hostileSerial, Method: rules.Full, Result: install.Erased},
		{Disk: "dm-0", WWN: "0x5000c500a1b2c3d4", Method: rules.Full, Result: install.Erased},
	}}, time.Minute)
	s.record(t, rackMachine(1), report.Status{State: report.Retired}, 0) // it booted again, and found nothing to erase
	s.record(t, rackMachine(2), report.Status{State: report.Kept}, 0)
	p := openTab(t, "http://"+s.address)
	open := func(n int) {
		p.MustElement(fmt.Sprintf(`tr[data-id="%s"] a`, report.MachineID(rackMachine(n)))).MustClick()
	}
	const recordIsVisible = `document.querySelector("#erasures").checkVisibility()`

	open(1)
	p.shows("#state, #erasures", "retired|sda (serial "+hostileSerial+"), method full: erased\ndm-0 (serial 0x5000c500a1b2c3d4), method full: erased")
	p.gives(recordIsVisible, "true")
	p.isLegible()
	open(2)
	p.shows("#state", "kept")
	p.gives(recordIsVisible, "false")
}

// The steps share one browser and one rack, because starting them is most of the time.
func TestPage(t *testing.T) {
	if testing.Short() {
		t.Skip("needs chromium")
	}
	s := serve(t, t.TempDir(), "127.0.0.1:0")
	page := openTab(t, "http://"+s.address)
	step := func(name string, do func(tab)) {
		if !t.Run(name, func(t *testing.T) { do(tab{page.Page, t}) }) {
			t.FailNow()
		}
	}
	const serials = "tbody td:nth-child(3)"
	row := func(n int) string { return fmt.Sprintf(`tr[data-id="%s"]`, report.MachineID(rackMachine(n))) }

	step("the empty page says how to make machines report", func(p tab) {
		p.shows("#link", "Live")
		p.gives(`/--watch http:.*--watch-token/.test(document.body.innerText)`, "true")
		p.isLegible()
		p.screenshot("empty")
	})
	bootRack(t, s)
	// All, failed, overdue, refused, unknown, silent, retiring, installing, starting, installed, booted, kept, retired.
	const counts = "200|1|1|2|4|1|0|13|0|40|108|30|0"

	step("pointer", func(p tab) {
		p.shows("#counts b", counts)
		p.MustElement(row(1) + " td").MustClick()
		p.shows("#header, #row", strings.TrimSpace(header)+"|"+serialOf(1)+",,")
		p.gives(`document.querySelector("#plan").textContent.includes("machines.csv")`, "true")
		p.isLegible()
		p.screenshot("watch")
		p.MustElement("#copy").MustClick()
		p.shows("#copy", "Copied")
		p.gives("getSelection()", serialOf(1)+",,")
		link := p.MustElement("#facts").MustProperty("href").Str()
		if facts := must(inspect.Parse(link, []byte(p.MustEval(`(url) => fetch(url).then((r) => r.text())`, link).Str()))); facts.System.Serial != serialOf(1) {
			p.t.Errorf("downloaded %+v", facts)
		}
	})
	step("back and forward", func(p tab) {
		p.MustElement("#counts [data-state=refused]").MustClick()
		p.MustElement(row(4) + " a").MustClick()
		p.shows("#state, tbody .badge", "refused|refused|refused")
		p.MustEval("() => history.go(-2)")
		p.shows("#name", serialOf(1))
		p.gives(`document.querySelectorAll("tbody tr").length`, "200")
		p.MustEval("() => history.forward()")
		p.shows("tbody .badge", "refused|refused")
		p.MustElement("#counts [data-state=refused]").MustClick()
		p.MustElement("#close").MustClick()
	})
	step("typing in the filter", func(p tab) {
		for _, text := range []string{"b0:7b:25:d4:00:0a", "B0-7B-25-D4-00-0A", "b07b.25d4.000a", "25d4000a", "b7c04f50000a", "44454c4c-5800-104b-8032-b7c04f50000a"} {
			p.typeFilter(text)
			p.shows(serials, serialOf(10))
		}
		p.typeFilter("ONERROR")
		p.shows(serials, hostileSerial)
	})
	step("keyboard", func(p tab) {
		p.press(input.Tab)
		p.focusIs("200all")
		for range strings.Count(counts, "|") + 1 {
			p.press(input.Tab)
		}
		p.focusIs(hostileSerial)
		p.press(input.Enter)
		p.focusIs("name")
		p.shows("#name, #copy", hostileSerial+"|Copy")
		p.gives(`document.querySelectorAll("main img, main b").length + document.title`, "0piezo watch")
		p.gives(`document.querySelector("#paste").hidden`, "false")
		for _, next := range []string{"close", "copy", "facts", "forget"} {
			p.press(input.Tab)
			p.focusIs(next)
		}
		p.press(input.Escape)
		p.focusIs(hostileSerial)
		p.typeFilter("")
	})
	step("focus and selection survive reordering", func(p tab) {
		first := "tbody tr:first-child td:nth-child(3)"
		p.MustElement(row(7) + " a").MustFocus()
		s.record(p.t, rackMachine(7), report.Status{State: report.Failed, Hostname: "a-first"}, 0)
		p.shows(first, serialOf(7))
		p.focusIs(serialOf(7))

		box := p.MustElement(row(8) + " td:nth-child(2)").MustScrollIntoView().MustShape().Box()
		p.Mouse.MustMoveTo(box.X+3, box.Y+box.Height/2).MustDown("left").MustMoveTo(box.X+box.Width-3, box.Y+box.Height/2).MustUp("left")
		p.gives("getSelection()", "r4-node-02")
		s.record(p.t, rackMachine(7), report.Status{State: report.Installing, Stage: "write", Percent: 3}, 0)
		s.record(p.t, rackMachine(6), report.Status{State: report.Refused}, 0)
		s.record(p.t, rackMachine(8), report.Status{State: report.Failed, Hostname: "r4-node-02", Message: "the mirror at 192.0.2.80 did not answer within 30 seconds; nothing was written"}, 0)
		p.shows(first, serialOf(8))
		p.gives(`getSelection() + document.querySelector("#detail").hidden`, "r4-node-02true")
	})
	step("an open pane follows its machine, across a restart", func(p tab) {
		p.MustElement(row(198) + " a").MustClick()
		p.shows("#state", "silent")
		for _, percent := range []int{10, 64} {
			s.record(p.t, rackMachine(198), report.Status{State: report.Installing, Stage: "write", Percent: percent}, 0)
		}
		p.shows("#state, #message", "installing|write 64%")
		s.stop()
		p.shows("#link", "Not connected; trying again")
		s = serve(t, string(s.store.folder), s.address)
		p.shows("#link", "Live")
		p.MustReload().MustWaitLoad()
		p.shows("#state, #message", "installing|write 64%")
	})
	step("forgetting", func(p tab) {
		p.MustElement("#forget").MustClick()
		p.shows("#counts button:first-child b", "199")
		p.gives(`document.querySelector("#detail").hidden`, "true")
	})
	step("phone", func(p tab) {
		s.record(p.t, rackMachine(9), report.Status{State: report.Installing, Stage: "write", Percent: 40}, 0)
		p.shows(row(9)+" td:nth-child(5)", "write 40%")
		p.MustSetViewport(360, 740, 1, true)
		p.isLegible()
		p.gives(`["`+strings.ReplaceAll(row(8), `"`, "'")+` td:nth-child(5)", "progress:not([hidden])"].every((selector) => {
			const box = document.querySelector(selector).getBoundingClientRect();
			return box.width > 0 && box.left >= 0 && box.right <= 360;
		})`, "true")
		p.screenshot("phone")
		p.MustElement(row(1)).MustTap()
		p.shows("#row", serialOf(1)+",,")
		p.isLegible()
		p.screenshot("phone-machine")
		p.MustEval("() => history.back()")
		p.focusIs(serialOf(1))
		p.gives(`performance.getEntriesByType("resource").every((e) => e.name.startsWith(location.origin))`, "true")
	})
}
