package guest

import (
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
	{line: "finish 100%"},
}

func (c cut) String() string {
	if c.line != "" {
		return fmt.Sprintf("%v after %q", c.delay, c.line)
	}
	return fmt.Sprintf("%v after change %d at byte %d", c.delay, c.nth, c.sector)
}

// A cutRig is a guest that runs what it is sent. Its reinstall saves a
// partition, and wipes a data disk that only the old stamp gives it.
type cutRig struct {
	installGuest
	s          *lab.Session
	reinstall  bool
	generation int
	bystander  func()
}

func newCutRig(t *testing.T, reinstall bool) *cutRig {
	r := &cutRig{installGuest: newInstallGuest(t, "OS", "DATA", "BYSTANDER"), reinstall: reinstall}
	r.bystander = r.withData("BYSTANDER")
	if reinstall {
		r.withSavedPartition("OS")
	}
	r.powerOn()
	if r.nextFleet(); reinstall {
		r.finish("no cut")
	}
	return r
}

const cutPrompt = "cuts: ready"

func (r *cutRig) powerOn() {
	r.s = r.StartJob(installJob + `os=$(disk OS) data=$(disk DATA)
		while echo ` + cutPrompt + `; read -r line < /dev/console; do eval "$line"; done`)
	r.s.Expect(cutPrompt)
}

func (r *cutRig) do(command string) {
	r.s.Send(command + "\n")
	r.s.Expect(cutPrompt)
}

func (r *cutRig) fleetName() string { return fmt.Sprint("gen", r.generation) }

func (r *cutRig) nextFleet() {
	r.generation++
	install := fmt.Sprintf("%s, generation: %d, kargs: [a=b], save_partitions: ['data*']", smallImage, r.generation)
	r.fleet(r.fleetName(), "os: {match: {serial: OS}}, data: {match: {serial: DATA}, erase: own}", install, wipeDataDisk)
}

// begin starts an install on a blank disk, or over one that has been in use,
// and kills QEMU at the cut, or else at the install's end.
func (r *cutRig) begin(c cut) {
	r.nextFleet()
	if r.reinstall {
		r.do(`mkfs.ext4 -qF $data; debugfs -w -R 'rm ignition.firstboot' ${os}3; sfdisk -q --disk-id $os $(< /proc/sys/kernel/random/uuid)`)
	} else {
		r.do(`dd if=/dev/zero of=$os bs=1M count=24 conv=fsync status=none`)
	}
	r.do("udevadm settle; sync")
	disk, err := os.Open(r.Disk("OS"))
	r.check(err)
	defer func() { _ = disk.Close() }()
	last, changes := map[int64][512]byte{}, map[int64]int{}
	watch := func() {
		for _, at := range []int64{gptSector, bootSector} {
			var sector [512]byte
			_, err := disk.ReadAt(sector[:], at)
			r.check(err)
			if was, ok := last[at]; ok && was != sector {
				changes[at]++
			}
			last[at] = sector
		}
	}
	watch()
	from := len(r.s.Console())
	r.s.Send("piezo install --after stay --fleet " + r.fleetName() + "\n")
	var due time.Time
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(ms) {
		watch()
		console := r.s.Console()[from:]
		if due.IsZero() && (c.line != "" && strings.Contains(console, c.line) || c.line == "" && changes[c.sector] >= c.nth) {
			due = time.Now().Add(c.delay)
		}
		if !due.IsZero() && !time.Now().Before(due) || strings.Contains(console, cutPrompt) {
			r.s.Kill()
			return
		}
	}
	r.t.Fatal("the install hangs")
}

// finish runs piezo again, and checks that the install is whole and all else is as it was.
func (r *cutRig) finish(after any) {
	r.do("lsblk -lno PARTLABEL,FSTYPE $os | xargs > found; apply finish " + r.fleetName())
	r.t.Logf("%v: found [%s], installed anew: %v", after, strings.TrimSpace(r.Read("found")), strings.Contains(r.Result("finish").Stderr, "Install complete"))
	r.wantResult("finish", 0)
	r.wantInstall("OS", r.fleetName())
	r.wantFile("OS", "boot", "/loader/entries/lab.conf", "a=b")
	if r.reinstall {
		r.wantFile("OS", "data1", "/precious", "ten years of photos")
	}
	r.bystander()
}

func (r *cutRig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func bothKinds(t *testing.T, test func(t *testing.T, reinstall bool)) {
	t.Run("install", func(t *testing.T) { t.Parallel(); test(t, false) })
	t.Run("reinstall", func(t *testing.T) { t.Parallel(); test(t, true) })
}

// Each boot finishes the install that the last cut broke off, and begins the next.
func TestPowerCuts(t *testing.T) {
	t.Parallel()
	bothKinds(t, func(t *testing.T, reinstall bool) {
		chosen := []cut{cuts[5]}
		if reinstall {
			chosen = []cut{cuts[2], cuts[9]}
		}
		if os.Getenv("PIEZO_POWER_CUTS") == "all" {
			chosen = cuts
		}
		r := newCutRig(t, reinstall)
		for _, c := range chosen {
			r.begin(c)
			r.powerOn()
			if r.finish(c); t.Failed() {
				return
			}
		}
	})
}
