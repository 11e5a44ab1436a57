package guest

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/piezo/internal/fleet/vm"
	"example.com/piezo/tests/lab"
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
	image      string
	generation int
	bystander  func()
}

func newCutRig(t *testing.T, reinstall bool) *cutRig {
	r := &cutRig{installGuest: newInstallGuest(t, "OS", "DATA", "BYSTANDER"), reinstall: reinstall, image: smallImage}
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
	install := fmt.Sprintf("%s, generation: %d, kargs: [a=b], save_partitions: ['data*']", r.image, r.generation)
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
	last, changes := [512]byte{}, 0
	watch := func() {
		var sector [512]byte
		_, err := disk.ReadAt(sector[:], c.sector)
		r.check(err)
		if sector != last {
			last, changes = sector, changes+1
		}
	}
	watch()
	changes = 0
	from := len(r.s.Console())
	r.s.Send("piezo install --after stay --fleet " + r.fleetName() + "\n")
	var due time.Time
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(ms) {
		watch()
		console := r.s.Console()[from:]
		if due.IsZero() && (c.line != "" && strings.Contains(console, c.line) || c.line == "" && changes >= c.nth) {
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
	if r.bootCode(r.Disk("OS")) != r.bootCode(lab.File(r.t, "small.raw")) {
		r.t.Error("the disk lacks the image's boot code")
	}
	r.bystander()
}

func (r *cutRig) bootCode(file string) (code [440]byte) {
	f, err := os.Open(file)
	r.check(err)
	_, err = f.ReadAt(code[:], 0)
	r.check(errors.Join(err, f.Close()))
	return code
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

// startsFromDisk boots a BIOS whose only device is the target. One that hangs fails the test.
func (r *cutRig) startsFromDisk() bool {
	defer func(limit time.Duration) { r.Limit = limit }(r.Limit)
	r.Limit = 2 * time.Minute
	s := r.Start(vm.Boot{Order: []string{"OS"}, NoReboot: true, Extra: []string{"-boot", "strict=on,reboot-timeout=0"}})
	return strings.Contains(s.Wait(), "the small image has started")
}

func TestBIOSPassesOverAHalfMadeDisk(t *testing.T) {
	t.Parallel()
	lab.Full(t)
	const midway = 40 << 20
	r := newCutRig(t, true)
	r.onHost("OS", fmt.Sprintf("cp %s long.raw; truncate -s %d long.raw; echo midway >> long.raw; truncate -s 63M long.raw", lab.File(t, "small.raw"), midway))
	r.image = "image: {file: /mnt/long.raw, insecure: true}"
	for _, c := range []cut{{sector: midway, nth: 1}, {line: "Modifying kernel arguments"}} {
		if r.begin(c); r.startsFromDisk() {
			t.Errorf("%v: the half-made disk has started", c)
		}
		r.powerOn()
		r.finish(c)
	}
	if r.s.Kill(); !r.startsFromDisk() {
		t.Error("the whole install does not start")
	}
}
