package guest

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/piezo/internal/lab"
)

// A cut is a moment to kill QEMU: a delay after a line on the console, or
// after the nth change to a sector of the target.
type cut struct {
	line   string
	sector int64
	nth    int
	delay  time.Duration
}

// Where the small image has its table and the superblock of boot, which changes
// with the image and then with each mount and unmount.
const (
	gptSector  = 512
	bootSector = 5<<20 + 1024
	ms         = time.Millisecond
)

var cuts = []cut{
	{line: "checking the image took"},
	{line: "coreos-installer install"},
	{sector: gptSector, nth: 1},
	{sector: gptSector, nth: 1, delay: 100 * ms},
	{sector: bootSector, nth: 1},
	{sector: gptSector, nth: 2},
	{sector: gptSector, nth: 2, delay: 20 * ms},
	{sector: gptSector, nth: 2, delay: 300 * ms},
	{sector: gptSector, nth: 2, delay: 1500 * ms},
	{sector: bootSector, nth: 2},
	{line: "Writing Ignition config"},
	{line: "Modifying kernel arguments", delay: 10 * ms},
	{sector: bootSector, nth: 3},
	{line: "Install complete"},
	{line: "Install complete", delay: 500 * ms},
	{sector: bootSector, nth: 4},
	{sector: bootSector, nth: 4, delay: 30 * ms},
	{sector: bootSector, nth: 5},
	{sector: bootSector, nth: 6},
	{sector: bootSector, nth: 7},
}

func (c cut) String() string {
	if c.line != "" {
		return fmt.Sprintf("%v after %q", c.delay, c.line)
	}
	return fmt.Sprintf("%v after change %d at byte %d", c.delay, c.nth, c.sector)
}

// await returns at the cut's moment, or at the end of the install if that never comes.
func (c cut) await(t *testing.T, s *lab.Session, disk string, start func()) {
	f, err := os.Open(disk)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	read := func() []byte {
		sector := make([]byte, 512)
		if _, err := f.ReadAt(sector, c.sector); err != nil {
			t.Fatal(err)
		}
		return sector
	}
	from, last, changes := len(s.Console()), read(), 0
	start()
	for deadline := time.Now().Add(10 * time.Minute); time.Now().Before(deadline); time.Sleep(ms) {
		if now := read(); !bytes.Equal(now, last) {
			last, changes = now, changes+1
		}
		console := s.Console()[from:]
		if c.line != "" && strings.Contains(console, c.line) || c.line == "" && changes >= c.nth {
			time.Sleep(c.delay)
			return
		}
		if strings.Contains(console, "cuts: ended") {
			t.Logf("the install ended before the cut %v", c)
			return
		}
	}
	t.Fatal("the install hangs")
}

// Each boot finishes the install that the last cut broke off, and begins the next.
// PIEZO_POWER_CUTS=all takes every cut, and "even" or "odd" half of them.
func TestPowerCuts(t *testing.T) {
	choose := func(few ...int) (chosen []cut) {
		for i, c := range cuts {
			if sweep := os.Getenv("PIEZO_POWER_CUTS"); sweep == "all" || sweep == []string{"even", "odd"}[i%2] {
				chosen = append(chosen, c)
			}
		}
		if chosen == nil {
			for _, i := range few {
				chosen = append(chosen, cuts[i])
			}
		}
		return chosen
	}
	t.Run("install", func(t *testing.T) { t.Parallel(); cutPower(t, false, choose(5)) })
	t.Run("reinstall", func(t *testing.T) { t.Parallel(); cutPower(t, true, choose(3, 10)) })
}

// cutPower's reinstall saves a partition, and wipes a data disk that only the old stamp gives it.
func cutPower(t *testing.T, reinstall bool, cuts []cut) {
	g := newInstallGuest(t, "OS", "DATA", "BYSTANDER")
	unchanged := g.withData("BYSTANDER")
	fleet := func(n int) string { return fmt.Sprint("gen", n+1) }
	for n := range len(cuts) + 1 {
		install := fmt.Sprintf("%s, generation: %d, kargs: [a=b], save_partitions: ['data*']", smallImage, n+1)
		g.fleet(fleet(n), "os: {match: {serial: OS}}, data: {match: {serial: DATA}, erase: own}", install, wipeDataDisk)
	}
	prepare := `dd if=/dev/zero of=$(disk OS) bs=1M count=24 conv=fsync status=none`
	if reinstall {
		g.withSavedPartition("OS")
		prepare = `mkfs.ext4 -qF $(disk DATA); tune2fs -U random $(disk OS)3; debugfs -w -R 'rm ignition.firstboot' $(disk OS)3`
	}
	for n := range len(cuts) + 1 {
		finishes := n > 0 || reinstall
		s := g.StartJob(installJob + fmt.Sprintf(`
			if %[1]v; then lsblk -lno PARTLABEL,FSTYPE $(disk OS) | xargs > found; apply finish %[2]s; fi
			echo cuts: finished && read -r < /dev/console
			%[4]s
			udevadm settle && sync
			echo cuts: ready && read -r < /dev/console
			piezo install --after stay --fleet %[3]s || true
			echo cuts: ended && sleep 600
		`, finishes, fleet(n), fleet(n+1), prepare))
		s.Expect("cuts: finished")
		if finishes {
			g.wantResult("finish", 0)
			g.wantInstall("OS", fleet(n))
			g.wantFile("OS", "boot", "/loader/entries/lab.conf", "a=b")
		}
		if reinstall {
			g.wantFile("OS", "data1", "/precious", "ten years of photos")
		}
		unchanged()
		if n > 0 {
			t.Logf("cut %v: left [%s]; installed anew: %v", cuts[n-1], strings.TrimSpace(g.Read("found")),
				strings.Contains(g.Result("finish").Stderr, "Install complete"))
		}
		if t.Failed() || n == len(cuts) {
			return
		}
		s.Send("\n")
		s.Expect("cuts: ready")
		cuts[n].await(t, s, g.Disk("OS"), func() { s.Send("\n") })
		s.Kill()
	}
}
