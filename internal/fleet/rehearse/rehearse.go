// Package rehearse implements "piezo rehearse". A machine's facts and boot media
// go in, and it boots the media in a QEMU virtual machine that imitates that
// machine, called its twin. Start with [Run].
package rehearse

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"

	"example.com/piezo/inspect"
	"example.com/piezo/internal/fleet/vm"
	"example.com/piezo/internal/text/problem"
)

// Options are the flags of "piezo rehearse", and the terminal for the serial console.
type Options struct {
	ISO, PXE, Dir, Memory, BootDisk string
	Netdevs, QEMUArgs               []string
	CPUs                            uint8
	MediumFirst                     bool

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Log            zerolog.Logger
}

// Run boots the twin, and returns when it powers off or ctx is cancelled.
func Run(ctx context.Context, o Options, facts *inspect.Facts) error {
	if arch := facts.CPU.Arch; arch != "" && arch != "x86_64" {
		return problem.Invalidf("the machine is %s, but only x86_64 machines can be rehearsed; use \"piezo plan --facts\" instead", arch)
	}
	twin, differences := vm.FromFacts(*facts, o.Dir)
	boot, err := o.bootSettings(twin)
	if err != nil {
		return err
	}
	if _, err := exec.LookPath(vm.QEMU); err != nil {
		return fmt.Errorf("%s is not installed; install the package qemu-system-x86", vm.QEMU)
	}
	if twin.Dir == "" {
		if twin.Dir, err = os.MkdirTemp("", "piezo-twin-"); err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(twin.Dir) }()
	}
	if o.PXE != "" {
		url, stop, err := vm.ServePXE(o.PXE, func(path string) {
			o.Log.Error().Msgf("the twin asked for %s, which is missing; put CoreOS's PXE files next to %s", path, vm.PXEScript)
		})
		if err != nil {
			return err
		}
		defer func() { _ = stop() }()
		boot.BootFile = url
	}
	command, err := twin.Prepare(boot)
	if err != nil {
		return err
	}
	if facts.Firmware.Mode != "uefi" && len(twin.Facts.Disks) > 1 && o.BootDisk == "" {
		differences = append(differences, "the BIOS boots only from "+twin.Facts.Disks[0].Name+"; if the plan installs to another disk, name that disk with --boot-disk")
	}
	for _, difference := range slices.Concat(differences, command.Differences) {
		o.Log.Warn().Msg("in the twin, " + difference)
	}
	if !vm.KVM() {
		o.Log.Warn().Msg("KVM is not available, so the twin is emulated and slow")
	}
	o.Log.Debug().Strs("args", command.Args).Msg(vm.QEMU)
	o.Log.Info().Msg("starting the twin; press Ctrl-C to stop it")

	qemu := exec.CommandContext(ctx, vm.QEMU, command.Args...)
	qemu.Stdin, qemu.Stdout, qemu.Stderr = o.Stdin, o.Stdout, o.Stderr
	// After SIGKILL, QEMU would leave the terminal in raw mode.
	qemu.Cancel = func() error { return qemu.Process.Signal(syscall.SIGTERM) }
	if err := qemu.Run(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s failed: %w; --log-level debug shows its arguments", vm.QEMU, err)
	}
	return nil
}

// bootSettings checks the flags against the twin and applies them.
func (o Options) bootSettings(twin *vm.Machine) (vm.Boot, error) {
	boot := vm.Boot{ISO: o.ISO, CPUs: int(o.CPUs), Extra: o.QEMUArgs, Netdevs: map[string]string{}}
	if o.Memory != "" {
		size, err := humanize.ParseBytes(o.Memory)
		if err != nil || size < 256<<20 {
			return boot, problem.Invalidf("--memory %s is not a valid size; give at least 256MiB with its unit, such as 8GiB", o.Memory)
		}
		twin.Facts.Memory = size
	}
	var ports []string
	for _, nic := range twin.Facts.NICs {
		ports = append(ports, nic.Name)
	}
	for _, flag := range o.Netdevs {
		port, netdev, _ := strings.Cut(flag, "=")
		if !slices.Contains(ports, port) {
			return boot, problem.Invalidf("--netdev: the machine has no port %q; %s", port, problem.Suggest(port, ports))
		}
		if netdev == "" {
			return boot, problem.Invalidf("--netdev %s has no QEMU netdev; write it like %s=tap,ifname=tap0,script=no", flag, port)
		}
		boot.Netdevs[port] = netdev
	}

	medium, err := o.bootMedium(twin.Facts.NICs, boot.Netdevs)
	for _, disk := range twin.Facts.Disks {
		boot.Order = append(boot.Order, disk.Name)
	}
	if i := slices.Index(boot.Order, o.BootDisk); i >= 0 {
		boot.Order = slices.Insert(slices.Delete(boot.Order, i, i+1), 0, o.BootDisk)
	} else if o.BootDisk != "" {
		return boot, problem.Invalidf("--boot-disk: the machine has no disk %q; %s", o.BootDisk, problem.Suggest(o.BootDisk, boot.Order))
	}
	if o.MediumFirst {
		boot.Order = slices.Insert(boot.Order, 0, medium)
	} else {
		boot.Order = append(boot.Order, medium)
	}
	return boot, err
}

// bootMedium returns the name, in the boot order, of the device that has the live system.
func (o Options) bootMedium(nics []inspect.NIC, netdevs map[string]string) (string, error) {
	isFile := func(path string) bool { info, err := os.Stat(path); return err == nil && info.Mode().IsRegular() }
	switch {
	case o.ISO != "" && isFile(o.ISO):
		return vm.ISO, nil
	case o.ISO != "":
		return "", problem.Invalidf("--iso: %s is not a file; create an ISO with \"piezo live iso\"", o.ISO)
	case o.PXE == "":
		return "", problem.Invalidf("there is nothing to boot; give --iso FILE or --pxe FOLDER")
	case !isFile(filepath.Join(o.PXE, vm.PXEScript)):
		return "", problem.Invalidf("--pxe: %s has no %s; create it with \"piezo live pxe\"", o.PXE, vm.PXEScript)
	}
	for _, nic := range nics {
		if vm.HasLink(nic) && netdevs[nic.Name] == "" {
			return nic.Name, nil
		}
	}
	return "", problem.Invalidf("--pxe needs a port that has a link and no --netdev; the machine has none, so use --iso")
}
