package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/vm"
)

// A Guest is a machine whose disks, UEFI variables and TPM last until the test ends.
// Its Facts may be changed between boots.
type Guest struct {
	vm.Machine
	// Share is the host's side of a job's working folder, /mnt.
	Share string
	// Net, if set, is where QEMU runs; its loopback is the guest's 10.0.2.2.
	// Otherwise the guest gets DHCP and reaches nothing.
	Net *Net
	// Limit is how long one boot may take, once it has left the queue.
	Limit time.Duration
	// CPUs is 1 at first. With more, QEMU 7.2 now and then runs code that the
	// kernel has just patched in its old form, and the boot panics.
	CPUs int

	t testing.TB
}

// NewGuest returns a guest with blank disks, switched off. A disk's Name is
// only the test's handle for it: the guest's kernel gives names of its own.
func NewGuest(t testing.TB, facts inspect.Facts) *Guest {
	t.Helper()
	need(t, folder)
	return &Guest{Machine: vm.Machine{Facts: facts, Dir: t.TempDir()}, Share: t.TempDir(), Limit: 20 * time.Minute, CPUs: 1, t: t}
}

// Write puts a file into the shared folder.
func (g *Guest) Write(name, content string) {
	g.t.Helper()
	path := filepath.Join(g.Share, name)
	check(g.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(g.t, os.WriteFile(path, []byte(content), 0o644))
}

// Read returns a file of the shared folder.
func (g *Guest) Read(name string) string {
	g.t.Helper()
	content, err := os.ReadFile(filepath.Join(g.Share, name))
	check(g.t, err)
	return string(content)
}

// Run runs a job to its end, as [Guest.StartJob] starts it, and returns the
// console. A job that fails, fails the test.
func (g *Guest) Run(script string) string {
	g.t.Helper()
	console := g.StartJob(script).Wait()
	if status, err := os.ReadFile(filepath.Join(g.Share, ".status")); err != nil {
		g.t.Fatal("the guest stopped before its job ended")
	} else if string(status) != "0\n" {
		g.t.Fatalf("the job exited with status %s", status)
	}
	return console
}

// StartJob boots a quick guest, which has the kernel and udev but no systemd,
// to run a script under bash -eu -o pipefail. piezo is on its PATH, and the
// lab's files are in /lab. It also has these commands:
//
//	try NAME COMMAND...   records a command for [Guest.Result]
//	disk SERIAL           prints the device that has this serial
//	first-boot CONFIG...  runs Ignition's stages; see lab/first-boot
func (g *Guest) StartJob(script string) *Session {
	g.t.Helper()
	return g.Start(g.Job(script))
}

// Job returns the boot that [Guest.StartJob] starts, for a test to add to.
// The kernel gets kargs after those of [Guest.JobArgs].
func (g *Guest) Job(script string, kargs ...string) vm.Boot {
	g.t.Helper()
	kernel := File(g.t, "vmlinux")
	if g.Facts.Firmware.Mode == "uefi" || g.hasTPM() {
		// The uncompressed kernel has no EFI entry point, and finds no ACPI tables beside a TPM.
		kernel = File(g.t, "vmlinuz")
	}
	args := strings.Join(append([]string{g.JobArgs()}, kargs...), " ")
	boot := g.JobWithoutKernel(script)
	boot.Extra = append(boot.Extra, g.DirectKernel(kernel, args, File(g.t, "quick.img"))...)
	return boot
}

// JobArgs returns the kernel arguments that a job needs.
func (g *Guest) JobArgs() string {
	return fmt.Sprintf("%s panic=-1 lab_disks=%d", fastArgs, blockDevices(g.Facts.Disks))
}

// JobWithoutKernel is [Guest.Job] for a test whose own boot loader starts vmlinuz and quick.img.
func (g *Guest) JobWithoutKernel(script string) vm.Boot {
	g.t.Helper()
	g.Write(".job", script)
	check(g.t, os.RemoveAll(filepath.Join(g.Share, ".status")))
	// A copy, since another test run may build the binary anew.
	bin := filepath.Join(g.Dir, "bin")
	piezo, err := os.ReadFile(Piezo(g.t))
	check(g.t, err)
	check(g.t, os.MkdirAll(bin, 0o755))
	check(g.t, os.WriteFile(filepath.Join(bin, "piezo"), piezo, 0o755))

	boot := vm.Boot{NoReboot: true}
	for _, share := range [][2]string{{"lab,readonly=on", filepath.Dir(File(g.t, "quick.img"))}, {"bin,readonly=on", bin}, {"job", g.Share}} {
		boot.Extra = append(boot.Extra, "-virtfs",
			"local,security_model=none,mount_tag="+share[0]+",path="+strings.ReplaceAll(share[1], ",", ",,"))
	}
	return boot
}

// blockDevices is how many the guest waits for before it starts the job.
func blockDevices(disks []inspect.Disk) (n int) {
	for _, d := range disks {
		if d.Size > 0 {
			n += max(1, len(d.Paths))
		}
	}
	return n
}

// A Result is what a job's `try` recorded.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string {
	return fmt.Sprintf("exit status %d\n%s%s", r.Code, r.Stdout, r.Stderr)
}

// Result returns what `try name` recorded.
func (g *Guest) Result(name string) Result {
	g.t.Helper()
	code, err := strconv.Atoi(strings.TrimSpace(g.Read(name + ".status")))
	check(g.t, err)
	return Result{Stdout: g.Read(name + ".stdout"), Stderr: g.Read(name + ".stderr"), Code: code}
}
